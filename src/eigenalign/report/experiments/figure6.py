"""Figure 6. More eigenvectors in the target.

The target is the mean of the leading eigenvectors. Left: the test error, where the ridges' curves
may coincide. Right: its change from the smallest ridge.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import legend_below, panels
from eigenalign.report.sweeps import by_ridge

SECTION = "The paper's figures"


def draw(figure6: DataFrame) -> Figure:
    figure, ((left, right),) = panels(1, 2)
    for axes, y in ((left, "test_absolute_sum"), (right, "change")):
        by_ridge(axes, figure6, y, scale="linear")
        axes.set_xlabel("Eigenvectors in the target")
    left.set_ylabel("Summed absolute test error")
    right.set_ylabel(f"Change from z = {figure6.ridge.min():g}")
    right.ticklabel_format(axis="y", scilimits=(-2, 3))
    legend_below(figure)
    return figure
