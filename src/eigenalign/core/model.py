"""A fit that predicts new rows, with jackknife+ intervals (Barber et al. 2021).

The fit without group g is the full fit minus a fit to g's held-out residuals alone. So each
leave-out model is stored as a shift of the coefficients, and needs no refit.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array, on_device_of, slices, to_numpy
from eigenalign.core.heldout import held_out_residuals
from eigenalign.core.kernels import Kernel
from eigenalign.core.ridge import RidgePath
from eigenalign.core.routes import Route
from eigenalign.core.sample import Sample
from eigenalign.core.streams import Stream
from eigenalign.errors import InputError

_CALIBRATION_ROWS = 2000
_STORED_SHIFTS = 10**7  # numbers


@dataclass(frozen=True, eq=False)
class Jackknife:
    """The leave-out models of G groups, and the residuals of c rows in them."""

    slope_shifts: Array
    """Shape (m, G, t)."""
    intercept_shifts: Array
    """Shape (G, t)."""
    owners: Array
    """Which of the G groups each residual belongs to, shape (c,)."""
    margins: Array
    """The absolute held-out residuals, shape (c, t)."""

    @classmethod
    def of(cls, path: RidgePath, sample: Sample, seed: int) -> Self:
        """Calibrate a path with one ridge on at most 2000 random rows."""
        modes, targets = path.modes, sample.targets.shape[1]
        count = np.clip(_STORED_SHIFTS // max(path.projections.shape[0] * targets, 1), 100, None)
        order = Stream.CALIBRATION_ROWS.generator(seed).permutation(len(sample))
        scored = order[: min(count, _CALIBRATION_ROWS)]
        groups, owners = np.unique(sample.groups[scored], return_inverse=True)
        rows = np.flatnonzero(np.isin(sample.groups, groups))
        residuals = to_numpy(held_out_residuals(path, sample.groups, rows)[0])

        # Each group's residuals, with zeros on all other rows, are one more set of targets.
        projections, means, constant = 0, 0, modes.constant
        for part in slices(len(rows), 1024):
            member = sample.groups[rows[part], None] == groups
            spread = (member[:, :, None] * residuals[part, None]).reshape(len(member), -1)
            spread = on_device_of(spread, constant)
            projections += modes.project(modes.roots[rows[part]][:, None] * spread, rows[part])
            means += constant[rows[part]] ** 2 @ spread
        slopes, intercepts = replace(path, means=means, projections=projections).coefficients()
        return cls(
            to_numpy(slopes[0]).reshape(-1, len(groups), targets),
            to_numpy(intercepts[0]).reshape(len(groups), targets),
            owners,
            np.abs(residuals[np.searchsorted(rows, scored)]),
        )

    def ends(self, kernel_rows: Array, predictions: Array, coverage: float) -> Array:
        """The lower and upper ends, shape (2, rows, t). Too few residuals give infinite ends."""
        count = len(self.owners)
        rank = math.floor((1 - coverage) * (count + 1) + 1e-9)
        if rank < 1:
            return np.array([-np.inf, np.inf])[:, None, None] + predictions
        shifts = np.tensordot(kernel_rows, self.slope_shifts, 1) + self.intercept_shifts
        left_out = predictions[:, None] - shifts[:, self.owners]
        lower = np.partition(left_out - self.margins, rank - 1, axis=1)[:, rank - 1]
        upper = np.partition(left_out + self.margins, count - rank, axis=1)[:, count - rank]
        return np.stack([lower, upper])


@dataclass(frozen=True, eq=False)
class Model:
    """Predicts k(x, centres).slopes + intercepts, on the CPU."""

    kernel: Kernel
    centres: Array
    """The training rows or the landmarks (m, p); for a precomputed kernel, its columns (m,)."""
    slopes: Array
    """Shape (m, t)."""
    intercepts: Array
    """Shape (t,)."""
    jackknife: Jackknife | None

    @classmethod
    def of(cls, path: RidgePath, route: Route, sample: Sample, jackknife: Jackknife | None) -> Self:
        """The model of a path with one ridge."""
        centres = sample.rows if route.kernel.family == "precomputed" else sample.features
        centres = centres.copy() if route.landmarks is None else centres[route.landmarks]
        slopes, intercepts = (to_numpy(values[0]) for values in path.coefficients())
        return cls(route.kernel, centres, slopes, intercepts, jackknife)

    def predict(self, features: Array) -> Array:
        """Shape (rows, t)."""
        return np.concatenate([predictions for _, predictions in self._blocks(features)])

    def intervals(self, features: Array, coverage: float = 0.9) -> Array:
        """The lower and upper ends, shape (2, rows, t)."""
        if self.jackknife is None:
            raise InputError("A model of class labels has no intervals.")
        if not 0.5 <= coverage < 1:
            raise InputError(f"The coverage must be from 0.5 to below 1, not {coverage}.")
        ends = [self.jackknife.ends(*block, coverage) for block in self._blocks(features)]
        return np.concatenate(ends, axis=1)

    def _blocks(self, features: Array) -> Iterator[tuple[Array, Array]]:
        for part in slices(len(features), 1024):
            if self.kernel.family == "precomputed":
                rows = self.kernel.scale * features[part][:, self.centres]
            else:
                rows = self.kernel(features[part], self.centres)
            yield rows, rows @ self.slopes + self.intercepts
