"""The paper's Figures 1 to 7, each from its table."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import BLUE, RED, band, legend_below, ordered, panels, shade_noise

_RANK = "Rank of the target eigenvector"


def _by_ridge(axes: Axes, table: DataFrame, x: str, y: str, marker: str = "") -> None:
    for ridge, rows, colour in ordered(table, "ridge"):
        band(axes, rows, x, y, color=colour, marker=marker, label=f"z = {ridge:g}")


def _rank_sweep(axes: Axes, table: DataFrame, y: str, marker: str = "") -> None:
    _by_ridge(axes, table, "rank", y, marker)
    shade_noise(axes, table)
    axes.set_yscale("log")


def _gaps(axes: Axes, table: DataFrame, marker: str = "") -> None:
    modes = table[~table.rounding_noise].drop_duplicates("rank")
    axes.plot(modes["rank"], modes.eigenvalue, color=BLUE, marker=marker, label="eigenvalue")
    axes.plot(modes["rank"], modes.gap, "--", color=RED, marker=marker, label="eigengap")
    shade_noise(axes, table)
    axes.set(yscale="log" if len(modes) else "linear", xlabel=_RANK)


def figure1(table: DataFrame) -> Figure:
    figure, ((real, every),) = panels(1, 2, sharey=True)
    _rank_sweep(real, table[~table.rounding_noise], "pool_error", "o")
    _rank_sweep(every, table, "pool_error")
    real.set(
        title="Up to the numerical rank", xlabel=_RANK, ylabel="Mean squared error on the pool"
    )
    real.locator_params(axis="x", integer=True)
    every.set(title="All ranks", xlabel=_RANK)
    legend_below(figure)
    return figure


def figure2(table: DataFrame) -> Figure:
    figure, ((linear, logarithmic),) = panels(1, 2)
    for axes in (linear, logarithmic):
        _by_ridge(axes, table, "dimension", "squared_error_sum", "o")
        axes.set_xlabel("Input dimension p")
    linear.set(title="Linear scale", ylabel="Summed squared reconstruction error")
    logarithmic.set(title="Logarithmic scale", yscale="log")
    legend_below(figure, 7)
    return figure


def figure3(table: DataFrame) -> Figure:
    kernels = table.groupby("kernel", sort=False)
    figure, axes = panels(2, len(kernels), 2.3, sharex=True)
    for (kernel, rows), (top, bottom) in zip(kernels, axes.T, strict=True):
        _rank_sweep(top, rows, "pool_error")
        _gaps(bottom, rows)
        top.set_title(f"Kernel: {kernel}")
    axes[0, 0].set_ylabel("Mean squared error on the pool")
    axes[1, 0].set_ylabel("Eigenvalue and eigengap")
    legend_below(figure, 4)
    return figure


def figure4(table: DataFrame) -> Figure:
    figure, grid = panels(2, 2, 2.1, sharey=True)
    for column, target in zip(grid.T, ("leading", "trailing"), strict=True):
        for axes, part in zip(column, ("train", "test"), strict=True):
            rows = table[(table.target == target) & (table.part == part)].sort_values("truth")
            first, place = rows.iloc[0], np.arange(len(rows))
            axes.plot(place, rows.truth, color=RED, linewidth=2.4, label="ground truth")
            axes.plot(place, rows.prediction, ".", color=BLUE, markersize=1.8, label="prediction")
            noise = " (rounding noise)" if first.rounding_noise else ""
            name = "Training" if part == "train" else "Test"
            axes.set(title=f"{name}: y = {first.formula}{noise}", xlabel="Images, sorted by target")
            error = f"relative error {first.relative_error:.2g} ± {first.relative_error_sd:.1g}"
            axes.text(0.04, 0.9, error, transform=axes.transAxes)
    for axes in grid[:, 0]:
        axes.set_ylabel("Target")
    legend_below(figure)
    return figure


def figure5(table: DataFrame) -> Figure:
    cases = table.groupby(["dataset", "kernel"], sort=False)
    figure, grid = panels(len(cases), 3, 1.65, sharex=True)
    for (labels, rows), (train, test, gaps) in zip(cases, grid, strict=True):
        _rank_sweep(train, rows, "train_error", "o")
        _rank_sweep(test, rows, "test_error", "o")
        _gaps(gaps, rows, "o")
        train.set_ylabel("\n".join(map(str, labels)))
        gaps.set_xlabel("")
    titles = ("Mean squared training error", "Mean squared test error", "Spectrum")
    for top, bottom, title in zip(grid[0], grid[-1], titles, strict=True):
        top.set_title(title)
        bottom.set_xlabel(_RANK)
    legend_below(figure, 7)
    return figure


def figure6(table: DataFrame) -> Figure:
    figure, ((left, right),) = panels(1, 2)
    smallest = table.sort_values("ridge").groupby(["repeat", "rank"]).test_absolute_sum
    table = table.assign(change=table.test_absolute_sum - smallest.transform("first"))
    for axes, y in ((left, "test_absolute_sum"), (right, "change")):
        _by_ridge(axes, table, "rank", y)
        shade_noise(axes, table)
        axes.set_xlabel("Eigenvectors in the target")
    left.set_ylabel("Summed absolute test error")
    right.set_ylabel(f"Change from z = {table.ridge.min():g}")
    right.ticklabel_format(axis="y", scilimits=(-2, 3))
    legend_below(figure)
    return figure


def figure7(table: DataFrame) -> Figure:
    figure, ((linear, logarithmic),) = panels(1, 2)
    closed = table.drop_duplicates("rank")
    for axes in (linear, logarithmic):
        band(axes, table, "rank", "test_error", color=BLUE, lw=0.8, label="resampled splits")
        label = "closed form (leave-one-out)"
        axes.plot(closed["rank"], closed.closed_form, "--", color=RED, lw=0.8, label=label)
        shade_noise(axes, table)
        axes.set_xlabel(_RANK)
    linear.set(title="Linear scale", ylabel="Mean squared test error")
    logarithmic.set(title="Logarithmic scale", xscale="log", yscale="log")
    legend_below(figure)
    return figure
