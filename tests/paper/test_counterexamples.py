import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import eigenalign as ea
from eigenalign.paper.experiments import counterexamples as module

TABLE = module.counterexamples().set_index(["example", "reading"])
MENDED = {"mended_theta_training_labels", "mended_theta_optimal_labels"}
BROKEN = {
    "zero_labels": {"literal", *MENDED},
    "missing_test_row": MENDED,
    "missing_labels": MENDED,
    "dropped_gaps": MENDED,
    "zero_reference": {"printed_theta_optimal_labels", "mended_theta_optimal_labels"},
}


@pytest.mark.parametrize("example", BROKEN)
def test_each_case_breaks_these_readings_and_no_others(example):
    rows = TABLE.loc[example]
    assert set(rows.index) == set(module.READINGS)
    assert set(rows.index[rows.broken]) == BROKEN[example]
    assert set(rows.index[rows.broken_in_expectation]) == BROKEN[example]
    assert (rows.error <= rows.valid + 1e-12).all()


def test_the_figures_of_the_errata():
    literal = TABLE.loc["zero_labels", "literal"]
    figures = literal[["error", "stated", "expected_error", "expected_stated"]]
    assert_allclose(figures.astype(float), [1, 1 / 4, 1 / 2, 1 / 8])
    mended = TABLE.xs("mended_theta_optimal_labels", level="reading")
    assert_allclose(mended.error, [1, 1, 25 / 36, 0.00110229**2, 1 / 9], rtol=1e-4)
    assert_allclose(mended.stated, [1 / 4, 1 / 9, 1 / 4, 0.00089563**2, 0], rtol=1e-4, atol=1e-20)


@pytest.mark.parametrize("build", module.EXAMPLES)
def test_each_case_meets_the_side_condition(build):
    assert build().pair.side_conditions.all()


@given(st.integers(0, 9999), st.floats(-3, 2))
def test_with_shared_labels_and_printed_theta_a_large_constant_makes_it_true(seed, decades):
    rng, kernel, ridge = np.random.default_rng(seed), ea.Kernel("rbf", gamma=1), 10**decades
    labels, new = rng.standard_normal(4), rng.standard_normal((6, 2))
    fits = [ea.Fit(kernel(x), labels, kernel(new, x), ridge) for x in rng.normal(size=(2, 4, 2))]
    pair = ea.Perturbation(*fits)
    without_constant = pair.theorem1(printed_theta=True) / pair.multipliers
    assert (without_constant >= np.linalg.norm(labels)).all()
    constant = 2 * np.sqrt(4) / ridge  # since no value of the kernel exceeds 1
    assert (abs(fits[0].predictions - fits[1].predictions) <= constant * without_constant).all()


def test_corollary_1_needs_its_small_ridge():
    path = ea.fit_path(ea.decompose(1e-6 * np.eye(2)), np.ones(2), [0.1, 1e-12])
    assert_allclose(path.reconstruction_error()[:, 0], [0.99998, 0], atol=1e-5)
