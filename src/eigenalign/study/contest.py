"""Compare the learned kernel with the fixed ones, on rows that took no part in making either.

A learned kernel's own leave-one-out error is far too low to be compared with anything. So the
proposers rehearse without a fold, and are scored on that fold.
"""

import logging
from collections.abc import Sequence

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.core.probabilities import Calibration
from eigenalign.core.streams import Stream
from eigenalign.core.targets import class_places
from eigenalign.data.dataset import Dataset
from eigenalign.options import Search
from eigenalign.study.choice import Candidate, Choice, Rehearsal
from eigenalign.study.fixed_kernels import FixedKernels
from eigenalign.study.folds import FOLDS, held_out
from eigenalign.study.learned_kernel import LearnedKernel, blended
from eigenalign.study.ridges import residuals_at

_log = logging.getLogger(__name__)
_ENOUGH_HELD_ROWS = 300  # a small table takes more folds to reach this
_SCORED_ROWS = 3000
_WORTH_A_BLEND = 1.3  # the ratio of two errors beyond which the worse kernel has nothing to add


def rehearse(
    dataset: Dataset, search: Search, fixed: FixedKernels | None
) -> tuple[list[Rehearsal], list[Candidate]]:
    """The rehearsals, and the fixed kernels that the first of them compared."""
    validation = dataset.sample.validation
    rows = validation.subsample(_SCORED_ROWS, Stream.CONTEST_ROWS.generator(search.seed))
    rehearsals: list[Rehearsal] = []
    compared: list[Candidate] = []
    for fold in range(min(FOLDS, validation.count)):
        held = held_out(validation, fold, search.seed)
        if not held[rows].any():
            continue
        encoded = dataset.encoded_from(~held)
        training = encoded[~held]
        entrants = {"learned": LearnedKernel(search).propose(training).winner}
        if fixed:
            proposal = fixed.propose(training)
            entrants["fixed"], compared = proposal.winner, compared or proposal.compared
            fixed = fixed.narrowed(proposal.winner)
        rehearsals.append(_scored(encoded, search, rows, held[rows], entrants, rehearsals))
        if sum(one.held.sum() for one in rehearsals) >= _ENOUGH_HELD_ROWS:
            break
    return rehearsals, compared


def _scored(
    dataset: Dataset,
    search: Search,
    rows: Array,
    held: Array,
    entrants: dict[str, Candidate],
    earlier: Sequence[Rehearsal],
) -> Rehearsal:
    """Each held row is predicted from all others, as a new row will be."""
    _log.info("scoring the kernels on %s rows that they have not seen", f"{held.sum():,}")
    sample = dataset.sample[rows]

    def residuals(entrant: Candidate) -> Array:
        return residuals_at(entrant.kernel, entrant.ridge, sample, search)[held]

    found = {name: residuals(entrant) for name, entrant in entrants.items()}
    errors = [sample[held].score(one) for one in found.values()]
    close = (
        "blend" in earlier[0].entrants if earlier else max(errors) < _WORTH_A_BLEND * min(errors)
    )
    if "fixed" in entrants and close:
        entrants = entrants | {"blend": blended(entrants["learned"], entrants["fixed"])}
        found["blend"] = residuals(entrants["blend"])
    return Rehearsal(rows, held, entrants, found)


def unseen(rehearsals: Sequence[Rehearsal], source: str) -> tuple[Array, Array]:
    """The places of all held rows, and one proposer's residuals on them."""
    places = np.concatenate([one.rows[one.held] for one in rehearsals])
    return places, np.concatenate([one.residuals[source] for one in rehearsals])


def score(dataset: Dataset, rehearsals: Sequence[Rehearsal], source: str) -> float:
    """The error as a share of the variance. For classes it is that of calibrated probabilities."""
    places, residuals = unseen(rehearsals, source)
    rows, variances = dataset.sample[places], dataset.sample.variances
    if not dataset.classes:
        return float(np.mean(rows.mean(residuals**2) / variances))
    scores, truth = rows.targets - residuals, class_places(rows.targets)
    probabilities = Calibration.fit(scores, truth, rows.weights)(scores)
    signs = 2 * probabilities[:, -scores.shape[1] :] - 1
    return float(rows.mean((signs - rows.targets) ** 2).sum() / variances.sum())


def flattery(dataset: Dataset, search: Search, choice: Choice, power: int) -> float:
    """The mean |residual|^power on unseen rows over the chosen kernel's own; at least 1.

    Both are taken on the same rows, so the luck of which rows are hard cancels.
    """
    if not choice.rehearsals:
        return 1.0
    winner, rows = choice.proposal.winner, choice.rehearsals[0].rows
    own = np.zeros_like(dataset.sample.targets)
    own[rows] = residuals_at(winner.kernel, winner.ridge, dataset.sample[rows], search)
    places, honest = unseen(choice.rehearsals, choice.source)
    sample = dataset.sample[places]
    sizes = [sample.mean(np.abs(one) ** power) for one in (honest, own[places])]
    return max(1.0, float(np.mean(sizes[0] / np.where(sizes[1] > 0, sizes[1], np.inf))))
