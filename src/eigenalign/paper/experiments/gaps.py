"""Change an eigenvector's gap and its eigenvalue one at a time, and keep all eigenvectors."""

from dataclasses import replace

import numpy as np
from pandas import DataFrame

from eigenalign.core.gap_free import eigenvector_error_bounds, gap_closing_limit, nearest_modes
from eigenalign.core.risk import eigenvector_errors
from eigenalign.paper.claim import Case, Cases, claim, finding
from eigenalign.paper.pool import Need, Pool
from eigenalign.paper.statistics import ratio
from eigenalign.paper.sweeps import curves
from eigenalign.settings.base import KernelName, Positive, Ranks
from eigenalign.settings.paper import Pooled


class Settings(Pooled):
    kernel: KernelName
    ranks: Ranks
    ridge: Positive


def needs(settings: Settings) -> list[Need]:
    return [Need(settings.dataset, settings.size, settings.kernel, reads=["spectrum"])]


def gaps(settings: Settings, pools: list[Pool]) -> DataFrame:
    """The leave-one-out error of u_r after one eigenvalue is edited.

    Moving the nearest other eigenvalue onto d_r closes the gap and leaves d_r as it is.
    """
    (pool,) = pools
    spectrum, ridge, index = pool.spectrum, settings.ridge, np.array(settings.ranks) - 1
    d, neighbours = spectrum.eigenvalues, nearest_modes(spectrum)

    def error(mode: int, edited: int, value: float) -> float:
        values = np.where(np.arange(len(d)) == edited, value, d)
        return float(eigenvector_errors(replace(spectrum, eigenvalues=values), ridge)[mode])

    before = eigenvector_errors(spectrum, ridge)[index]
    closed = [error(mode, neighbours[mode], d[mode]) for mode in index]
    halved = [error(mode, mode, d[mode] / 2) for mode in index]
    least, most = eigenvector_error_bounds(spectrum, ridge)
    return pool.table(
        rank=settings.ranks,
        eigenvalue=d[index],
        gap=spectrum.gaps[index],
        rounding_noise=spectrum.is_noise[index],
        error=before,
        gap_closed=closed,
        eigenvalue_halved=halved,
        closed_ratio=ratio(np.array(closed), before),
        halved_ratio=ratio(np.array(halved), before),
        closing_limit=gap_closing_limit(spectrum, ridge)[index],
        least_error=least[index],
        most_error=most[index],
    )


@claim(
    "paper",
    "Section 2.4.2, the paragraph after Remark 7",
    "Theorem 1 suggests that an isolated eigenvalue can help generalization further, beyond being "
    "a leading one.",
    statistic="error with the gap closed over the error before, at the rank where that is largest",
    wanted="at least",
    note='The sentence says "can", so one rank would do. docs/bounds.md proves a limit on this.',
)
def isolation_helps(gaps: DataFrame) -> Cases:
    return (Case(name, curve.closed_ratio.max()) for name, curve in curves(gaps, "kernel"))


@claim(
    "control",
    "The gap experiment",
    "Closing an eigenvector's gap makes it harder to learn.",
    statistic="median error with the gap closed over the error before",
    wanted="at least",
)
def closing_a_gap_hurts(gaps: DataFrame) -> Cases:
    return (Case(name, curve.closed_ratio.median()) for name, curve in curves(gaps, "kernel"))


@claim(
    "control",
    "The gap experiment",
    "Lowering an eigenvector's eigenvalue makes it harder to learn.",
    statistic="median error with the eigenvalue halved over the error before",
    wanted="at least",
)
def lowering_an_eigenvalue_hurts(gaps: DataFrame) -> Cases:
    return (Case(name, curve.halved_ratio.median()) for name, curve in curves(gaps, "kernel"))


@finding(closing_a_gap_hurts)
def _no_gap(gaps: DataFrame) -> str:
    real = gaps[~gaps.rounding_noise]
    return (
        "An eigenvector's prediction error has no eigengap in it, as we prove. Closing its gap to "
        f"zero changes the error by {(real.closed_ratio - 1).abs().max():.3%} at most, and halving "
        f"its eigenvalue multiplies it by {real.halved_ratio.median():.1f}."
    )
