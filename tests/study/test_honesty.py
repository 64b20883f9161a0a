"""A quick part of `make bench WORK=honesty`, and the wording of its notices."""

import numpy as np
import pandas as pd
import pytest
from situations import ALARMS, SITUATIONS, outcome
from sklearn import metrics

import eigenalign as ea
from eigenalign.report.study import study_page

KEPT_PROMISES = ["smooth", "groups", "replicates", "rounded copies", "jittered copies"]


def summary_of(name):
    draw = SITUATIONS[name].draw(np.random.default_rng(0))
    return ea.KernelRidgeCV("rbf").fit(draw.x, draw.y, **draw.given).diagnose().summary


@pytest.mark.parametrize("name", SITUATIONS)
def test_the_right_notice_fires_and_no_other(name):
    draws = pd.DataFrame([outcome(name, seed, "rbf") for seed in range(3)])
    assert (draws["false alarms"] != "").sum() <= 1
    assert not SITUATIONS[name].alarm or draws.fired.sum() >= 2
    if name in KEPT_PROMISES:
        assert 1 / 1.5 < draws.promised.median() < 1.5
        assert 0.83 < draws.coverage.mean() < 0.96


@pytest.mark.parametrize("name", ["10 rows", "25 rows"])
def test_the_stated_range_holds_on_few_rows(name):
    assert sum(outcome(name, seed, "rbf")["in range"] for seed in range(20)) >= 18


@pytest.mark.parametrize(
    ("name", "words"),
    [("one outlier", "row 0, where 'y' is 9999"), ("a sentinel", "-999 of 'y' dominates")],
)
def test_wild_values_are_named_with_the_error_without_them(name, words):
    message = summary_of(name)["notices"][0]["message"]
    assert words in message
    assert 0.15 < float(message.split()[-1].rstrip(".")) < 0.5


def test_one_heavy_row_widens_the_margin():
    summary = summary_of("one heavy row")
    assert summary["standard_error"] > 0.16
    assert summary["notices"][0]["message"].startswith("Row 0 of 160 has over 99% of the weight")


@pytest.mark.parametrize("count", [2, 3])
def test_the_scores_of_classes_are_scikit_learns(count):
    rng = np.random.default_rng(0)
    x, weights = rng.standard_normal((200, 3)), rng.uniform(0.5, 2, 200)
    y = np.argmax(2 * x[:, :count] + rng.standard_normal((200, count)), axis=1)
    model = ea.KernelRidgeClassifierCV("rbf").fit(x, y, weights)
    findings = model.diagnose()
    scores = findings.tables["predictions"].predicted.to_numpy().reshape(200, -1)
    chances, summary = model._model.calibration(scores), findings.summary
    given = {"sample_weight": weights}
    ranked = chances if count > 2 else chances[:, 1]
    assert summary["log_loss"] == pytest.approx(metrics.log_loss(y, chances, **given))
    assert summary["auc"] == pytest.approx(
        metrics.roc_auc_score(y, ranked, multi_class="ovr", **given)
    )
    recalls = metrics.recall_score(y, chances.argmax(axis=1), average=None, **given)
    assert [*summary["recall"].values()] == pytest.approx(recalls)
    counts = metrics.confusion_matrix(y, chances.argmax(axis=1))
    assert findings.tables["confusion"].rows.tolist() == counts.ravel().tolist()
    assert metrics.get_scorer("neg_log_loss")(model, x, y) > -summary["majority"]["log_loss"]
    assert "ROC and calibration curves" in study_page("t", findings)


def test_a_class_that_is_never_found_is_named():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((600, 2))
    y = np.where(rng.random(600) < 0.15 * (x[:, 0] > 0.5), "ill", "well")
    summary = ea.KernelRidgeClassifierCV("rbf").fit(x, y).diagnose().summary
    assert summary["accuracy"] == pytest.approx(summary["majority"]["accuracy"], abs=0.005)
    assert summary["auc"] > 0.75
    assert summary["signal"]
    assert "never rightly 'ill'" in " ".join(summary["verdict"])


@pytest.mark.parametrize("levels", [False, True])
def test_a_target_without_noise_raises_no_alarm_and_is_covered(levels):
    x = np.random.default_rng(0).standard_normal((300, 3))
    y = np.sin(x[:, 0]) + x[:, 1] / 2
    y = 1.0 * (y > 1.1) if levels else y
    model = ea.KernelRidgeCV("rbf").fit(x[:100], y[:100])
    summary, (lower, upper) = model.diagnose().summary, model.predict_interval(x[100:])
    assert ALARMS.isdisjoint(notice["code"] for notice in summary["notices"])
    assert summary["mse"] >= summary["leave_one_out_mse"]
    assert np.mean((lower <= y[100:]) & (y[100:] <= upper)) > 0.75
