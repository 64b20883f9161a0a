"""Jackknife+ intervals (Barber et al. 2021).

The fit without group g is the full fit minus a fit to g's held-out residuals alone. So each
leave-out model is stored as a shift of the coefficients, and needs no refit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array, on_device_of, slices, to_numpy
from eigenalign.core.ridge import RidgePath
from eigenalign.core.sample import Sample
from eigenalign.core.streams import Stream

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
    def of(
        cls,
        path: RidgePath,
        sample: Sample,
        seed: int,
        corrected: Callable[[Array, Array], Array] = lambda rows, residuals: residuals,
    ) -> Self:
        """Calibrate a path with one ridge on at most 2000 random rows.

        `corrected` turns the path's own residuals of some rows into those to expect of new rows.
        """
        modes, targets = path.modes, sample.targets.shape[1]
        count = np.clip(_STORED_SHIFTS // max(path.projections.shape[0] * targets, 1), 100, None)
        order = Stream.CALIBRATION_ROWS.generator(seed).permutation(len(sample))
        scored = order[: min(count, _CALIBRATION_ROWS)]
        groups, owners = np.unique(sample.validation.units[scored], return_inverse=True)
        rows = np.flatnonzero(np.isin(sample.validation.units, groups))
        residuals = to_numpy(sample.validation.residuals(path, rows)[0])

        # Each group's residuals, with zeros on all other rows, are one more set of targets.
        projections, means, constant = 0, 0, modes.constant
        for part in slices(len(rows), 1024):
            member = sample.validation.units[rows[part], None] == groups
            spread = (member[:, :, None] * residuals[part, None]).reshape(len(member), -1)
            spread = on_device_of(spread, constant)
            projections += modes.project(modes.roots[rows[part]][:, None] * spread, rows[part])
            means += constant[rows[part]] ** 2 @ spread
        slopes, intercepts = replace(path, means=means, projections=projections).coefficients()
        return cls(
            to_numpy(slopes[0]).reshape(-1, len(groups), targets),
            to_numpy(intercepts[0]).reshape(len(groups), targets),
            owners,
            np.abs(corrected(scored, residuals[np.searchsorted(rows, scored)])),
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
