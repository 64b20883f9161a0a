"""The held-out error of one kernel along the ridges."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array, floats, on_device_of, slices, threads_for, to_numpy
from eigenalign.core.direct import direct_residuals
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

    @property
    def scores(self) -> Array:
        """The errors as shares of the targets' variances, averaged; shape (R,)."""
        return np.mean(self.errors / self.variances, axis=1)

    @property
    def place(self) -> int:
        """The best ridge's place. Among ridges that tie but for rounding, the largest wins."""
        return int(np.flatnonzero(self.scores <= self.scores.min() * (1 + 1e-5) + 1e-24)[-1])

    @property
    def ridge(self) -> float:
        return float(self.ridges[self.place])

    @property
    def score(self) -> float:
        return float(self.scores[self.place])

    @property
    def best(self) -> RidgePath:
        return self.path.at(self.ridge)

    def arrays(self) -> dict[str, Array]:
        """What `from_arrays` needs besides the modes."""
        return {name: getattr(self.path, name) for name in _OF_THE_PATH} | {
            name: value for name, value in vars(self).items() if name != "path"
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], modes: Modes) -> Self:
        path = {name: on_device_of(arrays[name], modes.roots) for name in _OF_THE_PATH}
        own = (arrays[name] for name in ("ridges", "errors", "variances", "rows"))
        return cls(RidgePath(modes, **path), *own)


def scan_ridges(kernel: Kernel, modes: Modes, sample: Sample, search: Search) -> RidgeScan:
    """Fit all rows at every ridge, and score up to about 30,000 of them."""
    if search.ridges is None:
        ridges = (kernel.trace(sample) or 1.0) * RIDGE_GRID
        ridges = ridges[ridges >= min(modes.tolerance, ridges[-1])]
    else:
        ridges = np.unique(floats(search.ridges))
    path = fit_path(modes, sample.targets, ridges)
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
    return RidgeScan(path, ridges, np.concatenate(errors), sample.variances, rows)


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
