"""Compare the learned kernel with the fixed ones, on rows that took no part in making either.

A learned kernel's own leave-one-out error is far too low to be compared with anything. So the
proposers rehearse without a fold, and are scored on that fold.
"""

import logging
from collections.abc import Sequence

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.core.probabilities import Calibration
from eigenalign.core.sample import Sample
from eigenalign.core.streams import Stream
from eigenalign.core.targets import class_places
from eigenalign.core.validation import FOLDS
from eigenalign.data.dataset import Dataset
from eigenalign.options import Search
from eigenalign.study.baselines import estimate
from eigenalign.study.block_kernels import BlockKernels
from eigenalign.study.choice import Candidate, Choice, Rehearsal
from eigenalign.study.fixed_kernels import FixedKernels
from eigenalign.study.folds import held_out
from eigenalign.study.learned_kernel import LearnedKernel, blended
from eigenalign.study.ridges import residuals_at

_log = logging.getLogger(__name__)
_ENOUGH_HELD_ROWS = 300  # a small table takes more folds to reach this
_SCORED_ROWS = 3000
_WORTH_A_BLEND = 1.3  # a fixed kernel with so many times the learned one's error has nothing to add
_CLEAR = 2  # standard errors


def rehearse(
    dataset: Dataset, search: Search, fixed: FixedKernels | BlockKernels | None
) -> tuple[list[Rehearsal], list[Candidate]]:
    """The rehearsals, and the fixed kernels that the first of them compared."""
    validation = dataset.sample.validation
    rows = validation.subsample(_SCORED_ROWS, Stream.CONTEST_ROWS.generator(search.seed))
    rehearsals: list[Rehearsal] = []
    samples, compared = [], list[Candidate]()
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
        _log.info("scoring the kernels on %s rows that they have not seen", f"{held[rows].sum():,}")
        samples.append(encoded.sample[rows])
        rehearsals.append(Rehearsal(rows, held[rows], {}, {}))
        for name, entrant in entrants.items():
            _enter(rehearsals[-1], name, entrant, samples[-1], search)
        if sum(one.held.sum() for one in rehearsals) >= _ENOUGH_HELD_ROWS:
            break
    unseen_inputs = not dataset.schema.inputs_of("numbers").all()  # by the learned kernel
    if fixed and (
        unseen_inputs
        or score(dataset, rehearsals, "fixed")
        < _WORTH_A_BLEND * score(dataset, rehearsals, "learned")
    ):
        for one, sample in zip(rehearsals, samples, strict=True):
            _enter(one, "blend", blended(**one.entrants), sample, search)
    return rehearsals, compared


def _enter(
    rehearsal: Rehearsal, name: str, entrant: Candidate, sample: Sample, search: Search
) -> None:
    """Each held row is predicted from all others, as a new row will be."""
    residuals = residuals_at(entrant.kernel, entrant.ridge, sample, search)
    rehearsal.entrants[name], rehearsal.residuals[name] = entrant, residuals[rehearsal.held]


def winner(dataset: Dataset, rehearsals: Sequence[Rehearsal], scores: dict[str, float]) -> str:
    """The entrant with the lowest score, among those that the evidence is enough for.

    The learned kernel stands alone only if it beats the fixed one. The fixed one must beat it
    clearly, since a few hundred rows are a noisy test, and learning gains from the last fold.
    Otherwise the blend is the safer choice. Where neither beats the mean, learning found only
    noise, and the fixed kernel has less room to fit that.
    """
    if "blend" not in scores:
        return "learned"
    rows, learned = _losses(dataset, rehearsals, "learned")
    if min(scores["learned"], scores["blend"]) >= _score_of_the_mean(dataset, rows):
        return "fixed"
    gain, spread = estimate(learned - _losses(dataset, rehearsals, "fixed")[1], rows)
    allowed = {"blend": True, "learned": gain < 0, "fixed": gain > _CLEAR * spread}
    return min((name for name in scores if allowed[name]), key=scores.__getitem__)


def _score_of_the_mean(dataset: Dataset, rows: Sample) -> float:
    sample = dataset.sample
    errors = rows.mean((rows.targets - sample.mean(sample.targets)) ** 2)
    return float(
        np.mean(errors / (sample.variances.mean() if dataset.classes else sample.variances))
    )


def unseen(rehearsals: Sequence[Rehearsal], source: str) -> tuple[Array, Array]:
    """The places of all held rows, and one proposer's residuals on them."""
    places = np.concatenate([one.rows[one.held] for one in rehearsals])
    return places, np.concatenate([one.residuals[source] for one in rehearsals])


def score(dataset: Dataset, rehearsals: Sequence[Rehearsal], source: str) -> float:
    """The error as a share of the variance. For classes it is that of calibrated probabilities."""
    rows, losses = _losses(dataset, rehearsals, source)
    return float(rows.mean(losses))


def _losses(dataset: Dataset, rehearsals: Sequence[Rehearsal], source: str) -> tuple[Sample, Array]:
    places, residuals = unseen(rehearsals, source)
    rows, variances = dataset.sample[places], dataset.sample.variances
    if not dataset.classes:
        return rows, np.mean(residuals**2 / variances, axis=1)
    scores, truth = rows.targets - residuals, class_places(rows.targets)
    probabilities = Calibration.fit(scores, truth, rows.weights)(scores)
    signs = 2 * probabilities[:, -scores.shape[1] :] - 1
    return rows, np.sum((signs - rows.targets) ** 2, axis=1) / variances.sum()


def flattery(dataset: Dataset, search: Search, choice: Choice, power: int) -> float:
    """The mean |residual|^power on unseen rows over the chosen kernel's own; at least 1.

    Both are taken on the same rows, so the luck of which rows are hard cancels.
    """
    if not choice.rehearsals:
        return 1.0
    chosen, rows = choice.proposal.winner, choice.rehearsals[0].rows
    own = np.zeros_like(dataset.sample.targets)
    own[rows] = residuals_at(chosen.kernel, chosen.ridge, dataset.sample[rows], search)
    places, honest = unseen(choice.rehearsals, choice.source)
    sample = dataset.sample[places]
    sizes = [sample.mean(np.abs(one) ** power) for one in (honest, own[places])]
    return max(1.0, float(np.mean(sizes[0] / np.where(sizes[1] > 0, sizes[1], np.inf))))
