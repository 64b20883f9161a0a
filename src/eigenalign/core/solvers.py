"""From a kernel and a sample to their modes, exactly or through landmarks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from eigenalign.core.arrays import Array, to_device, to_numpy
from eigenalign.core.kernel_like import KernelLike
from eigenalign.core.nystrom import Sketch, SketchedModes, choose_landmarks
from eigenalign.core.sample import Sample
from eigenalign.core.spectrum import Modes, Spectrum, decompose
from eigenalign.core.streams import Stream

_CANDIDATES_PER_LANDMARK = 4
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class Solver(ABC):
    """How a kernel is decomposed on a sample."""

    intercept: bool = False
    device: str = "cpu"

    route: ClassVar[str]

    @abstractmethod
    def matrix(self, kernel: KernelLike, sample: Sample) -> Array:
        """The kernel matrix, or what stands for it."""

    @abstractmethod
    def decompose(self, kernel: KernelLike, sample: Sample, matrix: Array) -> Modes:
        """The modes of the result of `matrix`, which is destroyed."""

    @abstractmethod
    def restore(self, kernel: KernelLike, sample: Sample, basis: Array, **rest: Any) -> Modes:
        """The modes from their `basis` and their other arrays, as they were stored."""

    @abstractmethod
    def centres(self, kernel: KernelLike, sample: Sample) -> Array:
        """What a new row is compared with, to predict it."""

    @abstractmethod
    def for_fewer(self, sample: Sample, count: int) -> "Solver":
        """A solver of the same capacity for `count` of the sample's rows."""

    @abstractmethod
    def trace_left_out(self, kernel: KernelLike, sample: Sample, modes: Modes) -> float:
        """The share of the kernel's trace that the modes lack."""

    def modes(self, kernel: KernelLike, sample: Sample) -> Modes:
        return self.decompose(kernel, sample, self.matrix(kernel, sample))

    def state(self) -> dict[str, Any]:
        """What `from_state` needs, as plain values."""
        return {"intercept": self.intercept}

    @staticmethod
    def from_state(state: dict[str, Any], device: str) -> "Solver":
        if "landmarks" in state:
            return LowRank(state["intercept"], device, np.array(state["landmarks"]))
        return Dense(state["intercept"], device)


@dataclass(frozen=True, eq=False)
class Dense(Solver):
    """The exact decomposition of all n rows."""

    route = "dense"

    def matrix(self, kernel: KernelLike, sample: Sample) -> Array:
        return kernel.against(sample.features, kernel.centres(sample), self.device)

    def decompose(self, kernel: KernelLike, sample: Sample, matrix: Array) -> Modes:
        return decompose(matrix, sample.weights, intercept=self.intercept, overwrite=True)

    def restore(self, kernel: KernelLike, sample: Sample, basis: Array, **rest: Any) -> Modes:
        return Spectrum(**rest, eigenvectors=basis)

    def centres(self, kernel: KernelLike, sample: Sample) -> Array:
        return kernel.centres(sample)

    def for_fewer(self, sample: Sample, count: int) -> Solver:
        return self

    def trace_left_out(self, kernel: KernelLike, sample: Sample, modes: Modes) -> float:
        return 0.0

    def sketched(
        self, kernel: KernelLike, sample: Sample, count: int, seed: int, ridge: float = 0.0
    ) -> Solver:
        """The low-rank solver with up to `count` landmarks, from a random draw of candidates.

        The `ridge` stands for the noise. What the landmarks leave of k(x, x) adds to the error in
        the same units, so none are added once that is a negligible share of the ridge.
        """
        order = Stream.LANDMARK_CANDIDATES.generator(seed).permutation(len(sample))
        candidates = order[: max(_CANDIDATES_PER_LANDMARK * count, 10_000)]
        features = to_device(sample.features[candidates], self.device)
        enough = _NEGLIGIBLE * ridge / sample.weights.mean()
        chosen = candidates[choose_landmarks(kernel, features, count, seed, enough)]
        # A kernel that is 0 on every row needs no landmark, and its dense route is as good.
        return LowRank(self.intercept, self.device, chosen) if len(chosen) else self


@dataclass(frozen=True, eq=False)
class LowRank(Solver):
    """Nystrom's approximation. `Dense.sketched` chooses its landmarks for one kernel."""

    landmarks: Array = None
    """Places in the sample."""
    whole: Sample | None = None
    """That sample, if only some of its rows are being solved."""

    route = "low-rank"

    def matrix(self, kernel: KernelLike, sample: Sample) -> Array:
        return self._sketch(kernel, sample).moments(sample.weights)

    def decompose(self, kernel: KernelLike, sample: Sample, matrix: Array) -> Modes:
        sketch = self._sketch(kernel, sample)
        return sketch.decompose(matrix, sample.weights, intercept=self.intercept)

    def restore(self, kernel: KernelLike, sample: Sample, basis: Array, **rest: Any) -> Modes:
        return SketchedModes(**rest, transform=basis, sketch=self._sketch(kernel, sample))

    def centres(self, kernel: KernelLike, sample: Sample) -> Array:
        return (self.whole or sample).features[self.landmarks]

    def for_fewer(self, sample: Sample, count: int) -> Solver:
        if count <= len(self.landmarks):
            return Dense(self.intercept, self.device)
        return replace(self, whole=sample)

    def trace_left_out(self, kernel: KernelLike, sample: Sample, modes: Modes) -> float:
        spanned = float(modes.eigenvalues.sum())
        if modes.mean_row is not None:  # the intercept took the mean of the features with it
            row, own = to_numpy(modes.mean_row), kernel(self.centres(kernel, sample))
            spanned += sample.weights.sum() * row @ np.linalg.solve(own, row)
        return max(0.0, float(1 - spanned / kernel.trace(sample)))

    def state(self) -> dict[str, Any]:
        return super().state() | {"landmarks": self.landmarks.tolist()}

    def _sketch(self, kernel: KernelLike, sample: Sample) -> Sketch:
        return Sketch(kernel, sample.features, to_device(self.centres(kernel, sample), self.device))
