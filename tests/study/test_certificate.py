import numpy as np
import pytest
from scipy.special import expit

import eigenalign as ea
from eigenalign.study import certificate


def shares(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, 3))
    return x, expit(2 * x[:, 0] + x[:, 1] ** 2 - 1 + 0.5 * rng.standard_normal(rows))


def summary_of(x, y, kernel="rbf", bounds=None, **given):
    model = (ea.KernelRidgeClassifierCV if y.dtype == bool else ea.KernelRidgeCV)(kernel)
    return model.fit(x, y, **given).diagnose(bounds=bounds).summary


def certified(summary):
    return [one for one in summary["verdict"] if "95% confidence the error is below" in one]


@pytest.mark.parametrize("classes", [False, True])
def test_the_limit_holds_for_the_model_that_it_is_about(classes, monkeypatch):
    """That model is also asked about 3000 fresh rows."""
    new, truth = shares(3000, seed=99)
    predict, real = certificate._predictions, []

    def spying(training, features, *rest):
        found = predict(training, new, *rest)[:, 0]
        real.append(
            np.mean((found > 0) != (truth > 0.5) if classes else (found.clip(0, 1) - truth) ** 2)
        )
        return predict(training, features, *rest)

    monkeypatch.setattr(certificate, "_predictions", spying)
    draws = [shares(100, seed) for seed in range(20)]
    limits = [summary_of(x, y > 0.5 if classes else y)["certificate"]["limit"] for x, y in draws]
    assert np.sum(np.array(real) > limits) <= 1
    assert np.median(limits) < 0.45


def test_pure_noise_is_never_certified_as_signal():
    x, _ = shares(300)
    noise, signal = (summary_of(x, y, "auto") for y in (np.arange(300) % 2 == 0, x[:, 0] > 0))
    assert signal["certificate"]["limit"] < 0.2 < 0.5 < noise["certificate"]["limit"]
    assert "no more than one answer" in certified(noise)[0]
    assert "no more than one answer" not in certified(signal)[0]


def test_the_certified_model_takes_the_studys_route():
    x = np.random.default_rng(0).uniform(-2, 2, (400, 2))
    model = ea.KernelRidgeClassifierCV("rbf", route="low-rank", landmarks=10)
    summary = model.fit(x, np.sin(3 * x[:, 0]) * np.sin(2 * x[:, 1]) > 0).diagnose().summary
    assert summary["certificate"]["limit"] > 1 - summary["accuracy"] > 0.3


def test_one_large_group_is_said_to_count_once_wherever_it_falls():
    x, y = shares(250)
    summary = summary_of(x, y > 0.5, groups=np.minimum(np.arange(250), 100))
    assert "if each group counts once" in certified(summary)[0]


@pytest.mark.parametrize("kernel", ["rbf", "auto"])
def test_no_held_row_reaches_the_model(kernel, monkeypatch):
    seen, predict = [], certificate._predictions

    def spying(training, features, search, choice, held):
        seen.append((training.ids, held, choice.rehearsals))
        return predict(training, features, search, choice, held)

    monkeypatch.setattr(certificate, "_predictions", spying)
    x, y = shares(120)
    found = summary_of(x, y, kernel, groups=np.arange(120) // 3)["certificate"]
    ((fitted, held, rehearsals),) = seen
    assert set(fitted // 3).isdisjoint(np.flatnonzero(held) // 3)
    assert (found["fitted_rows"], found["held_rows"], found["held_units"]) == (96, 24, 8)
    losses, entrants = np.full(8, found["observed"]), 3 if rehearsals else 1
    assert found["limit"] == pytest.approx(ea.certified_error(losses, 1, 1 - 0.05 / entrants))


@pytest.mark.parametrize(
    ("values", "limits"),
    [
        (np.linspace(0.1, 0.9, 50), (0, 1)),
        (np.linspace(-0.9, 0.8, 50), (-1, 1)),
        (np.linspace(5, 95, 50), (0, 100)),
        (np.arange(50) % 5 + 1.0, (1, 5)),
        (np.arange(44) % 11.0, (0, 10)),
        (np.arange(48) % 12.0, None),
        (np.linspace(0.4, 0.6, 50), None),
        (np.linspace(-3, 3, 50), None),
    ],
)
def test_limits_are_guessed_only_for_usual_scales(values, limits):
    assert certificate.apparent_limits(values) == limits


def test_the_verdict_states_the_limits_and_they_can_be_given():
    x, y = shares(100)
    assert "between 0 and 1" in certified(summary_of(x, y))[0]
    assert not certified(summary_of(x, 7 * y - 3))
    assert "between -3 and 4" in certified(summary_of(x, 7 * y - 3, bounds=(-3, 4)))[0]
    outside = summary_of(x, y, bounds=(0.5, 1))
    assert not certified(outside)
    assert "values outside them" in outside["notices"][-1]["message"]
    assert "without any" in summary_of(x, y > 0.5, bounds=(5, 6))["notices"][-1]["message"]
    with pytest.raises(ea.InputError, match="bounds must be two numbers"):
        summary_of(x, y, bounds=(1, 0))


@pytest.mark.parametrize(
    ("rows", "given", "has_one"),
    [
        (25, {}, True),
        (24, {}, False),
        (60, {"time": np.arange(60)}, False),
        (60, {"sample_weight": 1 + np.arange(60) % 2}, False),
    ],
)
def test_it_needs_enough_rows_that_are_alike(rows, given, has_one):
    assert bool(certified(summary_of(*shares(rows), bounds=(0, 1), **given))) == has_one


@pytest.mark.parametrize(("most", "fitted"), [(80, 80), (79, 79)])
def test_a_large_table_is_certified_on_some_of_its_rows(most, fitted, monkeypatch):
    monkeypatch.setattr(certificate, "_TRAINING_ROWS", most)
    monkeypatch.setattr(certificate, "_TEST_ROWS", most // 4)
    found = summary_of(*shares(100))["certificate"]
    assert (found["fitted_rows"], found["held_rows"]) == (fitted, fitted // 4)
