"""An error that the search cannot have flattered.

The winner's own leave-one-out error is the least of many tries, so it is too low. The rows are
therefore dealt into folds, and each fold is scored under the kernel and ridge that a search of
the other folds chooses. Each row's fit still has all other rows, so the error is not too high.
"""

import logging

import numpy as np

from eigenalign.core.arrays import Array, threads_for, to_numpy
from eigenalign.core.ridge import fit_path
from eigenalign.data.dataset import Dataset
from eigenalign.options import Search
from eigenalign.study.folds import AUDITED_UNITS, FOLDS, held_out
from eigenalign.study.ridges import scan_ridges
from eigenalign.study.routing import is_low_rank
from eigenalign.study.selection import select

_log = logging.getLogger(__name__)


def audit(dataset: Dataset, search: Search, fold: int) -> Array:
    """The residuals (n, t) of one fold, with zeros elsewhere; shape (0, t) if none are needed."""
    validation, targets = dataset.sample.validation, dataset.sample.targets
    if not 3 <= validation.count <= AUDITED_UNITS or is_low_rank(len(targets), search):
        return targets[:0]
    held = held_out(validation, fold, search.seed)
    residuals = np.zeros_like(targets)
    if held.any():
        _log.info("auditing the search (fold %d; there are %d)", fold + 1, FOLDS)
        dataset = dataset.encoded_from(~held)
        with threads_for(len(targets)):
            choice = select(training := dataset[~held], search)
            kernel, solver = choice.kernel, choice.solver
            modes = solver.modes(kernel, training.sample)
            ridge = scan_ridges(kernel, modes, training.sample, search).ridge
            path = fit_path(solver.modes(kernel, dataset.sample), targets, ridge)
            residuals[held] = to_numpy(validation.residuals(path, np.flatnonzero(held))[0])
    return residuals
