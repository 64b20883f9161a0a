"""The held-out error of one kernel along the ridges."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array, floats, on_device_of, slices, threads_for, to_numpy
from eigenalign.core.direct import direct_residuals
from eigenalign.core.own_ridges import OwnRidges
from eigenalign.core.ridge import RidgePath, fit_path
from eigenalign.core.sample import Sample
from eigenalign.core.solvers import Dense
from eigenalign.core.spectrum import Modes
from eigenalign.core.streams import Stream
from eigenalign.kernels.kernel import Kernel
from eigenalign.options import Search

# Multiples of the trace, from just above rounding error to a fit that is nearly the mean.
RIDGE_GRID = np.logspace(-11.2, 0.8, 31)
_OF_THE_PATH = ("ridges", "means", "weighted", "projections")
_OWN = ("ridges", "errors", "variances", "rows", "each")
MANY_TARGETS = 100
_WORTH_OWN_RIDGES = 0.02  # a relative gain
_SCORED_ROWS = 30_000
_SCORED_NUMBERS = 3 * 10**7


@dataclass(frozen=True, eq=False)
class RidgeScan:
    """A ridge path and its held-out errors."""

    path: RidgePath
    ridges: Array
    """Ascending, shape (R,)."""
    errors: Array
    """Mean squared errors, shape (R, t)."""
    variances: Array
    rows: Array
    """The places of the rows that were scored."""
    each: bool
    """Whether each target may have a ridge of its own."""

    @property
    def scores(self) -> Array:
        """The errors as shares of the targets' variances, averaged; shape (R,)."""
        return np.mean(self.errors / self.variances, axis=1)

    @property
    def place(self) -> int:
        """The best ridge's place. Among ridges that tie but for rounding, the largest wins."""
        return int(_best_places(self.scores))

    @cached_property
    def places(self) -> Array:
        """Each target's place: its own best, if that gains enough over one ridge for all."""
        shares = self.errors / self.variances
        own, shared = _best_places(shares), np.full(shares.shape[1], self.place)
        gain = 1 - _typical(shares.min(axis=0)) / _typical(shares[self.place])
        many = len(own) > MANY_TARGETS  # where a few good targets would be lost in the mean
        return own if self.each and (many or gain > _WORTH_OWN_RIDGES) else shared

    @property
    def fit(self) -> OwnRidges:
        return OwnRidges(self.path, self.ridges[self.places])

    @property
    def fit_errors(self) -> Array:
        """Each target's error in that fit, shape (t,)."""
        return self.errors[self.places, np.arange(len(self.places))]

    @property
    def ridge(self) -> float:
        return float(self.ridges[self.place])

    @property
    def score(self) -> float:
        """With own ridges it is a geometric mean, lest noisy targets drown a clean one."""
        if not self.each:
            return float(self.scores[self.place])
        return _typical(self.errors.min(axis=0) / self.variances)

    @property
    def best(self) -> RidgePath:
        return self.path.at(self.ridge)

    def arrays(self) -> dict[str, Array]:
        """What `from_arrays` needs besides the modes."""
        return {name: getattr(self.path, name) for name in _OF_THE_PATH} | {
            name: np.asarray(getattr(self, name)) for name in _OWN
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], modes: Modes) -> Self:
        path = {name: on_device_of(arrays[name], modes.roots) for name in _OF_THE_PATH}
        return cls(RidgePath(modes, **path), *(arrays[name] for name in _OWN))


def has_own_ridges(sample: Sample) -> bool:
    """Several targets may each have a ridge. Classes share one, so that their scores compare."""
    return sample.targets.shape[1] > 1 and not (np.abs(sample.targets) == 1).all()


def _best_places(scores: Array) -> Array:
    best = scores <= scores.min(axis=0) * (1 + 1e-5) + 1e-24
    return len(scores) - 1 - best[::-1].argmax(axis=0)


def _typical(shares: Array) -> float:
    return float(np.exp(np.mean(np.log(shares + 1e-12))))


def scan_ridges(kernel: Kernel, modes: Modes, sample: Sample, search: Search) -> RidgeScan:
    """Fit all rows at every ridge, and score up to about 30,000 of them."""
    if search.ridges is None:
        ridges = (kernel.trace(sample) or 1.0) * RIDGE_GRID
        ridges = ridges[ridges >= min(modes.tolerance, ridges[-1])]
        if sample.targets.shape[1] > MANY_TARGETS and modes.rank:
            # Far below the least eigenvalue all ridges fit alike, so one stands for them.
            alike = np.count_nonzero(ridges < float(modes.eigenvalues[modes.rank - 1]) / 30)
            ridges = ridges[np.union1d([alike // 2], np.arange(alike, len(ridges)))]
    else:
        ridges = np.unique(floats(search.ridges))
    return scored(fit_path(modes, sample.targets, ridges), sample, search)


def scored(path: RidgePath, sample: Sample, search: Search) -> RidgeScan:
    """The scan of a path that has been fitted, under the sample's validation."""
    ridges = to_numpy(path.ridges)
    rows = sample.validation.whole_units(_SCORED_ROWS, Stream.SCORED_ROWS.generator(search.seed))
    weights = sample.weights[rows] / sample.weights[rows].sum()

    # Each ridge holds its residuals, and a square block for each group in a batch of rows.
    largest = min(np.bincount(sample.validation.units).max(), len(path.projections))
    held = len(rows) * sample.targets.shape[1] + largest * max(largest, min(len(rows), 8192))
    at_once = max(1, _SCORED_NUMBERS // held)
    errors = []
    for part in slices(len(ridges), at_once):
        residuals = to_numpy(sample.validation.residuals(path.at(ridges[part]), rows))
        errors.append(weights @ np.square(residuals, out=residuals))
    return RidgeScan(
        path, ridges, np.concatenate(errors), sample.variances, rows, has_own_ridges(sample)
    )


def at_given_ridge(kernel: Kernel, ridge: float, search: Search) -> tuple[Kernel, float]:
    """The same fit at the nearest of any ridges that the user gave: only their ratio matters."""
    if search.ridges is None:
        return kernel, ridge
    given = floats(search.ridges).ravel()
    nearest = float(min(given, key=lambda one: abs(np.log((one or 1e-300) / ridge))))
    return kernel * (nearest / ridge or 1.0), nearest


def residuals_at(kernel: Kernel, ridge: float, sample: Sample, search: Search) -> Array:
    """The held-out residuals (n, t) of a dense fit at one ridge, by a Cholesky factor if it can."""
    solver = Dense(bool(search.intercept), search.device)
    with threads_for(len(sample)):
        if ridge > 0:
            with suppress(np.linalg.LinAlgError):
                matrix = solver.matrix(kernel, sample)
                return to_numpy(direct_residuals(matrix, sample, ridge, intercept=solver.intercept))
        path = fit_path(solver.modes(kernel, sample), sample.targets, ridge)
        return to_numpy(sample.validation.residuals(path)[0])
