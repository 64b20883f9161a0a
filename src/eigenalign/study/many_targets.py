"""Of very many targets, the kernel is chosen for those that the inputs predict best."""

import numpy as np

from eigenalign.core.arrays import to_numpy
from eigenalign.core.ridge import fit_path
from eigenalign.core.risk import gcv
from eigenalign.core.solvers import Dense
from eigenalign.data.dataset import Dataset
from eigenalign.kernels.kernel import Kernel
from eigenalign.options import Search
from eigenalign.study.entries import takes_features
from eigenalign.study.ridges import MANY_TARGETS
from eigenalign.study.scaling import standardised

_ROWS = 1000
_RIDGES = np.logspace(-5, 1, 7)  # shares of the trace


def searched_targets(dataset: Dataset, search: Search) -> list[int] | None:
    """Their places, by generalised cross-validation under one plain kernel; None for all."""
    if dataset.sample.targets.shape[1] <= MANY_TARGETS or dataset.classes:
        return None
    rows, kernel = dataset.sample.drawn(_ROWS, search.seed), Kernel("precomputed")
    if takes_features(search):
        scaled = ~dataset.schema.inputs_of("numbers")
        kernel = standardised(Kernel("matern", gamma="median"), rows, scaled).resolved(
            rows.features
        )
    modes = Dense(intercept=True).modes(kernel, rows)
    path = fit_path(modes, rows.targets, (kernel.trace(rows) or 1) * _RIDGES)
    errors = to_numpy(gcv(path)).min(axis=0) / rows.variances
    errors[np.ptp(rows.targets, axis=0) == 0] = np.inf
    return sorted(np.argsort(errors, kind="stable")[:MANY_TARGETS].tolist())
