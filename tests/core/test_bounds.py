import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import eigenalign as ea
from eigenalign.core.reference import pool_error
from eigenalign.paper import counterexamples

KERNELS = [
    *(ea.Kernel("rbf", gamma=0.5), ea.Kernel("laplace", gamma=1), ea.Kernel("linear")),
    *(ea.Kernel("polynomial", degree=2), ea.Kernel("ntk"), ea.Kernel("delta")),
]
cases = given(
    st.sampled_from(KERNELS), st.integers(0, 9999), st.floats(-6, 3), st.sampled_from([0, 0.3])
)


def pool(kernel, seed):
    """Points on a grid, so that rows repeat and eigenvalues tie, and a target of known norm."""
    rng = np.random.default_rng(seed)
    matrix, duals = kernel(rng.integers(-2, 3, (40, 2))), rng.standard_normal(40)
    return rng, matrix, matrix @ duals, np.sqrt(duals @ matrix @ duals)


@settings(max_examples=200)
@cases
def test_the_perturbation_bounds_hold(kernel, seed, decades, noise):
    rng, matrix, target, _ = pool(kernel, seed)
    noisy = target + noise * rng.standard_normal(40)
    pair = ea.compare_samples(matrix, noisy, *rng.integers(40, size=(2, 8)), 10**decades)
    change = pair.actual.predictions - pair.reference.predictions
    rounding = 1e-6 * np.abs(noisy).max()
    for bound in (pair.repaired(), pair.per_mode(), pair.residual()):
        assert (np.abs(change) <= bound + rounding).all()
    assert_allclose(sum(pair.terms()).sum(axis=1), change, atol=rounding)
    assert not np.isnan(pair.theorem1()).any()


@settings(max_examples=200)
@cases
def test_the_norm_bounds_hold(kernel, seed, decades, noise):
    rng, matrix, target, norm = pool(kernel, seed)
    rows, errors, ridge = rng.integers(40, size=12), noise * rng.standard_normal(12), 10**decades
    own, labels, size = matrix[np.ix_(rows, rows)], target[rows] + errors, np.linalg.norm(errors)
    predictions = matrix[:, rows] @ oracles.solve(own, labels[:, None], ridge)[0][:, 0]
    known = (ea.decompose(own), labels, matrix[:, rows], np.diag(matrix))
    plain = ea.rkhs_bound(*known, ridge, norm, size)
    tighter = ea.recentred_bound(*known, predictions, norm, size, ridge)
    rounding = 1e-6 * np.abs(target).max()
    assert (np.abs(predictions - target) <= tighter + rounding).all()
    assert (tighter <= plain + rounding).all()


def test_the_rkhs_bound_is_attained():
    """f = k(., x) is invisible to a sample that is orthogonal to x."""
    bound = ea.rkhs_bound(ea.decompose(np.eye(2)), np.zeros(2), np.zeros((1, 2)), np.ones(1), 1, 1)
    assert bound == pytest.approx(1)


def test_the_counterexamples_break_the_theorem_and_not_its_repair():
    table = counterexamples.counterexamples()
    assert_allclose(table.error[[0, 1, 3]], [1, 25 / 36, 1 / 9])
    assert_allclose(table.stated[[0, 1, 3]], [1 / 9, 1 / 4, 0])
    assert_allclose(np.sqrt([table.error[2], table.stated[2]]), [0.00110229, 0.00089563], rtol=1e-4)
    assert (table.stated < table.error).all()
    assert (table.error <= table.valid + 1e-12).all()
    assert counterexamples.dropped_gaps()[0].side_conditions.all()


def test_lemma_1_needs_min_for_max():
    matrices = ([[3, 0.1], [0.1, 1]], [[3, 0], [0, 1]])
    pair = ea.Perturbation(*(ea.Fit(matrix, [1, 0], [[1, 0]], 1) for matrix in matrices))
    assert_allclose([pair.overlaps[0, 0], pair.thetas[0]], [0.998759, 0.998755], atol=1e-6)


def test_degenerate_input_gives_a_limit_or_an_error():
    tied, other = (ea.Fit(scale * np.eye(2), [1, 2], [[1, 0]], 1) for scale in (1, 2))
    assert ea.Perturbation(tied, tied).theorem1() == 0
    assert ea.Perturbation(other, tied).theorem1() == np.inf
    with pytest.raises(ea.InputError, match="singular at ridge 0"):
        ea.Fit(np.ones((2, 2)), [1, 2], [[1, 1]], 0)
    with pytest.raises(ea.InputError, match="Raise the norm"):
        ea.rkhs_bound(tied.spectrum, np.ones(2), np.ones((1, 2)), np.ones(1), 0.1, norm=0.1)


def test_the_greedy_search_takes_the_best_row_each_time_and_swaps_never_hurt():
    x, y, _, _ = oracles.problem(0)
    matrix, target, chosen = KERNELS[0](x), y[:, 0], []
    for _ in range(4):
        rest = [row for row in range(30) if row not in chosen]
        chosen.append(min(rest, key=lambda row: pool_error(matrix, target, [*chosen, row], 0.1)))
    plain, swapped = (
        ea.greedy_reference(matrix, target, 4, 0.1, swaps, np.random.default_rng(0))
        for swaps in (0, 20)
    )
    assert plain.tolist() == chosen
    assert pool_error(matrix, target, swapped, 0.1) <= pool_error(matrix, target, plain, 0.1)


def test_the_greedy_search_takes_single_precision():
    x = np.random.default_rng(0).standard_normal((40, 2))
    single = [ea.Kernel("rbf", gamma=0.5)(x).astype("float32"), x[:, 0].astype("float32")]
    found = [
        ea.greedy_reference(*arrays, 8, 0.1, 0, np.random.default_rng(0)).tolist()
        for arrays in (single, [one.astype(float) for one in single])
    ]
    assert found[0] == found[1]


def test_a_shuffled_sample_is_paired_with_itself():
    x, y, _, _ = oracles.problem(1)
    rows = np.arange(10)
    assert ea.compare_samples(KERNELS[0](x), y[:, 0], rows, rows[::-1], 0.1).norm == 0
