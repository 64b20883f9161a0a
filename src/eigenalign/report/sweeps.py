"""The panels that Figures 1, 3, 5 and 6 share."""

from matplotlib.axes import Axes
from pandas import DataFrame

from eigenalign.report.style import BLUE, RED, band, ordered, shade_noise

RANK = "Rank of the target eigenvector"


def by_ridge(axes: Axes, table: DataFrame, y: str, marker: str = "", scale: str = "log") -> None:
    """`y` against the rank, with a line for each ridge."""
    for ridge, rows, colour in ordered(table, "ridge"):
        band(axes, rows, "rank", y, color=colour, marker=marker, label=f"z = {ridge:g}")
    shade_noise(axes, table)
    axes.set_yscale(scale)


def spectrum(axes: Axes, table: DataFrame, marker: str = "") -> None:
    modes = table[~table.rounding_noise].drop_duplicates("rank")
    axes.plot(modes["rank"], modes.eigenvalue, color=BLUE, marker=marker, label="eigenvalue")
    axes.plot(modes["rank"], modes.gap, "--", color=RED, marker=marker, label="eigengap")
    shade_noise(axes, table)
    axes.set_yscale("log" if len(modes) else "linear")
