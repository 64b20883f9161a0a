"""A fit as it predicts: k(x, centres).slopes + intercepts, on the CPU."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array, slices, to_numpy
from eigenalign.core.jackknife import Jackknife
from eigenalign.core.kernel_like import KernelLike
from eigenalign.core.ridge import RidgePath
from eigenalign.errors import InputError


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
        return np.concatenate([predictions for _, predictions in self._blocks(kernel, features)])

    def intervals(
        self, kernel: KernelLike, features: Array, jackknife: Jackknife, coverage: float
    ) -> Array:
        """The lower and upper ends, shape (2, rows, t)."""
        if not 0.5 <= coverage < 1:
            raise InputError(f"The coverage must be from 0.5 to below 1, not {coverage}.")
        ends = [jackknife.ends(*block, coverage) for block in self._blocks(kernel, features)]
        return np.concatenate(ends, axis=1)

    def _blocks(self, kernel: KernelLike, features: Array) -> Iterator[tuple[Array, Array]]:
        for part in slices(len(features), 1024):
            rows = kernel.against(features[part], self.centres)
            yield rows, rows @ self.slopes + self.intercepts
