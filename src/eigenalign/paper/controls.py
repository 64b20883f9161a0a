"""Experiments that separate a claimed cause from what varies along with it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from eigenalign.core.risk import eigenvector_errors
from eigenalign.paper.stored_pool import StoredPool


def gaps(case: StoredPool, ranks: list[int], ridge: float) -> pd.DataFrame:
    """The leave-one-out error of u_r after editing one eigenvalue and keeping all eigenvectors.

    Moving the nearest other eigenvalue onto d_r closes the gap and leaves d_r as it is.
    """
    spectrum, index = case.spectrum, np.array(ranks) - 1
    d = spectrum.eigenvalues

    def error(mode: int, edited: int, value: float) -> float:
        values = np.where(np.arange(len(d)) == edited, value, d)
        return float(eigenvector_errors(replace(spectrum, eigenvalues=values), ridge)[mode])

    neighbours = [np.argmin(np.where(np.arange(len(d)) == i, np.inf, abs(d - d[i]))) for i in index]
    return case.table(
        rank=ranks,
        eigenvalue=d[index],
        gap=spectrum.gaps[index],
        rounding_noise=spectrum.is_noise[index],
        error=eigenvector_errors(spectrum, ridge)[index],
        gap_closed=[error(i, int(j), d[i]) for i, j in zip(index, neighbours, strict=True)],
        eigenvalue_halved=[error(i, i, d[i] / 2) for i in index],
    )


def bandwidth(cases: list[StoredPool]) -> pd.DataFrame:
    """Each kernel's spectrum, with its leave-one-out error on the real labels."""
    return pd.concat(
        case.table(
            family=case.settings["family"],
            rank=1 + np.arange(case.spectrum.size),
            eigenvalue=np.maximum(case.spectrum.eigenvalues, case.spectrum.tolerance),
            leave_one_out=case.fit["leave_one_out"].mean(),
        )
        for case in cases
    )


def ridge_on_labels(cases: list[StoredPool]) -> pd.DataFrame:
    """Both errors on the real labels along the ridge path."""
    return pd.concat(
        case.table(
            ridge=case.fit["ridge"],
            reconstruction=case.fit["reconstruction"].mean(axis=1),
            leave_one_out=case.fit["leave_one_out"].mean(axis=1),
        )
        for case in cases
    )
