import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

import eigenalign as ea
from eigenalign.report.study import study_page


def problem(count, rows=80):
    """Targets that run from clean to pure noise."""
    rng = np.random.default_rng(0)
    x, shares = rng.standard_normal((rows, 8)), np.linspace(1, 0, count) ** 3
    signal = x @ rng.standard_normal((8, count)) / 8**0.5
    return x, signal * shares**0.5 + rng.standard_normal(signal.shape) * (1.001 - shares) ** 0.5


@pytest.mark.parametrize("count", [5, 100, 101])
def test_each_target_is_fitted_at_its_own_best_ridge(count, device, tmp_path):
    x, y = problem(count)
    model = ea.KernelRidgeCV("linear", device=device).fit(x, y)
    matrix, ridges = model.kernel_(x), model.alpha_per_target_
    assert ridges[-1] > 100 * ridges[0]
    assert isinstance(model.alpha_, float)
    for place in (0, count // 2, count - 1):
        own, ridge = y[:, [place]], ridges[place]
        refit = oracles.refit(matrix, own, ridge, x[:, 0] < 9, matrix, intercept=True)
        assert_allclose(model.predict(x)[:, [place]], refit, atol=1e-6)
        error = np.mean(oracles.held_out(matrix, own, ridge, intercept=True) ** 2)
        assert error == pytest.approx(model.mse_path_[:, place].min(), rel=1e-4)
    if device == "cpu":
        model.save(tmp_path / "m.npz")
        lower, upper = ea.load(tmp_path / "m.npz").predict_interval(x)
        assert 0.87 < np.mean((lower <= y) & (y <= upper)) < 0.97
        findings = model.diagnose()
        assert findings.summary["audited"] == (count <= 100)
        assert findings.tables["targets"].r2.iloc[[0, -1]].tolist() == pytest.approx(
            [1, 0], abs=0.1
        )
        assert findings.tables["error_split"].error.sum() == pytest.approx(model.mse_)
        assert ("The targets&#39; R²" in study_page("t", findings)) == (count > 20)


def test_targets_that_are_alike_share_a_ridge():
    x, y = problem(2)
    model = ea.KernelRidgeCV("rbf").fit(x, np.c_[y[:, 0], 1000 * y[:, 0]])
    assert model.alpha_per_target_.tolist() == [model.alpha_] * 2


def test_a_clean_target_does_not_suffer_from_noisy_ones():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-2, 2, (150, 2)), rng.standard_normal((150, 10))
    y[:, 0] = np.sin(2 * x[:, 0]) * x[:, 1] + 0.05 * y[:, 0]
    alone, together = (ea.KernelRidgeCV("rbf").fit(x, one).diagnose() for one in (y[:, 0], y))
    assert together.tables["targets"].mse[0] < 1.5 * alone.summary["mse"]
    assert together.summary["signal"]


def test_a_kernel_is_learned_for_the_best_hundred_targets():
    x, y = problem(150, rows=60)
    findings = ea.KernelRidgeCV().fit(x, y[:, ::-1]).diagnose()
    assert findings.summary["contest"]
    assert findings.tables["targets"].r2.iloc[-1] > 0.8
