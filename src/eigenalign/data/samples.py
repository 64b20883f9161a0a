"""The rows that a kernel matrix is built on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from eigenalign.core.arrays import Array, floats
from eigenalign.core.kernels import Kernel
from eigenalign.core.targets import label_targets
from eigenalign.data.store import File, load_arrays, save_arrays


@dataclass(frozen=True, eq=False)
class Sample:
    """n rows of a data set."""

    features: Array
    """Shape (n, p). For a precomputed kernel, a row's values with all of the data set's rows."""
    targets: Array
    """The labels as numbers, shape (n, t); t is 0 if the data has none."""
    rows: Array
    """Each row's place in the data set, shape (n,)."""
    weights: Array | None = None
    groups: Array | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(None if part is None else part[index] for part in vars(self).values()))

    def inputs_for(self, kernel: Kernel, training: "Sample") -> Array:
        """The first argument of `kernel` for the matrix between these rows and `training`."""
        return self.features[:, training.rows] if kernel.family == "precomputed" else self.features

    def save(self, path: File) -> None:
        """Write an .npz file."""
        save_arrays(path, **vars(self))

    @classmethod
    def load(cls, path: File) -> Self:
        """Read what `save` wrote."""
        return cls(**load_arrays(path))


def image_sample(images: Array, labels: Array, classes: Sequence[Any], part: slice) -> Sample:
    """A stretch of the sequence that takes the images of `classes` in turn, in their own order.

    A larger pool therefore extends a smaller one. Bytes are scaled to [0, 1].
    """
    members = [np.flatnonzero(labels == label) for label in classes]
    turns = np.concatenate([np.arange(len(rows)) for rows in members])
    rows = np.concatenate(members)[np.argsort(turns, kind="stable")][part]
    pixels = floats(images.reshape(len(images), -1)[rows])
    scaled = pixels / 255 if images.dtype == np.uint8 else pixels
    return Sample(scaled, label_targets(labels[rows], classes), rows)


def synthetic_sample(size: int, seed: int, dimension: int, span: Sequence[float] | None) -> Sample:
    """Unlabelled points: uniform on `span`, or else standard normal."""
    rng, shape = np.random.default_rng([seed, dimension, 1]), (size, dimension)
    points = rng.uniform(span[0], span[1], shape) if span else rng.standard_normal(shape)
    return Sample(points, np.empty((size, 0)), np.arange(size))
