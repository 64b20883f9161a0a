"""Figure 4: predictions for a target on leading eigenvectors and one on trailing ones."""

import numpy as np
from pandas import DataFrame

from eigenalign.paper.claim import Case, Cases, claim
from eigenalign.paper.pool import Need, Pool
from eigenalign.paper.statistics import ratio
from eigenalign.paper.sweeps import resampled
from eigenalign.settings.base import KernelName, Ridge, SignedRanks
from eigenalign.settings.paper import Splits

_WHERE = "Section 4.1.2, paragraph 2"


class Settings(Splits):
    kernel: KernelName
    leading: SignedRanks
    trailing: SignedRanks
    ridge: Ridge


def needs(settings: Settings) -> list[Need]:
    pool, sums = (settings.dataset, settings.kernel), [settings.leading, settings.trailing]
    return [resampled(settings, *pool, [settings.ridge], kind="sums", sums=sums)]


def figure4(settings: Settings, pools: list[Pool]) -> DataFrame:
    """One row for each image and target in the first split, with the errors over all splits."""
    (pool,) = pools
    fit = pool.fit
    rows = np.arange(len(fit["first_targets"]))[:, None]
    trained = np.isin(rows, fit["first_training_set"])
    train, test = (fit[f"{part}_error"][:, 0] / fit["target_power"] for part in ("train", "test"))
    return pool.table(
        target=["leading", "trailing"],
        formula=[_formula(settings.leading), _formula(settings.trailing)],
        rounding_noise=fit["rounding_noise"],
        row=rows,
        part=np.where(trained, "train", "test"),
        truth=fit["first_targets"],
        prediction=fit["first_targets"] - fit["first_residuals"][0],
        relative_error=np.where(trained, train.mean(axis=0), test.mean(axis=0)),
        relative_error_sd=np.where(trained, train.std(axis=0), test.std(axis=0)),
    )


def _formula(ranks: list[int]) -> str:
    return " ".join(f"{'-' if rank < 0 else '+'} u{abs(rank)}" for rank in ranks).lstrip("+ ")


def _relative_error(table: DataFrame, target: str, part: str) -> float:
    return float(table[(table.target == target) & (table.part == part)].relative_error.mean())


@claim(
    "paper",
    _WHERE,
    "A target on leading eigenvectors is predicted almost perfectly.",
    statistic="test error over the target's mean square",
    wanted="at most",
)
def leading_target_generalizes(figure4: DataFrame) -> Cases:
    yield Case("leading", _relative_error(figure4, "leading", "test"))


@claim(
    "paper",
    _WHERE,
    "A target on trailing eigenvectors is predicted far worse.",
    statistic="its relative test error over the leading target's",
    wanted="at least",
)
def trailing_target_fails(figure4: DataFrame) -> Cases:
    trailing, leading = (_relative_error(figure4, one, "test") for one in ("trailing", "leading"))
    yield Case("trailing", float(ratio(trailing, leading)))


@claim(
    "paper",
    _WHERE,
    "Both targets are reconstructed almost perfectly.",
    statistic="training error over the target's mean square, for each target",
    wanted="at most",
)
def both_targets_reconstruct(figure4: DataFrame) -> Cases:
    return (Case(one, _relative_error(figure4, one, "train")) for one in ("leading", "trailing"))
