"""Which unlabelled rows a fitted model would have measured next."""

from collections.abc import Iterable

import numpy as np

from eigenalign.core import acquisition, grouping
from eigenalign.core.arrays import Array
from eigenalign.core.familiarity import Familiarity
from eigenalign.core.streams import Stream
from eigenalign.data.model import FittedModel
from eigenalign.errors import InputError

GOALS = ("error", "max", "min")
MOST_PICKS = 1000
SHORTLIST = 4000
"""How many candidates are weighed against each other."""
_TYPICAL = 0.6  # a coverage that few residuals can give, and whose arms are near one deviation
_AXES, _SAME = 6, 1e-4  # rows are the same if they lie so close along so many random axes
_STRANGE = 0.05  # no label is spent for the sake of this share of the rows, the least familiar


def check(model: FittedModel, count: int, goal: str, target: str | None) -> int:
    """Refuse what cannot be done. Returns the place of the target or the class for the `goal`."""
    if not (isinstance(count, int | np.integer) and 1 <= count <= MOST_PICKS):
        raise InputError(f"Ask for 1 to {MOST_PICKS:,} rows, not {count!r}.")
    if goal not in GOALS:
        raise InputError(f"The goal must be one of {', '.join(GOALS)}, not {goal!r}.")
    if not model.kernel.takes_features:
        raise InputError(
            "A precomputed kernel does not say how alike two candidates are, so no batch can be "
            "picked. Fit on the inputs themselves."
        )
    _familiarity(model)
    names = model.classes or model.targets
    if target is None and (goal == "error" or len(names) == 1):
        return 0
    if goal == "error":
        raise InputError("The error is lowered for all targets. Name one only with max or min.")
    if str(target) not in names:
        what = "class" if model.classes else "target"
        listed = ", ".join(map(repr, names[:10]))
        raise InputError(f"The goal {goal} needs one {what}. Give as the target one of {listed}.")
    return names.index(str(target))


def surveyed(count: int, goal: str, seed: int) -> Array:
    """The sorted places of the candidates that need encoding.

    To lower the error, a random draw will do: the best picks stand for many rows like them.
    """
    order = Stream.CANDIDATES.generator(seed).permutation(count)
    return np.sort(order[:SHORTLIST] if goal == "error" else order)


def picks(model: FittedModel, batches: Iterable[Array], count: int, goal: str, place: int) -> Array:
    """Up to `count` places among the rows of the `batches`, best first, and no two the same."""
    familiarity, kernel = _familiarity(model), model.kernel
    places, features, means = _shortlist(model, batches, goal, place)
    if not len(places):
        return places
    covariance, ridge = familiarity.covariance(kernel, features), float(familiarity.ridge)
    doubts, count = np.sqrt(np.diagonal(covariance).clip(0) + ridge), min(count, len(places))
    if goal != "error":
        sizes = _spreads(model, features, place) / doubts
        return places[acquisition.most_promising(covariance, ridge, means, sizes, count)]
    weights = 1.0 * (doubts <= np.quantile(doubts, 1 - _STRANGE, method="higher"))
    if model.classes:  # a label changes little where the class is plain
        weights *= (_spreads(model, features, place) / doubts) ** 2 + 1e-12
    return places[acquisition.most_informative(covariance, ridge, weights, count)]


def _familiarity(model: FittedModel) -> Familiarity:
    if model.familiarity is None:
        raise InputError("A model of format 1 cannot suggest rows. Run its study again.")
    return model.familiarity


def _shortlist(
    model: FittedModel, batches: Iterable[Array], goal: str, place: int
) -> tuple[Array, Array, Array]:
    """The places, features and signed predictions of the best distinct rows that are not known."""
    known, seen, start = _Known(model), np.empty(0, np.uint64), 0
    places, features, means = np.empty(0, int), model.expansion.centres[:0], np.empty(0)
    for batch in batches:
        keys, firsts = np.unique(grouping.row_keys(batch), return_index=True)
        fresh, seen = np.sort(firsts[~np.isin(keys, seen)]), np.union1d(seen, keys)
        fresh = fresh[~known.holds(batch[fresh])]
        if len(fresh):
            places, features = np.append(places, start + fresh), np.vstack([features, batch[fresh]])
            means = np.append(means, _promise(model, batch[fresh], goal, place))
            best = np.sort(np.argsort(-means, kind="stable")[:SHORTLIST])
            places, features, means = places[best], features[best], means[best]
        start += len(batch)
    return places, features, means


class _Known:
    """The training rows that a model keeps. Encoded again, one may differ by rounding."""

    def __init__(self, model: FittedModel) -> None:
        from scipy.spatial import KDTree

        kept = model.patches.features if model.patches else model.expansion.centres
        rows = np.vstack([kept, _familiarity(model).centres])
        spreads, self._origin = np.ptp(rows, axis=0), rows.mean(axis=0)
        plain = model.schema.inputs_of("numbers")
        scales = np.where(plain, 1 / np.where(spreads > 0, spreads, 1), spreads > 0)
        self._axes = (
            np.random.default_rng(0).standard_normal((len(scales), _AXES)) * scales[:, None]
        )
        self._tree = KDTree((rows - self._origin) @ self._axes)

    def holds(self, features: Array) -> Array:
        points = (features - self._origin) @ self._axes
        return np.isfinite(self._tree.query(points, distance_upper_bound=_SAME)[0])


def _promise(model: FittedModel, features: Array, goal: str, place: int) -> Array:
    if goal == "error":
        return np.zeros(len(features))
    values = model.probabilities(features) if model.classes else model.scores(features)
    return values[:, place] * (1 if goal == "max" else -1)


def _spreads(model: FittedModel, features: Array, place: int) -> Array:
    """How far each row's label may lie from its prediction, shape (m,)."""
    if model.classes:
        chances = model.probabilities(features)
        return np.sqrt((1 - np.sum(chances**2, axis=1)) / 2)
    lower, upper = model.ends(features, _TYPICAL)[..., place]
    return np.where(np.isfinite(upper - lower), (upper - lower) / 2, 1.0)
