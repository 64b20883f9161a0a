"""Other estimates of the test error, on the same runs as the bounds."""

import numpy as np
import pandas as pd

from eigenalign.core import risk
from eigenalign.core.heldout import held_out_residuals
from eigenalign.core.ridge import fit_path
from eigenalign.core.spectrum import decompose
from eigenalign.paper.bounds import BOUNDS
from eigenalign.paper.runs import Run, runs
from eigenalign.paper.statistics import ratio, spearman
from eigenalign.paper.stored_pool import StoredPool

ESTIMATES = ("training", "leave_one_out", "gcv", "eigenlearning", *BOUNDS)


def rivals(cases: list[StoredPool], points: pd.DataFrame, **sets: int) -> pd.DataFrame:
    """One row for each run. A bound's estimate is its mean square over the test points."""
    keys = ["dataset", "target", "repeat"]
    squares = (points[["error", *BOUNDS]] ** 2).groupby([points[key] for key in keys]).mean()
    estimates = pd.concat(_estimates(run) for case in cases for run in runs(case, **sets))
    return estimates.join(squares.rename(columns={"error": "test_error"}), on=keys)


def _estimates(run: Run) -> pd.DataFrame:
    matrix, labels = run.case.matrix[np.ix_(run.train, run.train)], run.target[run.train]
    path, pool = fit_path(decompose(matrix), labels, run.ridge), run.case.spectrum
    # The pool stands in for the population, whose eigenfunctions have mean square 1.
    theory = risk.eigenlearning(pool.eigenvalues / pool.size, len(labels), run.ridge)
    coefficients = run.target @ pool.eigenvectors / np.sqrt(pool.size)
    return run.table(
        training=path.reconstruction_error()[0],
        leave_one_out=np.mean(held_out_residuals(path) ** 2),
        gcv=risk.gcv(path)[0],
        eigenlearning=theory.test_error(coefficients),
        learnability=theory.learnability(coefficients),
        overfitting=theory.overfitting,
        alignment=risk.alignment(matrix, labels),
    )


def rival_scores(estimates: pd.DataFrame) -> pd.DataFrame:
    """Estimate over test error, and rank correlation, across targets after averaging the repeats.

    Alignment is no error. It is scored as 1 - alignment, the error of a target of mean square 1
    that is learned in proportion to it, so only its rank correlation means much.
    """
    rows = []
    for dataset, found in estimates.groupby("dataset", sort=False):
        means = found.groupby("target")[["test_error", "alignment", *ESTIMATES]].mean()
        means["alignment"] = 1 - means.alignment
        for name in (*ESTIMATES, "alignment"):
            ratios = ratio(means[name], means.test_error)
            rows.append(
                {
                    "dataset": dataset,
                    "estimator": name,
                    "lowest_ratio": ratios.min(),
                    "median_ratio": np.quantile(ratios, 0.5, method="higher"),
                    "highest_ratio": ratios.max(),
                    "spearman": spearman(means[name], means.test_error),
                }
            )
    return pd.DataFrame(rows)
