"""Figure 5: training and test error of evenly spaced eigenvectors, by kernel and data set."""

from dataclasses import replace
from itertools import product
from typing import Annotated, Any

import pandas as pd
from pandas import DataFrame
from pydantic import BeforeValidator, ValidationInfo

from eigenalign.paper.claim import Case, Cases, claim
from eigenalign.paper.pool import Need, Pool
from eigenalign.paper.statistics import ratio, spearman
from eigenalign.paper.sweeps import (
    DISTANCE_BASED,
    INNER_PRODUCT,
    curves,
    label,
    off_diagonal_rank,
    resampled,
    ridge_ratios,
    sweep,
    trailing_median,
)
from eigenalign.settings.base import (
    Count,
    DatasetName,
    KernelName,
    Many,
    Positive,
    Ridge,
    Section,
    Some,
    Train,
)
from eigenalign.settings.paper import Size, auto_size

_TRAINED, _POOL = 1000, 1300
_ADDED = "A kernel that we added is shown aside."


def _auto_train(train: Any, info: ValidationInfo) -> Any:
    if train != "auto":
        return train
    return min(_TRAINED, info.data.get("size", _POOL) * _TRAINED // _POOL)


class Settings(Section):
    datasets: Some[DatasetName]
    size: Annotated[Size, auto_size(_POOL)]
    kernels: Some[KernelName]
    added: Many[KernelName]
    train: Annotated[Train, BeforeValidator(_auto_train)]
    targets: Train
    magnitude: Positive
    ridges: Some[Ridge]
    repeats: Count


def needs(settings: Settings) -> list[Need]:
    step = (settings.size - 1) / (settings.targets - 1)
    ranks = [1 + round(place * step) for place in range(settings.targets)]
    sweeps = (
        resampled(settings, *pool, settings.ridges, ranks=ranks, magnitude=settings.magnitude)
        for pool in product(settings.datasets, settings.kernels)
    )
    return [replace(need, reads=["spectrum"]) for need in sweeps]


def figure5(settings: Settings, pools: list[Pool]) -> DataFrame:
    return pd.concat(
        sweep(
            pool,
            added=pool.labels["kernel"] in settings.added,
            off_diagonal_rank=off_diagonal_rank(pool),
        )
        for pool in pools
    )


def _inner(table: DataFrame) -> DataFrame:
    return table[table.family.isin(INNER_PRODUCT)]


def _gaussian(table: DataFrame) -> DataFrame:
    return table[table.family.isin(DISTANCE_BASED)]


@claim(
    "paper",
    "Section 4.1.2, paragraphs 4 and 5",
    "With the inner-product kernel, the test error rises towards the trailing eigenvectors.",
    statistic="Spearman(rank, error), for each data set and ridge",
    wanted="at least",
    note="Paragraph 5 names no kernel, but paragraph 4 gives the trend to this one, and has the "
    "Gaussian kernel's errors scatter. Those are shown aside.",
)
def inner_product_orders_error(figure5: DataFrame) -> Cases:
    for rows, counted in ((_inner(figure5), True), (_gaussian(figure5), False)):
        for name, curve in curves(rows[~rows.added], "dataset", "kernel", "ridge"):
            yield Case(name, spearman(curve["rank"], curve.test_error), counted)


@claim(
    "paper",
    "Section 4.1.2, paragraph 5",
    "With both kernels the training error stays close to zero for every target, up to the effect "
    "of the ridge, which goes by its size beside the eigenvalues.",
    statistic="largest training error over the target's mean square, for each panel and ridge",
    wanted="at most",
    note="The paper lists no ridges. We take those above a panel's least eigenvalue for its "
    f"exception; to except all would leave nothing to test. {_ADDED}",
)
def training_error_stays_small(figure5: DataFrame) -> Cases:
    for name, curve in curves(figure5, "dataset", "kernel", "ridge"):
        counted = not curve.added.any() and curve.ridge.max() <= curve.eigenvalue.min()
        yield Case(name, (curve.train_error / curve.target_power).max(), counted)


@claim(
    "paper",
    "Section 4.1.2, paragraph 4 and the caption of Figure 5",
    "On images too, small eigengaps go with large errors, for both kernels.",
    statistic="Spearman(gap, error), for each panel and ridge",
    wanted="at most",
    note="This turns on the Gaussian kernel's bandwidth, which the paper leaves out. Where its "
    f"spectrum is flat, every target has nearly the same error. {_ADDED}",
)
def gaps_go_with_error_on_images(figure5: DataFrame) -> Cases:
    for name, curve in curves(figure5, "dataset", "kernel", "ridge"):
        yield Case(name, spearman(curve.gap, curve.test_error), not curve.added.any())


@claim(
    "paper",
    "Section 4.1.2, paragraph 4 and the caption of Figure 5",
    "The test errors of the Gaussian kernel, whose spectrum is almost flat, spread more widely.",
    statistic="median standard deviation over splits, Gaussian over inner product, for each panel",
    wanted="at least",
    note=_ADDED,
)
def gaussian_spreads_more(figure5: DataFrame) -> Cases:
    def spreads(table: DataFrame) -> pd.Series:
        deviations = table.groupby(["kernel", "ridge", "rank"]).test_error.std(ddof=0)
        return deviations.groupby("kernel").median()

    for dataset, rows in figure5.groupby("dataset", sort=False):
        pairs = product(spreads(_gaussian(rows)).items(), spreads(_inner(rows)).items())
        for (kernel, spread), (other, inner) in pairs:
            added = rows.added[rows.kernel.isin([kernel, other])].any()
            yield Case(
                label(dataset=dataset, kernel=kernel), float(ratio(spread, inner)), not added
            )


@claim(
    "paper",
    "Section 4.1.2, Remark 10, paragraph 1",
    "Without its diagonal, a Gaussian kernel has a higher rank on the line than on images.",
    statistic="that rank as a share of the pool, on images over its least on the line",
    wanted="at most",
    note=f"An eigenvalue under 1% of the diagonal counts as zero. {_ADDED}",
)
def off_diagonal_rank_is_lower(figure5: DataFrame, figure3: DataFrame) -> Cases:
    on_line = _gaussian(figure3).off_diagonal_rank.min()
    for (dataset, kernel), rows in _gaussian(figure5).groupby(["dataset", "kernel"], sort=False):
        share = float(ratio(rows.off_diagonal_rank.max(), on_line))
        yield Case(label(dataset=dataset, kernel=kernel), share, not rows.added.any())


@claim(
    "paper",
    "Section 4.1.2, Remark 10, paragraph 2",
    "With the inner-product kernel on images too, the ridge that does worst on leading "
    "eigenvectors does best on trailing ones.",
    statistic="error at the largest ridge over the smallest for the last tenth of the ranks, and "
    "its inverse for the first rank",
    wanted="at most",
)
def ridge_flips_on_images(figure5: DataFrame) -> Cases:
    for name, ratios in ridge_ratios(_inner(figure5[~figure5.added])):
        yield Case(f"{name}, leading", float(ratio(1, ratios.iloc[0])))
        yield Case(f"{name}, trailing", trailing_median(ratios))
