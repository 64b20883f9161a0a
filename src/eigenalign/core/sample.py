"""The rows that a kernel matrix is built on. They stay in main memory, wherever the kernel goes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from eigenalign.core.arrays import Array, columns, floats
from eigenalign.core.grouping import joined, row_keys, subsample
from eigenalign.core.kernels import Kernel
from eigenalign.core.streams import Stream
from eigenalign.errors import InputError


@dataclass(frozen=True, eq=False)
class Sample:
    """n rows of a data set."""

    features: Array
    """Shape (n, p). For a precomputed kernel, a row's values with all of the data set's rows."""
    targets: Array
    """The labels as numbers, shape (n, t); t is 0 if the data has none."""
    rows: Array
    """Each row's place in the data set, shape (n,)."""
    weights: Array
    """Positive, shape (n,). A weight of 2 counts as the row twice."""
    groups: Array
    """Rows with the same integer here are held out together, shape (n,)."""

    @classmethod
    def of(
        cls,
        features: Array,
        targets: Array,
        weights: Array | None = None,
        groups: Array | None = None,
        rows: Array | None = None,
    ) -> Self:
        """The rows of positive weight, with identical rows put in one group."""
        features, count = columns(floats(features)), len(features)
        weights = np.ones(count) if weights is None else floats(weights)
        for name, values in (("weights", weights), ("groups", groups)):
            if values is not None and np.shape(values) != (count,):
                raise InputError(f"There are {count} rows, but {name} of shape {np.shape(values)}.")
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise InputError("The weights must be finite, not negative, and not all zero.")
        used = slice(None) if weights.all() else np.flatnonzero(weights)
        return cls(
            features[used],
            columns(floats(targets))[used],
            (np.arange(count) if rows is None else rows)[used],
            weights[used],
            joined(features[used], None if groups is None else np.asarray(groups)[used]),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(part[index] for part in vars(self).values()))

    def inputs_for(self, kernel: Kernel, training: "Sample") -> Array:
        """The first argument of `kernel` for the matrix between these rows and `training`."""
        return self.features[:, training.rows] if kernel.family == "precomputed" else self.features

    def mean(self, values: Array) -> Array:
        """The weighted mean of `values` (..., n, t) over the rows, shape (..., t)."""
        return self.weights @ values / self.weights.sum()

    @property
    def variances(self) -> Array:
        """Each target's variance, or 1 for a constant one; shape (t,)."""
        varies = (self.targets != self.targets[0]).any(axis=0)
        return np.where(varies, self.mean((self.targets - self.mean(self.targets)) ** 2), 1.0)

    @property
    def repeats(self) -> int:
        """How many rows have the features of an earlier row."""
        return len(self) - len(np.unique(row_keys(self.features)))

    def drawn(self, limit: int, seed: int) -> Self:
        """At most `limit` random rows, with exact copies merged into one of their summed weight.

        The draw does not depend on the order of the rows, and a larger one extends a smaller one.
        """
        keys = row_keys(self.groups[:, None], self.targets, self.features)
        _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
        taken = subsample(self.groups[firsts], limit, Stream.SEARCHED_ROWS.generator(seed))
        return replace(self[firsts[taken]], weights=np.bincount(copies, self.weights)[taken])
