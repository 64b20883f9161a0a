"""The low-rank route, and the model that either route gives."""

from dataclasses import replace

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

import eigenalign as ea
from eigenalign.core.arrays import to_numpy
from eigenalign.core.model import Jackknife, Model
from eigenalign.core.routes import Route
from eigenalign.core.sample import Sample

KERNEL = ea.Kernel("matern", gamma=0.5)


def approximation(route, sample, inputs):
    """The kernel that the route stands for, between `inputs` and the sample."""
    if route.landmarks is None:
        return KERNEL(inputs, sample.features)
    marks = sample.features[route.landmarks]
    return KERNEL(inputs, marks) @ np.linalg.solve(KERNEL(marks), KERNEL(marks, sample.features))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("grouping", ["none", "small", "larger than the rank"])
def test_low_rank_is_exact_for_its_own_kernel(intercept, grouping, device):
    x, y, weights, groups = oracles.problem(0, size=60)
    groups = {"none": None, "small": groups, "larger than the rank": groups % 3}[grouping]
    sample = Sample.of(x, y, weights, groups)
    route = Route(KERNEL, intercept, device=device).with_landmarks(sample, 12, seed=0)
    path = ea.fit_path(route.modes(sample), y, 0.05)
    matrix = approximation(route, sample, x)
    expected = oracles.held_out(matrix, y, 0.05, sample.groups, weights, intercept)
    split = ea.split_error(path, sample.groups)
    assert len(route.landmarks) == 12
    assert_allclose(to_numpy(split.residuals), expected, atol=1e-8)
    dense = ea.decompose(matrix, weights, intercept=intercept)
    assert_allclose(to_numpy(path.modes.eigenvalues), dense.eigenvalues[:12], rtol=1e-7)
    shares = ea.split_error(ea.fit_path(dense, y, 0.05), sample.groups).shares
    assert_allclose(to_numpy(split.shares), shares[:12], atol=1e-8)
    assert_allclose(to_numpy(split.remainder), shares[12:].sum(axis=0), atol=1e-8)


@pytest.mark.parametrize("landmarks", [None, 15])
@pytest.mark.parametrize("intercept", [False, True])
def test_intervals_match_the_jackknife_plus_by_refits(landmarks, intercept, device):
    x, y, weights, groups = oracles.problem(1, size=39)
    sample, new = Sample.of(x, y, weights, groups), x[:5] + 0.3
    route = Route(KERNEL, intercept, device=device)
    route = route.with_landmarks(sample, landmarks, seed=0) if landmarks else route
    path = ea.fit_path(route.modes(sample), y, 0.1)
    model = Model.of(path, route, sample, Jackknife.of(path, sample, seed=0))

    matrix, across = approximation(route, sample, x), approximation(route, sample, new)
    everything = oracles.refit(matrix, y, 0.1, groups >= 0, across, weights, intercept)
    assert_allclose(model.predict(new), everything, atol=1e-8)
    margins = np.abs(oracles.held_out(matrix, y, 0.1, groups, weights, intercept))[:, None]
    without = [
        oracles.refit(matrix, y, 0.1, groups != g, across, weights, intercept) for g in groups
    ]
    expected = np.sort(without - margins, axis=0)[3], np.sort(without + margins, axis=0)[35]
    assert_allclose(model.intervals(new), expected, atol=1e-8)


def test_landmarks_find_a_small_far_cluster_that_a_uniform_draw_misses():
    rng = np.random.default_rng(0)
    x = np.vstack([0.1 * rng.standard_normal((2000, 2)), 50 + rng.standard_normal((3, 2))])
    sample = Sample.of(x, x)
    route = Route(ea.Kernel("rbf", gamma=1)).with_landmarks(sample, 30, seed=0)
    uniform = replace(route, landmarks=rng.permutation(2003)[:10])
    assert route.modes(sample).eigenvalues.sum() == pytest.approx(2003, abs=0.01)
    assert uniform.modes(sample).eigenvalues.sum() < 2000


def test_badly_conditioned_landmarks_lose_no_digits():
    x = np.random.default_rng(0).uniform(-3, 3, (300, 1))
    sample, dense = Sample.of(x, np.sin(x)), Route(ea.Kernel("rbf", gamma=0.5), intercept=True)
    routes = dense, dense.with_landmarks(sample, 100, seed=0)
    exact, sketched = (ea.fit_path(r.modes(sample), np.sin(x), 1e-4).fitted() for r in routes)
    assert_allclose(sketched, exact, atol=1e-6)


def test_landmarks_stop_at_the_rank():
    x, y, _, _ = oracles.problem(2)
    assert len(Route(ea.Kernel("linear")).with_landmarks(Sample.of(x, y), 20, 0).landmarks) == 3
