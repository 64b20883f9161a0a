"""An error that the search cannot have flattered.

The winner's own leave-one-out error is the least of many tries, so it is too low. The rows are
therefore dealt into folds, and each fold is scored under the kernel and ridge that a search of
the other folds chooses. Each row's fit still has all other rows, so the error is not too high.
"""

import logging

import numpy as np

from eigenalign.core.arrays import Array, threads_for, to_numpy
from eigenalign.core.heldout import held_out_residuals
from eigenalign.core.ridge import fit_path
from eigenalign.core.sample import Sample
from eigenalign.core.streams import Stream
from eigenalign.study.options import AUDITED_GROUPS, FOLDS, Options
from eigenalign.study.scoring import sweep
from eigenalign.study.selection import select

_log = logging.getLogger(__name__)


def audit(sample: Sample, options: Options, fold: int) -> Array:
    """The residuals (n, t) of one fold, with zeros elsewhere; shape (0, t) if none are needed."""
    groups = np.unique(sample.groups, return_inverse=True)[1]
    count = groups.max() + 1
    if not 3 <= count <= AUDITED_GROUPS or options.low_rank(len(sample)):
        return sample.targets[:0]
    held = Stream.FOLDS.generator(options.seed).permutation(count)[groups] % FOLDS == fold
    residuals = np.zeros_like(sample.targets)
    if held.any():
        _log.info("auditing the search (fold %d; there are %d)", fold + 1, FOLDS)
        with threads_for(len(sample)):
            route = select(sample[~held], options).route
            ridge = sweep(sample[~held], route, options).ridge
            path = fit_path(route.modes(sample), sample.targets, ridge)
            residuals[held] = to_numpy(held_out_residuals(path, groups, np.flatnonzero(held))[0])
    return residuals
