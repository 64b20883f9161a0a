"""What the paper claims from Figures 1 to 7, and the controls for those claims."""

from collections.abc import Iterator

import numpy as np
from pandas import DataFrame

from eigenalign.paper.claim import claim, curves
from eigenalign.paper.statistics import ratio, spearman

Cases = Iterator[float]


def _largest_over_smallest_ridge(table: DataFrame) -> Iterator[np.ndarray]:
    for _, panel in table[~table.rounding_noise].groupby(["dataset", "kernel"], sort=False):
        errors = panel.pivot_table("test_error", "rank", "ridge").to_numpy()
        if errors.shape[1] > 1:
            yield ratio(errors[:, -1], errors[:, 0])


def _inner(table: DataFrame) -> DataFrame:
    return table[table.family.isin(["linear", "polynomial", "inner_product"])]


def _distance_based(table: DataFrame) -> DataFrame:
    return table[table.family.isin(["rbf", "matern", "exponential", "laplace"])]


@claim(
    "Figure 1",
    "The error grows with the rank of the target.",
    "Spearman(rank, error), for each ridge",
    "at least",
)
def rank_orders_error(figure1: DataFrame) -> Cases:
    return (spearman(c["rank"], c.pool_error) for c in curves(figure1, "ridge"))


@claim(
    "Figure 3",
    "A larger ridge raises the error for most targets.",
    "share of targets that do worse at the largest ridge than at the smallest, for each kernel",
    "at least",
)
def ridge_hurts_most_targets(figure3: DataFrame) -> Cases:
    return (float(np.mean(ratios > 1)) for ratios in _largest_over_smallest_ridge(figure3))


