"""Remark 9: shrinking the kernel matrix against tuning the ridge.

(1 - r) K + r m I + z I = (1 - r) (K + z' I) with z' = (z + r m) / (1 - r) and m = mean(d). So the
shrunk fit is the plain fit at the ridge z', with its predictions divided by 1 - r.
"""

import numpy as np
import pandas as pd

from eigenalign.core.resampling import complement, training_sets
from eigenalign.core.ridge import fit_path
from eigenalign.core.spectrum import decompose
from eigenalign.paper.stored_pool import StoredPool


def shrinkage(
    cases: list[StoredPool],
    train: int,
    ridge: float,
    intensities: list[float],
    repeats: int,
    seed: int,
) -> pd.DataFrame:
    """Test errors on the real labels for each intensity r and for the ridge that matches it."""
    tables, r = [], np.array(intensities)
    for case in cases:
        labels = case.sample.targets
        for repeat, rows in enumerate(training_sets(len(labels), train, repeats, seed)):
            test, spectrum = (
                complement(len(labels), rows),
                decompose(case.matrix[np.ix_(rows, rows)]),
            )
            matching = (ridge + r * spectrum.eigenvalues.mean()) / (1 - r)
            plain = fit_path(spectrum, labels[rows], matching).predict(
                case.matrix[np.ix_(test, rows)]
            )
            table = case.table(
                repeat=repeat,
                intensity=r,
                matching_ridge=matching,
                shrunk_error=np.mean((plain / (1 - r)[:, None, None] - labels[test]) ** 2, (1, 2)),
                ridge_error=np.mean((plain - labels[test]) ** 2, (1, 2)),
            )
            tables.append(table)
    return pd.concat(tables)
