"""Rival estimates of the test error.

Means over the repeats for each target, the real labels among them where there are any. GCV equals
KARE. Eigenlearning is given the pool's spectrum. The table adds the training error and the bounds.
"""

from collections.abc import Iterator

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import (
    GREY,
    MARKERS,
    legend_below,
    panels,
)

SECTION = "Bounds"


def draw(rivals: DataFrame) -> Figure:
    datasets = rivals.drop_duplicates(["dataset", "target"]).groupby("dataset", sort=False)
    figure, grid = panels(2, len(datasets), 2.4)
    for (dataset, rows), (top, bottom) in zip(datasets, grid.T, strict=True):
        for name, marker in zip(("leave_one_out", "gcv", "eigenlearning"), MARKERS, strict=False):
            top.semilogx(rows.mean_test_error, rows[f"{name}_ratio"], marker, label=name)
        top.axhline(1, color=GREY, linestyle="--", linewidth=1)
        top.set(title=dataset, ylabel="Estimate over test error", ylim=(0, None))
        bottom.semilogx(rows.mean_test_error, rows.mean_alignment, "o", color=GREY)
        bottom.set(xlabel="Test error, one point for each target", ylabel="Kernel-target alignment")
    legend_below(figure)
    return figure


def notes(rival_scores: DataFrame) -> Iterator[str | DataFrame]:
    yield (
        "Estimate over test error across the targets, and the rank correlation of the two. "
        "Alignment is scored as one less the alignment."
    )
    yield rival_scores