@claim(
    "Figures 3 and 5",
    "For trailing eigenvectors, a larger ridge helps.",
    "error at the largest ridge over the smallest, median of the last tenth of real ranks, "
    "for each panel",
    "at most",
)
def ridge_helps_trailing_targets(figure3: DataFrame, figure5: DataFrame) -> Cases:
    for table in (figure3, _inner(figure5)):
        for ratios in _largest_over_smallest_ridge(table):
            yield float(np.median(ratios[len(ratios) * 9 // 10 :]))


@claim(
    "Figures 3 and 5",
    "Larger eigengaps go with smaller errors, for both kinds of kernel.",
    "Spearman(gap, error), for each panel and ridge",
    "at most",
)
def gaps_go_with_error(figure3: DataFrame, figure5: DataFrame) -> Cases:
    for table in (figure3, figure5):
        yield from (
            spearman(c.gap, c.test_error) for c in curves(table, "dataset", "kernel", "ridge")
        )


@claim(
    "Abstract; control",
    "Eigengaps matter beyond the eigenvalues that they vary with.",
    "Spearman(gap, error) over Figure 7's ranks, given the eigenvalue",
    "at most",
)
def gaps_beyond_eigenvalues(figure7: DataFrame) -> Cases:
    return (spearman(c.gap, c.test_error, given=c.eigenvalue) for c in curves(figure7, "ridge"))


@claim(
    "Abstract; control",
    "Closing an eigenvector's gap makes it harder to learn.",
    "median error with the gap closed over the error before",
    "at least",
)
def closing_a_gap_hurts(gaps: DataFrame) -> Cases:
    return (float(np.median(ratio(c.gap_closed, c.error))) for c in curves(gaps, "kernel"))


@claim(
    "Abstract; control",
    "Lowering an eigenvector's eigenvalue makes it harder to learn.",
    "median error with the eigenvalue halved over the error before",
    "at least",
)
def lowering_an_eigenvalue_hurts(gaps: DataFrame) -> Cases:
    return (float(np.median(ratio(c.eigenvalue_halved, c.error))) for c in curves(gaps, "kernel"))


def _at_smallest_ridge(figure2: DataFrame) -> Cases:
    smallest = figure2[figure2.ridge == figure2.ridge.min()]
    yield from smallest.groupby("dimension").squared_error_sum.mean()


@claim(
    "Figure 2",
    "Reconstruction is near perfect once the dimension reaches the target's highest rank.",
    "summed squared error at the smallest ridge, for each such dimension",
    "at most",
)
def reconstruction_vanishes(figure2: DataFrame) -> Cases:
    return _at_smallest_ridge(figure2[figure2.dimension >= figure2.highest_rank])


@claim(
    "Figure 2",
    "Below that dimension, no ridge reconstructs the target.",
    "summed squared error at the smallest ridge, for each such dimension",
    "at least",
)
def reconstruction_needs_rank(figure2: DataFrame) -> Cases:
    return _at_smallest_ridge(figure2[figure2.dimension < figure2.highest_rank])


def _relative_error(figure4: DataFrame, target: str, part: str) -> float:
    return float(figure4[(figure4.target == target) & (figure4.part == part)].relative_error.mean())


@claim(
    "Figure 4",
    "A target on leading eigenvectors is predicted almost perfectly.",
    "test error over the target's mean square",
    "at most",
)
def leading_target_generalizes(figure4: DataFrame) -> Cases:
    yield _relative_error(figure4, "leading", "test")


@claim(
    "Figure 4",
    "A target on trailing eigenvectors is predicted far worse.",
    "its relative test error over the leading target's",
    "at least",
)
def trailing_target_fails(figure4: DataFrame) -> Cases:
    yield float(ratio(*(_relative_error(figure4, t, "test") for t in ("trailing", "leading"))))


@claim(
    "Figure 4",
    "Both targets are reconstructed almost perfectly.",
    "training error over the target's mean square, for each target",
    "at most",
)
def both_targets_reconstruct(figure4: DataFrame) -> Cases:
    return (_relative_error(figure4, target, "train") for target in ("leading", "trailing"))


@claim(
    "Figure 5",
    "With the inner-product kernel the test error grows with the rank.",
    "Spearman(rank, error), for each data set and ridge",
    "at least",
)
def inner_product_orders_error(figure5: DataFrame) -> Cases:
    panels = curves(_inner(figure5), "dataset", "kernel", "ridge")
    return (spearman(c["rank"], c.test_error) for c in panels)


@claim(
    "Figure 5",
    "Training errors stay close to zero for every target.",
    "largest training error over the target's mean square, for each panel and ridge",
    "at most",
)
def training_error_stays_small(figure5: DataFrame) -> Cases:
    relative = figure5.assign(error=figure5.train_error / figure5.target_power)
    means = relative.groupby(["dataset", "kernel", "ridge", "rank"]).error.mean()
    yield from means.groupby(["dataset", "kernel", "ridge"]).max()


@claim(
    "Figure 5",
    "The Gaussian kernel's test errors spread more widely.",
    "median standard deviation over splits, Gaussian over inner product, for each panel",
    "at least",
)
def gaussian_spreads_more(figure5: DataFrame) -> Cases:
    def spreads(table: DataFrame) -> list[float]:
        deviations = table.groupby(["kernel", "ridge", "rank"]).test_error.std(ddof=0)
        return list(deviations.groupby("kernel").median())

    for _, row in figure5.groupby("dataset"):
        for inner in spreads(_inner(row)):
            yield from (float(ratio(spread, inner)) for spread in spreads(_distance_based(row)))


@claim(
    "Section 4.1.2; control",
    "In high dimension a Gaussian kernel's spectrum is almost flat.",
    "eigenvalue at 1% of the ranks over that at 99%, for each bandwidth",
    "at most",
)
def gaussian_is_flat(bandwidth: DataFrame) -> Cases:
    for _, spectrum in _distance_based(bandwidth).groupby("kernel"):
        yield float(spectrum.eigenvalue.quantile(0.99) / spectrum.eigenvalue.quantile(0.01))


@claim(
    "Remark 10",
    "In one dimension a Gaussian kernel's eigenvalues decay quickly.",
    "first eigenvalue over the last real one shown, for each bandwidth",
    "at least",
)
def gaussian_decays_in_one_dimension(figure3: DataFrame) -> Cases:
    panels = curves(_distance_based(figure3), "kernel")
    return (c.eigenvalue.iloc[0] / c.eigenvalue.iloc[-1] for c in panels)


@claim(
    "Section 1.1; control",
    "Inner-product kernels are more effective than Gaussian ones in high dimension.",
    "leave-one-out error on the labels, inner product over Gaussian, for each bandwidth",
    "at most",
)
def inner_product_beats_gaussian(bandwidth: DataFrame) -> Cases:
    errors = bandwidth.drop_duplicates("kernel")
    for inner in _inner(errors).leave_one_out:
        yield from ratio(inner, _distance_based(errors).leave_one_out)


def _ridge_effects(figure6: DataFrame) -> tuple[DataFrame, DataFrame]:
    """Each larger ridge's change in error from the smallest, as it is and relative to it."""
    errors = figure6[~figure6.rounding_noise].pivot_table("test_absolute_sum", "rank", "ridge")
    changes = errors.diff(axis=1).cumsum(axis=1).iloc[:, 1:]
    return changes.abs(), (changes / (errors.iloc[:, 1:] - changes)).abs()


@claim(
    "Figure 6",
    "The error grows with the number of eigenvectors in the target.",
    "Spearman(number, summed absolute error), for each ridge",
    "at least",
)
def more_eigenvectors_more_error(figure6: DataFrame) -> Cases:
    return (spearman(c["rank"], c.test_absolute_sum) for c in curves(figure6, "ridge"))


@claim(
    "Figure 6",
    "The ridge barely changes that error.",
    "largest relative change from the smallest ridge, for each other ridge",
    "at most",
)
def ridge_effect_is_small(figure6: DataFrame) -> Cases:
    yield from _ridge_effects(figure6)[1].max()


@claim(
    "Figure 6",
    "The ridge's effect grows with the number of eigenvectors.",
    "Spearman(number, size of the change), for each ridge",
    "at least",
)
def ridge_effect_grows(figure6: DataFrame) -> Cases:
    return (spearman(change.index, change) for _, change in _ridge_effects(figure6)[0].items())


@claim(
    "Figure 7",
    "Trailing eigenvectors have larger test errors.",
    "Spearman(rank, mean error)",
    "at least",
)
def trailing_error_is_larger(figure7: DataFrame) -> Cases:
    return (spearman(c["rank"], c.test_error) for c in curves(figure7, "ridge"))


@claim(
    "Figure 7",
    "Trailing eigenvectors have more volatile test errors.",
    "Spearman(rank, standard deviation over splits)",
    "at least",
)
def trailing_error_is_volatile(figure7: DataFrame) -> Cases:
    spreads = figure7[~figure7.rounding_noise].groupby("rank").test_error.std().dropna()
    if len(spreads) > 2:
        yield spearman(spreads.index, spreads)
