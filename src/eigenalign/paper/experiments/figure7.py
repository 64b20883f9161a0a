"""Figure 7: every eigenvector as a target, with the error's spread over the splits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pandas import DataFrame

from eigenalign.paper.claim import Case, Cases, claim
from eigenalign.paper.pool import Need, Pool
from eigenalign.paper.statistics import ratio, spearman, worst_factor
from eigenalign.paper.sweeps import curves, kare, resampled, sweep
from eigenalign.settings.base import KernelName, Ranks, Ridge
from eigenalign.settings.paper import Splits

_WHERE = "Section 4.1.3, paragraph 2"
_CLEAR_TREND = 0.5  # a rank correlation
_SMALL_RIDGE = (
    "The paper denies a general rule, for which one ridge is enough. The smallest of Figure 3's "
    "counts. The others are shown aside: a large ridge underfits all targets alike."
)


class Settings(Splits):
    kernel: KernelName
    ranks: Ranks
    ridge: Ridge


def needs(settings: Settings) -> list[Need]:
    pool = (settings.dataset, settings.kernel)
    need = resampled(settings, *pool, [settings.ridge], ranks=settings.ranks)
    return [replace(need, reads=["matrix"])]


def figure7(pools: list[Pool]) -> DataFrame:
    """The closed form is the pool's leave-one-out error, which needs no resampling."""
    (pool,) = pools
    errors, ranks = pool.fit["test_error"], pool.fit["rank"]
    spread = errors.std(axis=0)[0]
    relative = ratio(spread, errors.mean(axis=0)[0])
    return sweep(
        pool,
        closed_form=pool.fit["leave_one_out"],
        spread=spread,
        relative_spread=relative,
        spread_trend=_trend(spearman(ranks, spread)),
        relative_trend=_trend(spearman(ranks, relative)),
        kare=kare(pool),
    )


def _trend(correlation: float) -> str:
    if abs(correlation) < _CLEAR_TREND:
        return "has no trend"
    return "rises" if correlation > 0 else "falls"


def _with_rank(table: DataFrame, column: str) -> Cases:
    for name, curve in curves(table, "dataset"):
        if curve[column].any():
            yield Case(name, spearman(curve["rank"], curve[column]))


@claim(
    "paper",
    _WHERE,
    "Trailing eigenvectors have larger test errors.",
    statistic="Spearman(rank, mean error)",
    wanted="at least",
)
def trailing_error_is_larger(figure7: DataFrame) -> Cases:
    return _with_rank(figure7, "test_error")


@claim(
    "paper",
    _WHERE,
    "Their test errors are more volatile too.",
    statistic="Spearman(rank, standard deviation over splits)",
    wanted="at least",
)
def trailing_error_is_volatile(figure7: DataFrame) -> Cases:
    return _with_rank(figure7, "spread")


@claim(
    "control",
    "Figure 7",
    "Relative to the error itself, that spread falls with the rank.",
    statistic="Spearman(rank, standard deviation over mean)",
    wanted="at most",
)
def relative_spread_falls(figure7: DataFrame) -> Cases:
    return _with_rank(figure7, "relative_spread")


@claim(
    "control",
    "Figure 7",
    "Eigengaps predict the error beyond the eigenvalues that they vary with.",
    statistic="Spearman(gap, error), given the eigenvalue",
    wanted="at most",
)
def gaps_beyond_eigenvalues(figure7: DataFrame) -> Cases:
    for name, curve in curves(figure7, "dataset"):
        yield Case(name, spearman(curve.gap, curve.test_error, given=curve.eigenvalue))


@claim(
    "control",
    "Figure 7",
    "Within one kernel, the training error does put the targets in the order of their test errors.",
    statistic="Spearman(training error, test error)",
    wanted="at least",
)
def training_error_orders_targets(figure7: DataFrame) -> Cases:
    for name, curve in curves(figure7, "dataset"):
        yield Case(name, spearman(curve.train_error, curve.test_error))


def _sweeps(*tables: DataFrame | None) -> Iterator[tuple[str, DataFrame, bool]]:
    """Each curve, and whether it is at its figure's smallest ridge."""
    for table in (table for table in tables if table is not None):
        for name, curve in curves(table, "dataset", "kernel", "ridge"):
            yield name, curve, bool(np.isclose(curve.ridge.max(), table.ridge.min(), atol=0))


@claim(
    "paper",
    "Section 5, paragraph 3",
    "The ratio of test to training error depends strongly on the target.",
    statistic="its largest over its smallest value across all ranks of Figures 7 and 3",
    wanted="at least",
    note=_SMALL_RIDGE,
)
def ratio_depends_on_target(figure7: DataFrame, figure3: DataFrame | None = None) -> Cases:
    for name, curve, counted in _sweeps(figure7, figure3):
        ratios = ratio(curve.test_error, curve.train_error)
        yield Case(name, float(ratio(ratios.max(), ratios.min())), counted)


@claim(
    "paper",
    "Section 5, paragraph 3",
    "So a factor that is the same for all targets, as in KARE, does not link the two errors.",
    statistic="worst factor between KARE and the test error across all ranks of Figures 7 and 3",
    wanted="at least",
    note=_SMALL_RIDGE,
)
def kare_fails(figure7: DataFrame, figure3: DataFrame | None = None) -> Cases:
    for name, curve, counted in _sweeps(figure7, figure3):
        yield Case(name, worst_factor(ratio(curve.kare, curve.test_error)), counted)
