"""The smallest cases in which a statement of the paper fails. docs/errata.md explains them."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.perturbation import Fit, Perturbation
from eigenalign.core.reference import pool_fit
from eigenalign.core.ridge import fit_path
from eigenalign.core.spectrum import decompose

_SMALL = 1e-6


def missing_test_row() -> tuple[Perturbation, float]:
    """Two samples share K and y but not the test row, so eq. 10 is 0."""
    points = np.array([[1.0, 1, 0], [1, -1, 0], [0, 0, 1]])
    return _against_optimal(points, [0.5, 0.1, 0.4], points @ [1, 0, 1], sample=[1, 2], test=0)


def missing_labels() -> tuple[Perturbation, float]:
    """Two samples share K and the test row but not the label."""
    points = np.array([[1.0, 1], [1, -1], [1, 0]])
    return _against_optimal(points, [0.8, 0.1, 0.1], points @ [1, 0.5], sample=[1], test=2)


def dropped_gaps() -> tuple[Perturbation, float]:
    """The target lies on one mode and leaks into the others, which eq. 10 leaves out."""
    matrix = np.diag([100, 0.2, 0.15])
    coupling = 0.1 * np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    fits = [Fit(k, [1, 0, 0], [[0, 0.1, 0.1]], ridge=0.01) for k in (matrix + coupling, matrix)]
    return Perturbation(*fits), float(fits[1].predictions[0])


def zero_reference() -> tuple[Perturbation, float]:
    """The best sample's label is 0, so eq. 10 is 0 for every Theta and C_j."""
    points = np.array([[0.0, 1], [1, 1]])
    return _against_optimal(points, [0.95, 0.05], points[:, 0], sample=[1], test=0)


def full_rank_error(ridge: float) -> float:
    """The training error for K = 1e-6 I and labels of 1."""
    fit = fit_path(decompose(_SMALL * np.eye(2)), np.ones(2), ridge)
    return float(fit.reconstruction_error().item())


def counterexamples() -> pd.DataFrame:
    """Each case's squared error beside what the paper allows it to be, and a bound that holds."""
    rows = []
    for example in (missing_test_row, missing_labels, dropped_gaps, zero_reference):
        pair, truth = example()
        term3 = abs(pair.reference.predictions[0] - truth)
        error = (pair.actual.predictions[0] - truth) ** 2
        stated, valid = ((bound[0] + term3) ** 2 for bound in (pair.theorem1(), pair.repaired()))
        rows.append((example.__name__, "Theorem 1", error, stated, valid))

    ridge = 0.1
    error, valid = full_rank_error(ridge), (ridge / (_SMALL + ridge)) ** 2
    rows.append(("small_eigenvalues", "Corollary 1 at a fixed ridge", error, 0.0, valid))
    return pd.DataFrame(rows, columns=["example", "statement", "error", "stated", "valid"])


def _against_optimal(
    points: Array, odds: list[float], target: Array, sample: list[int], test: int
) -> tuple[Perturbation, float]:
    """`sample` against the best sample of its size, for the linear kernel at z = 1."""
    matrix = points @ points.T

    def risk(rows: tuple[int, ...]) -> float:
        return float(odds @ (pool_fit(matrix, target, list(rows), 1).predictions - target) ** 2)

    def fit(rows: list[int]) -> Fit:
        return Fit(matrix[np.ix_(rows, rows)], target[rows], matrix[np.ix_([test], rows)], 1)

    optimal = min(combinations_with_replacement(range(len(points)), len(sample)), key=risk)
    return Perturbation(fit(sample), fit(list(optimal))), float(target[test])
