"""Jackknife+ intervals (Barber et al. 2021), as a model of format 1 holds them."""

import math
from dataclasses import dataclass

import numpy as np

from eigenalign.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Jackknife:
    """The leave-out models of G groups, as shifts of the fit, and the residuals of c rows."""

    slope_shifts: Array
    """Shape (m, G, t)."""
    intercept_shifts: Array
    """Shape (G, t)."""
    owners: Array
    """Which of the G groups each residual belongs to, shape (c,)."""
    margins: Array
    """The absolute held-out residuals, shape (c, t)."""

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
