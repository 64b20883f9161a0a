"""Figure 4. A leading and a trailing target.

Predictions in the first split. The relative error is the mean squared error over the target's mean
square, with its standard deviation over all splits.
"""

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import BLUE, RED, legend_below, panels

SECTION = "The paper's figures"


def draw(figure4: DataFrame) -> Figure:
    figure, grid = panels(2, 2, 2.1, sharey=True)
    for column, target in zip(grid.T, ("leading", "trailing"), strict=True):
        for axes, part in zip(column, ("train", "test"), strict=True):
            rows = figure4[(figure4.target == target) & (figure4.part == part)].sort_values("truth")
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
