"""The paper's thesis, made exact: which eigenmodes the leave-one-out error comes from."""

import numpy as np
import pandas as pd

from eigenalign.core.heldout import split_error
from eigenalign.core.ridge import fit_path
from eigenalign.paper.stored_pool import StoredPool


def attribution(case: StoredPool, ridge: float) -> pd.DataFrame:
    """`power` adds up to the labels' mean square, and `error` to their leave-one-out error."""
    path = fit_path(case.spectrum, case.sample.targets, ridge)
    return case.table(
        rank=1 + np.arange(case.spectrum.size),
        eigenvalue=case.spectrum.eigenvalues,
        rounding_noise=case.spectrum.is_noise,
        power=np.mean(path.projections**2, axis=1) / case.spectrum.size,
        error=split_error(path).shares.mean(axis=1),
    )
