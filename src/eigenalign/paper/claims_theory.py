"""What the paper claims about its bound and about rival estimates."""

from collections.abc import Iterator

import numpy as np
from pandas import DataFrame

from eigenalign.paper.claim import claim, curves
from eigenalign.paper.counterexamples import full_rank_error
from eigenalign.paper.statistics import ratio, spearman

Cases = Iterator[float]


def _excess(counterexamples: DataFrame, example: str) -> Cases:
    row = counterexamples[counterexamples.example == example]
    yield from row.error / row.stated


@claim(
    "Corollary 1",
    "Any full-rank kernel reconstructs any target.",
    "training error for K = 1e-6 I and labels of 1, at z = 0.1 and at z = 1e-12",
    "at most",
)
def full_rank_reconstructs(counterexamples: DataFrame) -> Cases:
    yield from counterexamples[counterexamples.example == "small_eigenvalues"].error
    yield full_rank_error(1e-12)


@claim(
    "Theorem 1",
    "The bound holds when two samples differ only in the test row.",
    "squared error over eq. 11 in the first counterexample",
    "at most",
)
def theorem1_test_row(counterexamples: DataFrame) -> Cases:
    return _excess(counterexamples, "missing_test_row")


@claim(
    "Theorem 1",
    "The bound holds when two samples differ only in their labels.",
    "squared error over eq. 11 in the second counterexample",
    "at most",
)
def theorem1_labels(counterexamples: DataFrame) -> Cases:
    return _excess(counterexamples, "missing_labels")


@claim(
    "Theorem 1",
    "The bound holds when two samples differ only in the kernel matrix.",
    "squared error over eq. 11 in the third counterexample",
    "at most",
)
def theorem1_gaps(counterexamples: DataFrame) -> Cases:
    return _excess(counterexamples, "dropped_gaps")


@claim(
    "Theorem 1",
    "The bound holds for some choice of Theta and C_j.",
    "squared error less eq. 11 in the fourth counterexample",
    "at most",
)
def theorem1_any_constant(counterexamples: DataFrame) -> Cases:
    row = counterexamples[counterexamples.example == "zero_reference"]
    yield from row.error - row.stated


@claim(
    "Theorem 1",
    "The bound is not violated on the paper's own data.",
    "test points above the bound, for each data set",
    "at most",
)
def theorem1_on_data(bounds: DataFrame) -> Cases:
    yield from bounds[bounds.bound == "theorem1"].violations


@claim(
    "Theorem 1",
    "The theorem's side condition is met in practice.",
    "share of runs that meet it, for each data set and search",
    "at least",
)
def side_condition_holds(references: DataFrame) -> Cases:
    yield from references.groupby(["dataset", "search"]).side_condition.mean()


@claim(
    "Theorem 1",
    "The bound is close enough to the error to explain it.",
    "median bound over error, for each data set",
    "at most",
)
def theorem1_is_informative(bounds: DataFrame) -> Cases:
    yield from bounds[bounds.bound == "theorem1"].median_ratio


@claim(
    "Section 5",
    "Sharper bounds that hold can be derived.",
    "test points above the bound, for each replacement and data set",
    "at most",
)
def replacements_hold(bounds: DataFrame) -> Cases:
    yield from bounds[bounds.bound != "theorem1"].violations


@claim(
    "Lemmas 1 and 2",
    "Measured eigenvector overlaps respect both lemmas.",
    "largest excess over either lemma, for each data set",
    "at most",
)
def lemmas_hold(lemmas: DataFrame) -> Cases:
    excess = np.maximum(lemmas.lemma1 - lemmas.overlap, lemmas.leak - lemmas.lemma2)
    yield from lemmas.assign(excess=excess).groupby("dataset").excess.max()


@claim(
    "Section 2.4",
    "Leading eigenvectors are estimated better than trailing ones.",
    "Spearman(rank, overlap), for each data set and sample size",
    "at most",
)
def leading_eigenvectors_are_stable(lemmas: DataFrame) -> Cases:
    return (spearman(c["rank"], c.overlap) for c in curves(lemmas, "dataset", "train"))


@claim(
    "Section 5",
    "The ratio of test to training error depends strongly on the target.",
    "its largest over its smallest value across targets, for each data set",
    "at least",
)
def ratio_depends_on_target(rival_scores: DataFrame) -> Cases:
    training = rival_scores[rival_scores.estimator == "training"]
    yield from ratio(training.highest_ratio, training.lowest_ratio)


def _worst_factors(rival_scores: DataFrame, estimator: str) -> np.ndarray:
    scores = rival_scores[rival_scores.estimator == estimator]
    return np.asarray(np.maximum(scores.highest_ratio, ratio(1, scores.lowest_ratio)))


@claim(
    "Section 5",
    "KARE and eigenlearning, whose ratios ignore the target, misjudge the test error.",
    "worst factor between estimate and test error, for each of them and each data set",
    "at least",
)
def kare_fails(rival_scores: DataFrame) -> Cases:
    for estimator in ("gcv", "eigenlearning"):
        yield from _worst_factors(rival_scores, estimator)


@claim(
    "Remark 5",
    "Leave-one-out estimates the test error better than KARE.",
    "its worst factor over KARE's, for each data set",
    "at most",
)
def leave_one_out_beats_kare(rival_scores: DataFrame) -> Cases:
    yield from ratio(*(_worst_factors(rival_scores, name) for name in ("leave_one_out", "gcv")))
