"""Figures 1, 3, 5, 6 and 7: errors by training set, ridge and rank of the target."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from eigenalign.paper.stored_pool import StoredPool


def _sweep(
    cases: list[StoredPool], extra: Callable[[dict[str, Any]], dict[str, Any]]
) -> pd.DataFrame:
    described = ("rank", "eigenvalue", "gap", "rounding_noise", "target_power")
    return pd.concat(
        case.table(
            family=case.settings["family"],
            repeat=np.arange(len(case.fit["test_error"]))[:, None, None],
            ridge=case.fit["ridge"][:, None],
            **{name: case.fit[name] for name in described if name in case.fit},
            train_error=case.fit["train_error"],
            test_error=case.fit["test_error"],
            **extra(case.fit),
        )
        for case in cases
    )


def figure1(cases: list[StoredPool]) -> pd.DataFrame:
    """The paper predicts the whole pool here, training rows included."""

    def pool_error(fit: dict[str, Any]) -> dict[str, Any]:
        share = len(fit["first_training_set"]) / len(fit["first_targets"])
        return {"pool_error": share * fit["train_error"] + (1 - share) * fit["test_error"]}

    return _sweep(cases, pool_error)


figure3 = figure1


def figure5(cases: list[StoredPool]) -> pd.DataFrame:
    return _sweep(cases, lambda fit: {})


def figure6(cases: list[StoredPool]) -> pd.DataFrame:
    """The paper sums absolute errors here."""
    return _sweep(cases, lambda fit: {"test_absolute_sum": fit["test_absolute_sum"]})


def figure7(cases: list[StoredPool]) -> pd.DataFrame:
    """The closed form is the pool's leave-one-out error, which needs no resampling."""
    return _sweep(cases, lambda fit: {"closed_form": fit["leave_one_out"]})
