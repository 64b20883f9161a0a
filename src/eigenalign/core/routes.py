"""From a sample to its modes, exactly or through landmarks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from eigenalign.core.arrays import Array, to_device
from eigenalign.core.kernels import Kernel
from eigenalign.core.nystrom import Sketch, choose_landmarks
from eigenalign.core.sample import Sample
from eigenalign.core.spectrum import Modes, decompose
from eigenalign.core.streams import Stream

_CANDIDATES_PER_LANDMARK = 4


@dataclass(frozen=True, eq=False)
class Route:
    """A kernel, and how it is decomposed."""

    kernel: Kernel
    intercept: bool = False
    landmarks: Array | None = None
    """For the low-rank route, places in the sample. None for the dense route."""
    device: str = "cpu"

    def with_landmarks(self, sample: Sample, count: int, seed: int) -> Self:
        """The low-rank route with up to `count` landmarks, from a random draw of candidates."""
        order = Stream.LANDMARK_CANDIDATES.generator(seed).permutation(len(sample))
        candidates = order[: max(_CANDIDATES_PER_LANDMARK * count, 10_000)]
        features = to_device(sample.features[candidates], self.device)
        chosen = candidates[choose_landmarks(self.kernel, features, count, seed)]
        # A kernel that is 0 on every row needs no landmark, and its dense route is as good.
        return replace(self, landmarks=chosen) if len(chosen) else self

    def matrix(self, sample: Sample) -> Array:
        """The kernel matrix, or on the low-rank route the moments that stand for it."""
        if self.landmarks is not None:
            return self.sketch(sample).moments(sample.weights)
        return self.kernel(to_device(sample.inputs_for(self.kernel, sample), self.device))

    def modes(self, sample: Sample, matrix: Array | None = None) -> Modes:
        """The decomposition of `matrix`, which is computed if it is not given and is destroyed."""
        matrix = self.matrix(sample) if matrix is None else matrix
        if self.landmarks is not None:
            return self.sketch(sample).decompose(matrix, sample.weights, intercept=self.intercept)
        return decompose(matrix, sample.weights, intercept=self.intercept, overwrite=True)

    def sketch(self, sample: Sample) -> Sketch:
        """The low-rank route's view of the sample."""
        landmarks = to_device(sample.features[self.landmarks], self.device)
        return Sketch(self.kernel, sample.features, landmarks)

    def trace(self, sample: Sample) -> float:
        """The weighted sum of k(x, x): the scale that ridges are measured on."""
        if self.kernel.family == "precomputed":
            return float(sample.weights @ sample.features[np.arange(len(sample)), sample.rows])
        return float(sample.weights @ self.kernel.diagonal(sample.features))

    def arguments(self) -> dict[str, Any]:
        """What `from_arguments` needs, as plain values."""
        landmarks = None if self.landmarks is None else self.landmarks.tolist()
        plain = {"intercept": self.intercept, "landmarks": landmarks}
        return {"kernel": self.kernel.arguments(), **plain}

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any], device: str) -> Self:
        """The route on `device`."""
        landmarks = None if arguments["landmarks"] is None else np.array(arguments["landmarks"])
        return cls(Kernel(**arguments["kernel"]), arguments["intercept"], landmarks, device)
