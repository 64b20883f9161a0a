"""Figure 3: Figure 1's experiment beside the eigengaps, for several bandwidths."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas import DataFrame

from eigenalign.paper.claim import Case, Cases, claim, finding, span
from eigenalign.paper.pool import Need, Pool
from eigenalign.paper.statistics import spearman
from eigenalign.paper.sweeps import (
    DISTANCE_BASED,
    curves,
    kare,
    off_diagonal_rank,
    pool_error,
    resampled,
    ridge_ratios,
    sweep,
    trailing_median,
)
from eigenalign.settings.base import KernelName, Ranks, Ridge, Some
from eigenalign.settings.paper import Splits


class Settings(Splits):
    kernels: Some[KernelName]
    ranks: Ranks
    ridges: Some[Ridge]


def needs(settings: Settings) -> list[Need]:
    sweeps = (
        resampled(settings, settings.dataset, kernel, settings.ridges, ranks=settings.ranks)
        for kernel in settings.kernels
    )
    return [replace(need, reads=["matrix", "spectrum"]) for need in sweeps]


def figure3(pools: list[Pool]) -> DataFrame:
    return pd.concat(
        sweep(
            pool,
            pool_error=pool_error(pool),
            kare=kare(pool),
            off_diagonal_rank=off_diagonal_rank(pool),
        )
        for pool in pools
    )


@claim(
    "paper",
    "Section 4.1.1, paragraph 2",
    "For most targets, a larger ridge gives a larger error.",
    statistic="share of the ranks above rounding noise that do worse at the largest ridge than at "
    "the smallest, for each kernel",
    wanted="at least",
)
def ridge_hurts_most_targets(figure3: DataFrame) -> Cases:
    for name, ratios in ridge_ratios(figure3[~figure3.rounding_noise]):
        yield Case(name, float(np.mean(ratios > 1)))


@claim(
    "paper",
    "Section 4.1.1, paragraph 2",
    "That trend reverses towards the trailing eigenvectors.",
    statistic="error at the largest ridge over the smallest, median of the last tenth of the "
    "ranks, for each kernel",
    wanted="at most",
    note="Ranks in rounding noise count here: whichever basis rounding picks, they are trailing.",
)
def ridge_helps_trailing_targets(figure3: DataFrame) -> Cases:
    return (Case(name, trailing_median(ratios)) for name, ratios in ridge_ratios(figure3))


@finding(ridge_helps_trailing_targets)
def _reversal(cases: list[Case], figure3: DataFrame) -> str:
    hurt = list(ridge_hurts_most_targets.measure(figure3))
    return (
        f"The ridge's reversal: the largest ridge raises the error of {span(hurt, '.0%')} of the "
        f"targets, and multiplies that of the trailing ones by {span(cases, '.2g')}."
        if hurt
        else ""
    )


@claim(
    "paper",
    "Section 4.1.1, paragraph 2",
    "On the line, large eigengaps go with small errors.",
    statistic="Spearman(gap, error), for each kernel and ridge",
    wanted="at most",
)
def gaps_go_with_error(figure3: DataFrame) -> Cases:
    for name, curve in curves(figure3, "kernel", "ridge"):
        yield Case(name, spearman(curve.gap, curve.test_error))


@claim(
    "paper",
    "Section 4.1.2, Remark 10, paragraph 1",
    "On data of low dimension, a Gaussian kernel's eigenvalues decay quickly.",
    statistic="first eigenvalue over the last one shown above rounding noise, for each bandwidth",
    wanted="at least",
)
def gaussian_decays_in_one_dimension(figure3: DataFrame) -> Cases:
    for name, curve in curves(figure3[figure3.family.isin(DISTANCE_BASED)], "kernel"):
        yield Case(name, curve.eigenvalue.iloc[0] / curve.eigenvalue.iloc[-1])
