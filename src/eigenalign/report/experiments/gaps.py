"""Prediction error has no eigengap in it.

The kernel's eigenvectors are kept and one eigenvalue is edited: either the target's nearest
neighbour is moved onto it, which closes the gap to zero, or the target's own is halved. The proved
limits around the closed gap may be too narrow to see. Right: the error between two proved limits,
which depend on the eigenvalue alone.
"""

from collections.abc import Iterator

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import (
    BLUE,
    GREY,
    legend_below,
    panels,
    shade_noise,
)
from eigenalign.report.sweeps import RANK

SECTION = "Gaps and other controls"


def draw(gaps: DataFrame) -> Figure:
    figure, ((edits, limits),) = panels(1, 2)
    ranks, look = gaps["rank"], {"color": BLUE, "alpha": 0.18, "linewidth": 0}
    edits.plot(ranks, gaps.closed_ratio, "o-", label="gap closed")
    edits.plot(ranks, gaps.halved_ratio, "s--", label="eigenvalue halved")
    edits.fill_between(
        ranks, 1 / gaps.closing_limit, gaps.closing_limit, label="proved limits", **look
    )
    edits.set(xscale="log", xlabel=RANK, ylim=(0, 4.5), ylabel="Error, after over before")
    shade_noise(edits, gaps)
    real = gaps[~gaps.rounding_noise]
    limits.fill_between(real.eigenvalue, real.least_error, real.most_error, **look)
    limits.loglog(real.eigenvalue, real.error, "o", color=GREY, label="the error itself")
    limits.set(xlabel="The target's eigenvalue", ylabel="Leave-one-out error")
    legend_below(figure)
    return figure


def notes() -> Iterator[str]:
    yield (
        "With G = (K + z)⁻¹, the leave-one-out error of the target uᵢ is the mean over the rows j "
        "of (Uⱼᵢ / Gⱼⱼ)² / (dᵢ + z)². The other eigenvalues enter only through G's diagonal, which "
        "all modes share. So moving a neighbour onto dᵢ changes the error by at most the squared "
        "ratio of the two, each plus z. That limit tends to 1 just where Theorem 1, which divides "
        "by the gap, tends to infinity."
    )
    yield (
        "A small gap does make an eigenvector hard to recover, since it mixes with its neighbour. "
        "But a fit weighs two modes of nearly equal eigenvalue alike, so the mixing cancels in the "
        "prediction. Gaps go with errors in Figures 3 and 5 because both go with the eigenvalue."
    )
