import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.datasets import make_friedman1

from eigenalign.core.likelihood import penalised_loss
from eigenalign.core.sample import Sample
from eigenalign.study.options import Options
from eigenalign.study.selection import select


def bordered_leave_one_out(matrix, y, ridge):
    """The mean squared error with an intercept, from the inverse of the bordered system."""
    size = len(y)
    system = np.block([[matrix + ridge * np.eye(size), np.ones((size, 1))], [np.ones(size), 0]])
    inverse = np.linalg.inv(system)[:size, :size]
    return np.mean((inverse @ y / np.diag(inverse)) ** 2)


@pytest.mark.parametrize("size", [1000, 1001])
def test_the_last_round_scores_all_rows_exactly_and_lands_near_the_best(size):
    x, y = make_friedman1(size, 5, noise=1, random_state=0)
    winner = select(Sample.of(x, y), Options(["rbf", "exponential"], scaling="standard")).winner
    error = bordered_leave_one_out(winner.kernel(x), y, winner.ridge)
    assert (winner.rows, winner.kernel.family) == (size, "rbf")
    assert winner.score == pytest.approx(error / y.var(), rel=1e-5)
    gamma = winner.kernel.parameters["gamma"]
    others = [
        bordered_leave_one_out(
            winner.kernel.replace(gamma=gamma * wider)(x), y, winner.ridge * more
        )
        for wider in (0.25, 4)
        for more in (0.01, 1, 100)
    ]
    assert error < 1.02 * min(others)


def test_the_last_round_keeps_to_given_ridges():
    x, y = make_friedman1(1001, 5, noise=1, random_state=0)
    assert (
        select(Sample.of(x, y), Options("rbf", ridges=[0.5, 7], scaling="none")).winner.ridge == 0.5
    )


@pytest.mark.parametrize("smooth", [False, True])
def test_the_likelihoods_gradient_matches_finite_differences(smooth):
    x, y, weights, _ = oracles.problem(0)
    roots, point = np.sqrt(weights)[:, None], np.array([-0.5, 0.2, -1, -2])
    given = (x, roots * (y - y.mean(axis=0)), roots, smooth)
    slopes = approx_fprime(point, lambda at: penalised_loss(at, *given)[0], 1e-7)
    assert_allclose(penalised_loss(point, *given)[1], slopes, atol=1e-5)
