"""Test error beside tuned peers on real tables, and whether a study's own figures are honest."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from datasets import TABLES, table
from measure import publish
from neo_ls_svm import NeoLSSVM
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from eigenalign import KernelRidgeCV
from eigenalign.core.grouping import shuffled

SPLITS, TRAINING_ROWS, TEST_ROWS = 10, 700, 3000
KERNEL_PEERS = ["KernelRidge", "GaussianProcess", "neo-ls-svm"]


def peers(width: int, folds: list[Any]) -> dict[str, Any]:
    grid = {
        "kernel": ["rbf", "laplacian"],
        "gamma": np.logspace(-2, 0.5, 6) / width,
        "alpha": np.logspace(-5, 1, 7),
    }
    covariance = ConstantKernel() * RBF(np.full(width, 3.0)) + WhiteKernel(0.1)
    return {
        "KernelRidge": GridSearchCV(
            KernelRidge(), grid, cv=folds, scoring="neg_mean_squared_error"
        ),
        "GaussianProcess": GaussianProcessRegressor(covariance),
        "neo-ls-svm": NeoLSSVM(estimator_type="regressor"),
        "gradient boosting": HistGradientBoostingRegressor(),
    }


def split(job: tuple[int, str]) -> dict[str, Any]:
    seed, name = job
    sample = table(name, TABLES[name])
    sample = sample[shuffled(sample.validation.units, np.random.default_rng(seed))]
    train = sample[: min(TRAINING_ROWS, 3 * len(sample) // 4)]
    test = sample[~np.isin(sample.validation.units, train.validation.units)][:TEST_ROWS]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        ours = KernelRidgeCV().fit(train.features, train.targets)
        lower, upper = ours.predict_interval(test.features)
        found = {
            "table": name,
            "eigenalign": np.mean((ours.predict(test.features) - test.targets) ** 2),
            "reported": ours.diagnose().summary["mse"],
            "leave-one-out": ours.mse_,
            "coverage": np.mean((lower <= test.targets) & (test.targets <= upper)),
        }
        scaler = StandardScaler().fit(train.features)
        inputs, new = scaler.transform(train.features), scaler.transform(test.features)
        folds = list(GroupKFold(5).split(inputs, groups=train.validation.units))
        for peer, model in peers(inputs.shape[1], folds).items():
            scaled = TransformedTargetRegressor(model, transformer=StandardScaler())
            predictions = [scaled.fit(inputs, y).predict(new) for y in train.targets.T]
            found[peer] = np.mean((np.transpose(predictions) - test.targets) ** 2)
    return found


def main() -> None:
    with ProcessPoolExecutor(2) as pool:
        splits = pd.DataFrame(pool.map(split, product(range(SPLITS), TABLES)))
    tables = splits.groupby("table", sort=False)
    means = tables.mean()
    errors = means[["eigenalign", *KERNEL_PEERS, "gradient boosting"]]
    ratio = means.eigenalign / means[KERNEL_PEERS].min(axis=1)
    publish("accuracy", errors.assign(**{"over best kernel peer": ratio}).reset_index())
    honesty = means[["reported", "leave-one-out"]].div(means.eigenalign, axis=0)
    spread = (splits.reported - splits.eigenalign).groupby(splits.table).sem() / means.eigenalign
    publish("honesty", honesty.assign(error=spread, coverage=means.coverage).reset_index())


if __name__ == "__main__":
    main()
