"""The held-out error of one kernel along the ridges."""

from dataclasses import dataclass

import numpy as np

from eigenalign.core.arrays import Array, floats, slices, to_numpy
from eigenalign.core.ridge import RidgePath, fit_path
from eigenalign.core.sample import Sample
from eigenalign.core.spectrum import Modes
from eigenalign.core.streams import Stream
from eigenalign.kernels.kernel import Kernel
from eigenalign.options import Search

# Multiples of the trace, from just above rounding error to a fit that is nearly the mean.
RIDGE_GRID = np.logspace(-11.2, 0.8, 31)
_SCORED_ROWS = 100_000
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


def scan_ridges(kernel: Kernel, modes: Modes, sample: Sample, search: Search) -> RidgeScan:
    """Fit all rows at every ridge, and score up to about 100,000 of them."""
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
