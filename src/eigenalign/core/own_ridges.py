"""A fit in which each target has a ridge of its own, from one decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eigenalign.core.arrays import EPSILON, Array, to_numpy
from eigenalign.core.expansion import Expansion
from eigenalign.core.heldout import ErrorSplit
from eigenalign.core.ridge import RidgePath
from eigenalign.core.validation import Validation


@dataclass(frozen=True, eq=False)
class OwnRidges:
    """Its results are NumPy arrays, wherever the path lives."""

    path: RidgePath
    ridges: Array
    """Shape (t,)."""

    def expansion(self, centres: Array) -> Expansion:
        parts = [Expansion.of(path, centres) for path in self._paths()]
        slopes, intercepts = [one.slopes for one in parts], [one.intercepts for one in parts]
        return Expansion(centres, self._joined(slopes), self._joined(intercepts))

    def residuals(self, validation: Validation, rows: Array | None = None) -> Array:
        """The held-out ones, shape (rows, t). `rows` are whole units."""
        return self._joined([validation.residuals(path, rows)[0] for path in self._paths()])

    def split_error(self, validation: Validation) -> ErrorSplit:
        """A singular kernel has no split at ridge 0, and gets that of the least ridge above."""
        modes, ridges = self.path.modes, self.ridges
        if modes.rank < len(modes.eigenvalues):
            ridges = np.where(ridges > 0, ridges, modes.tolerance or EPSILON)
        fit = replace(self, ridges=ridges)
        splits = [vars(validation.split_error(path)) for path in fit._paths()]
        return ErrorSplit(
            **{name: fit._joined([one[name] for one in splits]) for name in splits[0]}
        )

    def _paths(self) -> Iterator[RidgePath]:
        """A path for each distinct ridge, rising, with the targets that have it."""
        path = self.path
        for ridge in (distinct := np.unique(self.ridges)):
            own = np.flatnonzero(self.ridges == ridge) if len(distinct) > 1 else slice(None)
            parts = path.means[own], path.weighted[:, own], path.projections[:, own]
            yield RidgePath(path.modes, path.ridges, *parts).at(ridge)

    def _joined(self, parts: list[Array]) -> Array:
        """The results of `_paths`, with their targets on the last axis back in order."""
        whole = np.concatenate([to_numpy(part) for part in parts], axis=-1)
        return whole[..., np.argsort(np.argsort(self.ridges, kind="stable"))]
