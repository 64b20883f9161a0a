"""An error that the search cannot have flattered.

The winner's own leave-one-out error is too low: it was tuned or learned on those very rows. They
are therefore dealt into folds, and each fold is scored under the kernel and ridge that the winning
proposer makes of the other folds. Each row's fit still has all other rows, so the error is not too
high.
"""

import logging

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.data.dataset import Dataset
from eigenalign.options import Search
from eigenalign.study.choice import Choice
from eigenalign.study.folds import AUDITED_UNITS, FOLDS, held_out
from eigenalign.study.ridges import residuals_at, scan_ridges
from eigenalign.study.routing import dense_solver, is_low_rank
from eigenalign.study.selection import proposer_of

_log = logging.getLogger(__name__)


def audit(dataset: Dataset, search: Search, choice: Choice, fold: int) -> Array:
    """The residuals (n, t) of one fold, with zeros elsewhere; shape (0, t) if none are needed."""
    validation, targets = dataset.sample.validation, dataset.sample.targets
    if not 3 <= validation.count <= AUDITED_UNITS or is_low_rank(len(targets), search):
        return targets[:0]
    held, residuals = held_out(validation, fold, search.seed), np.zeros_like(targets)
    rehearsed = len(choice.rehearsals) > fold and len(choice.rehearsals[fold].rows) == len(targets)
    if rehearsed and choice.source != "fixed":  # the same learning has been done already
        residuals[held] = choice.rehearsals[fold].residuals[choice.source]
    elif held.any():
        _log.info("auditing the search (fold %d; there are %d)", fold + 1, FOLDS)
        dataset = dataset.encoded_from(~held)
        training = dataset[~held]
        winner = proposer_of(choice, search).propose(training).winner
        kernel, ridge = winner.kernel, winner.ridge
        if not winner.rows:  # there was nothing to search, so the ridge is still open
            modes = dense_solver(search).modes(kernel, training.sample)
            ridge = scan_ridges(kernel, modes, training.sample, search).ridge
        residuals[held] = residuals_at(kernel, ridge, dataset.sample, search)[held]
    return residuals
