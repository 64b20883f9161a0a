"""Remark 9: shrinking the eigenvalues towards their mean.

Left: the error with which the sample estimates the kernel's second moment on the test rows, over
that without shrinkage and cut off at 1.1. Right: the test error on the labels when test rows
are shrunk alike, which is exactly that of a larger ridge.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import COLOURS, GREY, band, legend_below, panels

SECTION = "Beyond the paper"


def draw(shrinkage: DataFrame) -> Figure:
    figure, ((estimate, prediction),) = panels(1, 2)
    for (kernel, rows), colour in zip(
        shrinkage.groupby("kernel", sort=False), COLOURS, strict=False
    ):
        band(
            estimate, rows, "intensity", "estimation_ratio", color=colour, marker="o", label=kernel
        )
        band(prediction, rows, "intensity", "ridge_error", color=colour, marker="o")
    estimate.axhline(1, color=GREY, linestyle="--", linewidth=1)
    estimate.set(ylabel="Estimation error, after over before", ylim=(0.95, 1.1))
    prediction.set(ylabel="Test error", ylim=(0, None))
    for axes in (estimate, prediction):
        axes.set_xscale("symlog", linthresh=1e-3, linscale=0.4)
        axes.set(xlabel="Shrinkage intensity r", xlim=(0, 1))
    legend_below(figure)
    return figure
