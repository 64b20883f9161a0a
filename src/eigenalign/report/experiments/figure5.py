"""Figure 5. Training and test error by kernel.

A row for each data set and kernel, on evenly spaced eigenvectors.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import legend_below, panels
from eigenalign.report.sweeps import by_ridge, spectrum

SECTION = "The paper's figures"


def draw(figure5: DataFrame) -> Figure:
    cases = figure5.groupby(["dataset", "kernel"], sort=False)
    figure, grid = panels(len(cases), 3, 1.65, sharex=True)
    for (labels, rows), (train, test, gaps) in zip(cases, grid, strict=True):
        by_ridge(train, rows, "train_error", "o")
        by_ridge(test, rows, "test_error", "o")
        spectrum(gaps, rows, "o")
        train.set_ylabel(
            "\n".join(map(str, labels)) + ("\n(added by us)" if rows.added.any() else "")
        )
    titles = ("Mean squared training error", "Mean squared test error", "Spectrum")
    for top, bottom, title in zip(grid[0], grid[-1], titles, strict=True):
        top.set_title(title)
        bottom.set_xlabel("Rank of the target")
    legend_below(figure, 7)
    return figure
