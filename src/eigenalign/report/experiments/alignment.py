"""Alignment against error, from raw kernels to learned ones.

Both are measured on the real labels of the test rows, from which no kernel was learned. Each kernel
has its best ridge, and bars are standard errors. A power of the first kernel's matrix changes its
eigenvalues and keeps its eigenvectors; those points are joined to it.
"""

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from pandas import DataFrame

from eigenalign.report.style import BLUE, GREY, MARKERS, RED, legend_below, panels

SECTION = "Beyond the paper"


_COLOURS = {"fixed": BLUE, "power": GREY, "learned": RED}


def draw(alignment: DataFrame) -> Figure:
    figure, ((curves, errors),) = panels(1, 2, 3.3)
    kernels = alignment.drop_duplicates("kernel")
    first = kernels.iloc[0]
    for place, (name, rows) in enumerate(alignment.groupby("kernel", sort=False)):
        row = rows.iloc[0]
        colour, point = _COLOURS[row.kind], (100 * row.leading_power, row.test_error)
        look = {"color": colour, "marker": MARKERS[place % len(MARKERS)], "ls": "", "ms": 5}
        curves.semilogx(rows["rank"], 100 * rows.cumulative_power, color=colour, lw=0.8)
        curves.plot(row.modes, point[0], **look)
        errors.errorbar(*point, row.standard_error, color=colour, lw=0.6, alpha=0.5)
        errors.plot(*point, label=name, **look)
        if row.kind == "power":
            ends = zip((100 * first.leading_power, first.test_error), point, strict=True)
            errors.plot(*ends, color=GREY, lw=0.6)
    curves.axvline(first.modes, color=GREY, linestyle=":", linewidth=1)
    curves.set(xlabel="Leading modes", ylabel="Share of the labels (%)", ylim=(0, 102))
    errors.set(
        xlabel=f"Share on the {first.modes} leading modes (%)", ylabel="Test error", yscale="log"
    )
    errors.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    errors.yaxis.set_major_formatter("{x:g}")
    errors.yaxis.set_minor_locator(NullLocator())
    legend_below(figure, 4)
    return figure
