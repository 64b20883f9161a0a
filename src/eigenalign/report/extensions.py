"""Figures for what the paper leaves open: noise, missing inputs and shrinkage."""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import BLUE, COLOURS, RED, band, legend_below, ordered, panels


def noise(table: DataFrame) -> Figure:
    kinds = table.groupby("kind")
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


def missing(table: DataFrame) -> Figure:
    figure, ((norm, change, error),) = panels(1, 3)
    for (imputer, rows), colour in zip(table.groupby("imputer"), COLOURS, strict=False):
        holed = rows[rows.fraction > 0]
        band(norm, holed, "fraction", "relative_norm", color=colour, marker="o", label=imputer)
        band(change, holed, "fraction", "change", color=colour, marker="o")
        band(change, holed, "fraction", "bound", color=colour, ls="--", label=f"bound, {imputer}")
        band(error, rows, "fraction", "test_error", color=colour, marker="o")
    norm.set(ylabel=r"$\|\Delta K\| \,/\, \|K\|$", xlabel="Share missing")
    change.set(ylabel="Mean change in a prediction", xlabel="Share missing")
    error.set(ylabel="Test error", xlabel="Share missing")
    for axes in (norm, change) if table.fraction.any() else ():
        axes.set(xscale="log", yscale="log")
    legend_below(figure)
    return figure


def shrinkage(table: DataFrame) -> Figure:
    kernels = table.groupby("kernel", sort=False)
    figure, (row,) = panels(1, len(kernels))
    for axes, (kernel, rows) in zip(row, kernels, strict=True):
        band(axes, rows, "intensity", "shrunk_error", color=RED, marker="s", label="shrunk matrix")
        band(axes, rows, "intensity", "ridge_error", color=BLUE, marker="o", label="matching ridge")
        axes.set(title=f"Kernel: {kernel}", xlabel="Shrinkage intensity r", ylabel="Test error")
        axes.set_ylim(0, None)
    legend_below(figure)
    return figure
