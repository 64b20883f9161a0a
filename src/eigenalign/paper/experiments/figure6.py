"""Figure 6: the error as more eigenvectors enter the target, and what the ridge does to it."""

from collections.abc import Iterator

import numpy as np
from pandas import DataFrame

from eigenalign.paper.claim import Case, Cases, claim
from eigenalign.paper.pool import Need, Pool
from eigenalign.paper.statistics import ratio, spearman
from eigenalign.paper.sweeps import curves, resampled, sweep
from eigenalign.settings.base import Count, Many
from eigenalign.settings.paper import RankSweep

_WHERE = "Section 4.1.3, paragraph 1 and the caption of Figure 6"


class Settings(RankSweep):
    ranges: Many[Count]


def needs(settings: Settings) -> list[Need]:
    pool = (settings.dataset, settings.kernel)
    return [resampled(settings, *pool, settings.ridges, kind="running_means", ranks=settings.ranks)]


def figure6(settings: Settings, pools: list[Pool]) -> DataFrame:
    """The paper sums absolute errors here."""
    (pool,) = pools
    sums, last = pool.fit["test_absolute_sum"], settings.ranks[-1]
    ends = np.unique(np.minimum([*settings.ranges, last], last))
    return sweep(
        pool,
        test_absolute_sum=sums,
        change=sums - sums[:, :1],
        range=ends[np.searchsorted(ends, pool.fit["rank"])],
    )


def _larger_ridges(table: DataFrame) -> Iterator[tuple[str, DataFrame]]:
    return curves(table[table.ridge > table.ridge.min()], "ridge")


@claim(
    "paper",
    "Section 4.1.3, paragraph 1",
    "The error grows with the number of eigenvectors in the target.",
    statistic="Spearman(number, summed absolute error), for each ridge",
    wanted="at least",
)
def more_eigenvectors_more_error(figure6: DataFrame) -> Cases:
    for name, curve in curves(figure6, "ridge"):
        yield Case(name, spearman(curve["rank"], curve.test_absolute_sum))


@claim(
    "paper",
    _WHERE,
    "The ridge changes that error very little.",
    statistic="largest relative change from the smallest ridge, for each other ridge",
    wanted="at most",
    note="This turns on the ridges, which the paper leaves out. Ours go on until they pass the "
    "least eigenvalue, since none that is far below it can have an effect.",
)
def ridge_effect_is_small(figure6: DataFrame) -> Cases:
    for name, curve in _larger_ridges(figure6):
        yield Case(name, np.abs(ratio(curve.change, curve.test_absolute_sum - curve.change)).max())


@claim(
    "paper",
    _WHERE,
    "The ridge's effect trends upwards with the number of eigenvectors.",
    statistic="Spearman(number, size of the change), for each ridge and range of numbers",
    wanted="at least",
    note="This turns on how many eigenvectors the plot goes up to, which the text leaves out.",
)
def ridge_effect_grows(figure6: DataFrame) -> Cases:
    for end in figure6["range"].unique():
        for name, curve in _larger_ridges(figure6[figure6["rank"] <= end]):
            yield Case(f"up to {end}, {name}", spearman(curve["rank"], curve.change.abs()))
