"""Figure 1. Error by the rank of the target.

Each eigenvector of the pool is learned from a random training set. Right: the same errors over
those at the smallest ridge. A larger ridge hurts where its line is above 1, and helps below.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import legend_below, panels
from eigenalign.report.sweeps import RANK, by_ridge

SECTION = "The paper's figures"


def draw(figure1: DataFrame) -> Figure:
    figure, ((errors, ratios),) = panels(1, 2)
    by_ridge(errors, figure1, "pool_error")
    by_ridge(ratios, figure1, "over_smallest_ridge")
    errors.set(xlabel=RANK, ylabel="Mean squared error on the pool")
    ratios.set(xlabel=RANK, ylabel=f"Error over that at z = {figure1.ridge.min():g}")
    legend_below(figure)
    return figure
