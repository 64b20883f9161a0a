"""Theorem 1 and the bounds that hold.

Bound over error on the eigenvector targets: the median, and the 10th to 90th percentile. For risk
it is over the test MSE, and for the others over each test point's absolute error. None of them can
be computed from training labels alone.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.page import number
from eigenalign.report.style import (
    BLUE,
    RED,
    panels,
)

SECTION = "Bounds"


_END = 1e11


def draw(bounds: DataFrame) -> Figure:
    datasets = bounds.groupby("dataset", sort=False)
    figure, (row,) = panels(1, len(datasets), sharey=True)
    for axes, (dataset, rows) in zip(row, datasets, strict=True):
        places = np.arange(len(rows))
        low, middle, high = (rows[f"{n}_ratio"].clip(upper=_END) for n in ("low", "median", "high"))
        axes.hlines(places, low, high, color=BLUE, alpha=0.4, linewidth=4)
        axes.plot(middle, places, "o", color=BLUE)
        for place, value, end in zip(places, rows.median_ratio, high, strict=True):
            text = "infinite" if value == np.inf else number(value, 3)
            axes.annotate(text, (end, place), (6, 0), textcoords="offset points", va="center")
        axes.axvline(1, color=RED, linestyle="--", linewidth=1, zorder=1)
        axes.set(title=dataset, xscale="log", xlim=(0.3, 300 * _END), xlabel="Bound over error")
        axes.set_yticks(places, rows.bound)
        axes.set_ylim(len(rows) - 0.5, -0.5)
    return figure


def notes(bounds: DataFrame, bound_stress: DataFrame) -> Iterator[str | DataFrame]:
    shown = ["points", "violations", "vacuous", "median_ratio", "spearman", "needs"]
    yield bounds[["dataset", "bound", *shown]]
    yield (
        "The exact B of a noise-free target is the best case of the bounds from the norm. Below, "
        "they get a B that is too large, the least B that the training labels allow, noisy labels "
        "with the noise's true norm, and the real labels. A bound is vacuous where predicting 0 "
        "would guarantee as much."
    )
    for column, meaning in (
        ("median_ratio", "Median of bound over error"),
        ("violated", "Share of cases in which the bound fails"),
        ("vacuous", "Share of cases in which it is vacuous"),
    ):
        yield f"{meaning}:"
        rows = bound_stress.set_index(["dataset", "bound", "condition"])[column]
        yield rows.unstack(sort=False).reset_index()
