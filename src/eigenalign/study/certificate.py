"""A limit on the error that holds with 95% confidence, whatever the rows' distribution is.

It is for a model that was encoded, chosen and fitted without one fold, and is tested on that fold.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenalign.core.arrays import Array, threads_for
from eigenalign.core.certificate import certified_error
from eigenalign.core.streams import Stream
from eigenalign.core.targets import class_places
from eigenalign.data.dataset import Dataset
from eigenalign.notices import Notice
from eigenalign.options import Search
from eigenalign.study.choice import Choice
from eigenalign.study.evidence import Evidence
from eigenalign.study.folds import held_out
from eigenalign.study.ridges import MANY_TARGETS, scan_ridges
from eigenalign.study.routing import dense_solver
from eigenalign.study.selection import proposer_of

CONFIDENCE = 0.95
_FEWEST_UNITS = 25
_TRAINING_ROWS, _TEST_ROWS = 3000, 10_000
_ENTRANTS = 3  # learned, fixed and their blend
_SCALES = ((0.0, 1.0), (-1.0, 1.0), (0.0, 100.0))
_RATING_LEVELS, _ROWS_PER_LEVEL = 11, 4


def certificate(evidence: Evidence) -> dict[str, Any] | None:
    """None for a target without limits, and where the rows are not alike and independent."""
    dataset, search, choice = evidence.dataset, evidence.search, evidence.choice
    sample, validation = dataset.sample, dataset.sample.validation
    unlike = evidence.trial.rounds or np.ptp(sample.weights) or choice.targets is not None
    if unlike or validation.count < _FEWEST_UNITS:
        return None
    held = held_out(validation, 0, search.seed)
    limits = evidence.bounds or apparent_limits(sample.targets[~held])
    if not dataset.classes and not (limits and _within(sample.targets, limits)):
        return None

    rng = Stream.CERTIFIED_ROWS.generator(search.seed)
    fitted = np.flatnonzero(~held)[validation[~held].subsample(_TRAINING_ROWS, rng)]
    tested = np.flatnonzero(held)[validation[held].whole_units(_TEST_ROWS, rng)]
    encoded = dataset.encoded_from(~held)
    test = encoded.sample[tested]
    predictions = _predictions(encoded[fitted], test.features, search, choice, held)
    if dataset.classes or not limits:
        losses, largest = class_places(predictions) != class_places(test.targets), 1.0
    else:
        losses = np.mean((predictions.clip(*limits) - test.targets) ** 2, axis=1)
        largest = (limits[1] - limits[0]) ** 2
    units = np.unique(test.validation.units, return_inverse=True)[1]
    by_unit = np.minimum(np.bincount(units, losses) / np.bincount(units), largest)
    # This fold helped to pick one of the entrants, so the limit must hold for all of them at once.
    risk = (1 - CONFIDENCE) / (_ENTRANTS if len(choice.scores) > 1 else 1)
    return {
        "limit": certified_error(by_unit, largest, 1 - risk),
        "observed": float(by_unit.mean()),
        "confidence": CONFIDENCE,
        "measure": "error_rate" if dataset.classes else "mse",
        "bounds": None if dataset.classes or not limits else list(limits),
        "fitted_rows": len(fitted),
        "held_rows": len(tested),
        "held_units": len(by_unit),
    }


def uncertified(bounds: Sequence[float]) -> Notice:
    """For a user who gave the target's limits, and gets no certificate."""
    return Notice(
        code="no_certificate",
        message=f"There is no certificate. It needs all targets to lie from {bounds[0]:g} to "
        f"{bounds[1]:g}, at most {MANY_TARGETS} of them, {_FEWEST_UNITS} rows or groups, equal "
        "weights, and errors that do not follow time.",
    )


def apparent_limits(targets: Array) -> tuple[float, float] | None:
    """The ends of a rating with a few whole levels, or of a usual scale that is over half used."""
    levels = np.unique(targets)
    low, high = float(levels[0]), float(levels[-1])
    few = 1 < len(levels) <= min(_RATING_LEVELS, len(targets) / _ROWS_PER_LEVEL)
    if few and not (levels % 1).any() and high - low < _RATING_LEVELS:
        return low, high
    used = (ends for ends in _SCALES if _within(levels, ends) and high - low > np.ptp(ends) / 2)
    return next(used, None)


def _within(targets: Array, limits: Sequence[float]) -> bool:
    return bool(limits[0] <= targets.min() and targets.max() <= limits[1])


def _predictions(
    training: Dataset, features: Array, search: Search, choice: Choice, held: Array
) -> Array:
    """A rehearsal that was made without the same fold has a kernel that will do."""
    if same := [one for one in choice.rehearsals if (one.held == held[one.rows]).all()]:
        winner = same[0].entrants[choice.source]
    else:
        winner = proposer_of(choice, search).propose(training).winner
    sample, solver = training.sample, dense_solver(search)
    with threads_for(len(sample)):
        scan = scan_ridges(winner.kernel, solver.modes(winner.kernel, sample), sample, search)
    fit = scan.fit.expansion(solver.centres(winner.kernel, sample))
    return fit.predict(winner.kernel, features)
