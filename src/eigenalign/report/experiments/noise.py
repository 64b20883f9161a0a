"""Label noise.

The clean error plus the exact noise term, against the mean of simulated draws with two standard
errors. Unequal noise has variance in proportion to k(x, x) squared.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import legend_below, ordered, panels

SECTION = "Beyond the paper"


def draw(noise: DataFrame) -> Figure:
    kinds = noise.groupby("kind")
    figure, (row,) = panels(1, len(kinds), sharey=True)
    for axes, (kind, found) in zip(row, kinds, strict=True):
        for ridge, rows, colour in ordered(found.sort_values("level"), "ridge"):
            axes.plot(rows.level, rows.exact, color=colour, label=f"exact, z = {ridge:g}")
            spread, label = 2 * rows.standard_error, f"simulated, z = {ridge:g}"
            axes.errorbar(rows.level, rows.simulated, spread, fmt="o", color=colour, label=label)
        axes.set(title=f"Noise {kind} across points", xlabel="Root mean square of the noise")
    row[0].set_ylabel("Test error against clean labels")
    legend_below(figure, 4)
    return figure
