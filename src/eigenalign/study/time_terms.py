"""In a study by time, the time itself enters the kernel only in ways that hold up forwards.

A search that holds out stretches between known ones rewards sharp changes in time. But a model then
carries the oddity of its last days into the future. So the kernel is made without the time, though
with its place in the day, week and year, and a few smooth terms are then tried on later rows.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from operator import add, mul
from typing import Any, Self

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.core.forward import Forward
from eigenalign.core.sample import Sample
from eigenalign.core.streams import Stream
from eigenalign.data.dataset import Dataset
from eigenalign.kernels.kernel import Kernel
from eigenalign.options import Search
from eigenalign.study import forward
from eigenalign.study.choice import Candidate
from eigenalign.study.entries import entries

_log = logging.getLogger(__name__)
_ROWS, _PREDICTIONS = 2000, 800
_FEWEST_TIMES = 4  # three to fit, and one to test
_WORTHWHILE = 0.03  # a relative gain
_TREND, _LEVELS = 100, (0.3, 10, 300)  # variances, in ridges
_LEVEL_LENGTHS, _DRIFT_LENGTHS = (1, 4, 16), (3, 0.7)  # in horizons, and in spans of all rows


@dataclass(frozen=True, eq=False)
class TimeTerms:
    dataset: Dataset
    validation: Forward
    place: int
    """Of the time among the inputs."""
    search: Search

    @classmethod
    def of(cls, dataset: Dataset, search: Search) -> Self | None:
        """None unless the time is one input of several, and the kernel's form is left open."""
        features, validation = dataset.sample.features, dataset.sample.validation
        if not isinstance(validation, Forward) or not any(one.learns for one in entries(search)):
            return None
        places = np.flatnonzero((features == validation.times[:, None]).all(axis=0))
        if not len(places) or np.count_nonzero(np.ptp(features, axis=0)) < 2:
            return None
        return cls(dataset, validation, int(places[0]), search)

    def timeless(self) -> Dataset:
        """The data set with 0 for the time, and numeric targets less their linear trend."""
        sample, centred = self.dataset.sample, self.validation.times - self.validation.times.mean()
        targets = sample.targets
        if not self.dataset.classes:
            targets = targets - np.outer(centred, centred @ targets / (centred @ centred))
        sample = replace(sample, features=sample.features * self._others, targets=targets)
        return replace(self.dataset, sample=sample)

    def added_to(self, timeless: Candidate) -> tuple[Candidate, list[str]]:
        """The kernel with each term that lowers the forward error, and the names of those."""
        _log.info("trying terms in time on later rows")
        kernel = timeless.kernel
        kernel = kernel if kernel.columns is None else Kernel("sum", terms=[kernel])
        stretch = 1.0 if kernel.stretch is None else np.array(kernel.stretch)
        kernel = kernel.replace(stretch=stretch * self._others)
        names: list[str] = []
        rng = Stream.SEARCHED_ROWS.generator(self.search.seed)
        rows = np.sort(rng.permutation(len(self.dataset.sample))[:_ROWS])
        sample, validation = self.dataset.sample[rows], self.validation[rows]
        if len(np.unique(validation.times)) < _FEWEST_TIMES:
            return replace(timeless, kernel=kernel, rows=0), names
        error = partial(self._error, sample, validation, timeless.ridge)
        best = error(matrix := kernel(sample.features))
        for name, combine, terms in self._terms(timeless.ridge):
            errors = [error(combine(matrix, term(sample.features))) for term in terms]
            if min(errors) < (1 - _WORTHWHILE) * best:
                best, term = min(errors), terms[int(np.argmin(errors))]
                kernel, matrix = combine(kernel, term), combine(matrix, term(sample.features))
                names.append(name)
        return replace(timeless, kernel=kernel, rows=0), names  # its ridge is open again

    @property
    def _others(self) -> Array:
        return 1.0 * (np.arange(self.dataset.sample.features.shape[1]) != self.place)

    def _terms(self, ridge: float) -> list[tuple[str, Callable[[Any, Any], Any], list[Kernel]]]:
        times, horizon, ridge = self.validation.times, float(self.validation.horizon), ridge or 1.0
        in_time = partial(Kernel, columns=[self.place])
        trend = in_time(
            "linear", centre=[times.mean()], stretch=[1 / times.std()], scale=_TREND * ridge
        )
        levels = [
            in_time("matern", gamma=1 / (length * horizon), scale=size * ridge)
            for length, size in product(_LEVEL_LENGTHS, _LEVELS)
        ]
        drifts = [in_time("exponential", gamma=1 / (n * np.ptp(times))) for n in _DRIFT_LENGTHS]
        return [("trend", add, [trend]), ("wandering level", add, levels), ("drift", mul, drifts)]

    def _error(self, sample: Sample, validation: Forward, ridge: float, matrix: Array) -> float:
        (whole,) = validation.rounds(1, most=_PREDICTIONS)
        if not len(whole.rows):
            return np.inf
        given = replace(sample, features=matrix, rows=np.arange(len(sample)))
        candidate = Candidate(Kernel("precomputed"), "none", ridge=ridge)
        search = replace(self.search, route="dense")
        missed = forward.residuals(candidate, given, validation.times, whole, search)
        return float(np.mean(sample[whole.rows].mean(missed**2) / sample.variances))
