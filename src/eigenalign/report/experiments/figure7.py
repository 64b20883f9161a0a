"""Figure 7. Every eigenvector as a target.

Left: the error. The closed form needs no resampling; it trains on all rows but one, so it describes
a larger training set than the splits do. Middle: the error's volatility, as its standard deviation
over the splits. Right: that spread relative to the mean error. Where the middle rises and the right
falls, the error grows more volatile only because it grows.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import BLUE, RED, band, legend_below, panels, shade_noise

SECTION = "The paper's figures"


def draw(figure7: DataFrame) -> Figure:
    figure, (row,) = panels(1, 3)
    errors, spread, relative = row
    ranks = figure7.drop_duplicates("rank")
    band(errors, figure7, "rank", "test_error", color=BLUE, lw=0.8, label="resampled splits")
    label = "closed form (leave-one-out)"
    errors.plot(ranks["rank"], ranks.closed_form, "--", color=RED, lw=0.8, label=label)
    spread.plot(ranks["rank"], ranks.spread, ".", color=BLUE, markersize=1.5)
    relative.plot(ranks["rank"], 100 * ranks.relative_spread, ".", color=BLUE, markersize=1.5)
    labels = ("Mean squared test error", "Its standard deviation", "The same, as % of the mean")
    for axes, label in zip(row, labels, strict=True):
        shade_noise(axes, ranks)
        axes.set(ylabel=label, xlabel="Rank of the target", ylim=(0, None))
        axes.ticklabel_format(axis="y", scilimits=(-2, 3))
    spread.set_title(f"Spread {ranks.spread_trend.iloc[0]}")
    relative.set_title(f"Relative spread {ranks.relative_trend.iloc[0]}")
    legend_below(figure)
    return figure
