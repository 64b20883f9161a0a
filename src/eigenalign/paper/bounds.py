"""Theorem 1 and the bounds that replace it, by test point and by mode."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.rkhs import recentred_bound, rkhs_bound
from eigenalign.core.spectrum import Spectrum, decompose
from eigenalign.paper.runs import runs
from eigenalign.paper.statistics import ratio, spearman
from eigenalign.paper.stored_pool import StoredPool

NEEDS_TEST_LABEL = ("theorem1", "repaired", "per_mode", "residual")
BOUNDS = (*NEEDS_TEST_LABEL, "rkhs", "recentred", "spectral")
_ROUNDING = 1e-9  # beside targets of mean square 1


def bound_points(
    cases: list[StoredPool], reference: str, smoothness: float, **sets: int
) -> pd.DataFrame:
    """The absolute error at each test point, eq. 4's terms, and every bound on that error."""
    return pd.concat(part for case in cases for part in _points(case, reference, smoothness, sets))


def _points(
    case: StoredPool, reference: str, smoothness: float, sets: dict[str, int]
) -> Iterator[pd.DataFrame]:
    pool, diagonal = case.spectrum, np.diagonal(case.matrix)
    half = pool.eigenvectors * (pool.eigenvalues / (pool.eigenvalues[0] or 1)) ** (smoothness / 2)
    smooth = half @ half.T
    for run in runs(case, **sets):
        pair, test, labels = run.against(reference), run.test, run.target[run.train]
        fit, rows = pair.actual, pair.actual.rows[test]
        term1, term2 = (np.abs(summands.sum(axis=1)) for summands in pair.terms())
        term3 = np.abs(pair.reference.predictions - run.target)

        norm = _norm(pool, run.target, 1)
        plain = (fit.spectrum, labels, rows, diagonal[test])
        smoothed = (
            decompose(smooth[np.ix_(run.train, run.train)]),
            labels,
            smooth[np.ix_(test, run.train)],
            np.diagonal(smooth)[test],
        )
        smooth_norm = _norm(pool, run.target, smoothness) * pool.eigenvalues[0] ** (smoothness / 2)
        yield run.table(
            row=test,
            error=np.abs(fit.predictions - run.target)[test],
            term1=term1[test],
            term2=term2[test],
            term3=term3[test],
            multiplier=pair.multipliers[test],
            **{name: (getattr(pair, name)() + term3)[test] for name in NEEDS_TEST_LABEL},
            rkhs=rkhs_bound(*plain, run.ridge, norm),
            recentred=recentred_bound(*plain, fit.predictions[test], norm, ridge=run.ridge),
            spectral=recentred_bound(*smoothed, fit.predictions[test], smooth_norm),
        )


def _norm(pool: Spectrum, target: Array, power: float) -> float:
    """sqrt(sum_i P_i^2 / d_i^power) over the modes that the target lies on."""
    projections = target @ pool.eigenvectors
    used = np.abs(projections) > _ROUNDING * np.linalg.norm(target)
    if used[pool.rank :].any():
        return np.inf
    return float(np.sqrt(np.sum(projections[used] ** 2 / pool.eigenvalues[used] ** power)))


def bounds(points: pd.DataFrame) -> pd.DataFrame:
    """How often each bound fails and how tight it is, on the eigenvector targets."""
    rows = []
    for dataset, found in points[points.target != "labels"].groupby("dataset", sort=False):
        by_target = (found[["error", *BOUNDS]] ** 2).groupby(found.target).mean()
        rows += [
            {
                "dataset": dataset,
                "bound": name,
                "points": len(found),
                "violations": int((found.error > found[name] + _ROUNDING).sum()),
                "median_ratio": np.quantile(ratio(found[name], found.error), 0.5, method="higher"),
                "spearman": spearman(by_target[name], by_target.error),
                "needs_test_label": name in NEEDS_TEST_LABEL,
            }
            for name in BOUNDS
        ]
    return pd.DataFrame(rows)


def bound_modes(cases: list[StoredPool], reference: str, **sets: int) -> pd.DataFrame:
    """What each mode of each run contributes to eq. 4 and eq. 10."""
    tables = []
    for run in (run for case in cases for run in runs(case, **sets)):
        pair = run.against(reference)
        term1, term2 = (np.abs(summands[run.test]).mean(axis=0) for summands in pair.terms())
        table = run.table(
            rounding_noise=pair.actual.spectrum.is_noise | pair.reference.spectrum.is_noise,
            rank=1 + np.arange(len(run.train)),
            eigenvalue=pair.actual.values,
            reference_eigenvalue=pair.reference.values,
            separation=pair.separations,
            overlap=np.abs(np.diagonal(pair.overlaps)),
            theta=pair.thetas,
            side_condition=pair.side_conditions,
            term1=term1,
            term2=term2,
            summand=pair.theorem1_modes,
        )
        tables.append(table)
    return pd.concat(tables)


def references(cases: list[StoredPool], **sets: int) -> pd.DataFrame:
    """How good each search's sample is, and the interval that holds the least ||dK||."""
    tables = []
    for run in (run for case in cases for run in runs(case, **sets)):
        for search in run.references:
            pair = run.against(search)
            table = run.table(
                search=[search],
                sample_error=np.mean((pair.actual.predictions - run.target) ** 2),
                reference_error=np.mean((pair.reference.predictions - run.target) ** 2),
                norm_low=pair.least_norm,
                norm_high=pair.norm,
                side_condition=pair.side_conditions.all(),
            )
            tables.append(table)
    return pd.concat(tables)
