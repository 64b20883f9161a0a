"""Figure 2: the reconstruction error vanishes once the kernel's rank reaches the target."""

import numpy as np
import pandas as pd
from pandas import DataFrame

from eigenalign.paper.claim import Case, Cases, claim
from eigenalign.paper.pool import Need, Pool
from eigenalign.paper.sweeps import label
from eigenalign.settings.base import Count, KernelName, Ranks, Ridge, Section, Some
from eigenalign.settings.paper import Size


class Settings(Section):
    size: Size
    kernel: KernelName
    dimensions: Some[Count]
    ranks: Ranks
    ridges: Some[Ridge]
    repeats: Count


def needs(settings: Settings) -> list[Need]:
    targets = {"kind": "mixtures", "ranks": settings.ranks, "repeats": settings.repeats}
    return [
        Need(dimension, settings.size, settings.kernel, targets=targets, ridges=settings.ridges)
        for dimension in sorted(settings.dimensions)
    ]


def figure2(settings: Settings, pools: list[Pool]) -> DataFrame:
    """The targets have length 1, so dividing by their mean square gives the summed error."""
    return pd.concat(
        pool.table(
            highest_rank=settings.ranks[-1],
            ridge=pool.fit["ridge"][:, None],
            repeat=np.arange(settings.repeats),
            squared_error_sum=pool.fit["reconstruction"] / pool.fit["target_power"],
        )
        for pool in pools
    )


def _at_smallest_ridge(table: DataFrame) -> Cases:
    errors = table[table.ridge == table.ridge.min()].groupby("dimension").squared_error_sum.mean()
    return (Case(label(dimension=dimension), error) for dimension, error in errors.items())


@claim(
    "paper",
    "Section 4.1.1, paragraph 1",
    "Once the dimension reaches the target's highest rank, a small ridge reconstructs it almost "
    "exactly.",
    statistic="summed squared error at the smallest ridge, for each such dimension",
    wanted="at most",
)
def reconstruction_vanishes(figure2: DataFrame) -> Cases:
    return _at_smallest_ridge(figure2[figure2.dimension >= figure2.highest_rank])


@claim(
    "paper",
    "Section 4.1.1, paragraph 1 and the caption of Figure 2",
    "Below that dimension, the reconstruction error is high even for a small ridge.",
    statistic="summed squared error at the smallest ridge, for each such dimension",
    wanted="at least",
)
def reconstruction_needs_rank(figure2: DataFrame) -> Cases:
    return _at_smallest_ridge(figure2[figure2.dimension < figure2.highest_rank])
