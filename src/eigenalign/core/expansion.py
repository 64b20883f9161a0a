"""A fit as it predicts: k(x, centres).slopes + intercepts, on the CPU."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array, slices, to_numpy
from eigenalign.core.kernel_like import KernelLike
from eigenalign.core.ridge import RidgePath


@dataclass(frozen=True, eq=False)
class Expansion:
    centres: Array
    """What `KernelLike.against` takes: m training rows or landmarks."""
    slopes: Array
    """Shape (m, t)."""
    intercepts: Array
    """Shape (t,)."""

    @classmethod
    def of(cls, path: RidgePath, centres: Array) -> Self:
        """The expansion of a path with one ridge."""
        slopes, intercepts = (to_numpy(values[0]) for values in path.coefficients())
        return cls(centres, slopes, intercepts)

    def predict(self, kernel: KernelLike, features: Array) -> Array:
        """Shape (rows, t)."""
        blocks = (
            kernel.against(features[part], self.centres) for part in slices(len(features), 1024)
        )
        return np.concatenate([rows @ self.slopes + self.intercepts for rows in blocks])
