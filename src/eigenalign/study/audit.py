"""An error that the search cannot have flattered.

The winner's own leave-one-out error is too low: it was tuned or learned on those very rows. They
are therefore dealt into folds, and each fold is scored under the kernel and ridge that the winning
proposer makes of the other folds. Each row's fit still has all other rows, so the error is not too
high. With times, a fold is a round of later rows, and the proposer sees only what came before.
"""

import logging
from dataclasses import replace

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.core.forward import Forward, Round
from eigenalign.core.validation import FOLDS
from eigenalign.data.dataset import Dataset
from eigenalign.options import Search
from eigenalign.study import forward
from eigenalign.study.choice import Candidate, Choice
from eigenalign.study.folds import AUDITED_UNITS, held_out
from eigenalign.study.ridges import has_own_ridges, residuals_at, scan_ridges
from eigenalign.study.routing import dense_solver, is_low_rank, solver_for
from eigenalign.study.selection import proposer_of
from eigenalign.study.time_terms import TimeTerms

_log = logging.getLogger(__name__)
_FEWEST_UNITS = 3


def audit(dataset: Dataset, search: Search, choice: Choice, fold: int) -> Array:
    """The residuals (n, t) of one fold, with zeros elsewhere; shape (0, t) if none are needed.

    With times, they are those of the fold's round.
    """
    validation, targets = dataset.sample.validation, dataset.sample.targets
    if isinstance(validation, Forward):
        _log.info("predicting later rows (round %d; there are %d)", fold + 1, FOLDS)
        one = forward.rounds(dataset.sample, search)[fold]
        return _forwards(dataset, validation.times, one, search, choice)
    needed = _FEWEST_UNITS <= validation.count <= AUDITED_UNITS and choice.targets is None
    if not needed or is_low_rank(len(targets), search):
        return targets[:0]
    held, residuals = held_out(validation, fold, search.seed), np.zeros_like(targets)
    if not held.any():
        return residuals
    rehearsed = len(choice.rehearsals) > fold and len(choice.rehearsals[fold].rows) == len(targets)
    rehearsed = rehearsed and choice.source != "fixed"
    dataset = dataset.encoded_from(~held)
    if rehearsed:  # the same learning has been done already
        winner = choice.rehearsals[fold].entrants[choice.source]
    else:
        _log.info("auditing the search (fold %d; there are %d)", fold + 1, FOLDS)
        winner = _proposed(dataset[~held], search, choice)
    if own := _own_ridges(winner, dataset[~held], search):
        sample = dataset.sample
        scan = scan_ridges(
            winner.kernel, dense_solver(search).modes(winner.kernel, sample), sample, search
        )
        residuals[held] = replace(scan.fit, ridges=np.array(own)).residuals(validation)[held]
    elif rehearsed:
        residuals[held] = choice.rehearsals[fold].residuals[choice.source]
    else:
        residuals[held] = residuals_at(winner.kernel, winner.ridge, dataset.sample, search)[held]
    return residuals


def _forwards(dataset: Dataset, times: Array, one: Round, search: Search, choice: Choice) -> Array:
    if not len(one.rows):
        return dataset.sample.targets[:0]
    past = one.known[times[one.known] <= one.origins.min()]
    if dataset.sample.validation[past].count < _FEWEST_UNITS:
        past = np.arange(len(times))  # nothing could be searched on them
    dataset = dataset.encoded_from(past)
    winner = _proposed(dataset[past], search, choice)
    ridges = np.array(
        _own_ridges(winner, dataset[past], search)
        or [winner.ridge] * dataset.sample.targets.shape[1]
    )
    residuals = np.empty((len(one.rows), len(ridges)))
    for ridge in np.unique(ridges):
        sample = replace(dataset.sample, targets=dataset.sample.targets[:, ridges == ridge])
        found = forward.residuals(replace(winner, ridge=ridge), sample, times, one, search)
        residuals[:, ridges == ridge] = found
    return residuals


def _proposed(training: Dataset, search: Search, choice: Choice) -> Candidate:
    """What the winning proposer makes of these rows, with its ridge."""
    searched, proposer = choice.searched(training), proposer_of(choice, training, search)
    if terms := TimeTerms.of(searched, search):
        winner = terms.added_to(proposer.propose(terms.timeless()).winner)[0]
    else:
        winner = proposer.propose(searched).winner
    if winner.rows:
        return winner
    kernel, sample = winner.kernel, training.sample  # its ridge is still open
    modes = solver_for(winner, sample, search).modes(kernel, sample)
    return replace(winner, ridge=scan_ridges(kernel, modes, sample, search).ridge)


def _own_ridges(winner: Candidate, training: Dataset, search: Search) -> list[float] | None:
    """Each target's ridge on these rows, unless they share one."""
    kernel, sample = winner.kernel, training.sample
    if not has_own_ridges(sample):
        return None
    modes = solver_for(winner, sample, search).modes(kernel, sample)
    ridges = scan_ridges(kernel, modes, sample, search).fit.ridges
    return list(ridges) if np.ptp(ridges) else None
