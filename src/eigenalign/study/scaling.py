"""How the inputs are scaled before a kernel sees them."""

from functools import cached_property

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.core.families import STATIONARY
from eigenalign.core.kernels import Kernel
from eigenalign.core.likelihood import fit_scales
from eigenalign.core.sample import Sample

_MOST_COLUMNS, _ROWS_PER_COLUMN = 64, 8
_LIKELIHOOD_ROWS = 1000


def standardised(kernel: Kernel, sample: Sample) -> Kernel:
    """The kernel on centred inputs of unit spread."""
    return kernel.replace(centre=sample.mean(sample.features), stretch=_standard_stretch(sample))


def _standard_stretch(sample: Sample) -> Array:
    """One over each column's standard deviation. Two-valued columns get a step of 1."""
    features = sample.features
    low, high = features.min(axis=0), features.max(axis=0)
    deviations = features - sample.mean(features)
    spread = np.sqrt(sample.mean(np.square(deviations, out=deviations)))
    spread = np.where(((features == low) | (features == high)).all(axis=0), high - low, spread)
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


class Scalings:
    """The scalings of one sample, each worked out when it is first needed."""

    def __init__(self, sample: Sample, seed: int, *, intercept: bool) -> None:
        self._sample, self._intercept = sample, intercept
        self._few = sample.drawn(_LIKELIHOOD_ROWS, seed)
        self._centre = sample.mean(sample.features)

    def applied(self, kernel: Kernel, scaling: str) -> Kernel | None:
        """The kernel on inputs that are scaled so, or None if the data does not allow it."""
        if scaling == "none":
            # With an intercept, centring changes no linear fit, and it saves digits.
            centred = kernel.family == "linear" and self._intercept and kernel.centre is None
            return kernel.replace(centre=self._centre) if centred else kernel
        stretch = self._standard
        if scaling == "per-column":
            count, varies = np.count_nonzero(stretch), np.ptp(self._few.targets, axis=0).any()
            allowed = 2 <= count <= min(_MOST_COLUMNS, len(self._few) / _ROWS_PER_COLUMN)
            if not (allowed and varies and kernel.family in STATIONARY):
                return None
            smooth = kernel.family == "rbf" or kernel.parameters.get("nu") == 2.5
            stretch = stretch.copy()
            stretch[stretch > 0] *= self._smooth if smooth else self._rough
        centred = self._intercept or kernel.family != "linear"
        return kernel.replace(centre=self._centre if centred else None, stretch=stretch)

    @cached_property
    def _standard(self) -> Array:
        return _standard_stretch(self._sample)

    @cached_property
    def _inputs(self) -> Array:
        return ((self._few.features - self._centre) * self._standard)[:, self._standard > 0]

    @cached_property
    def _rough(self) -> Array:
        count = self._inputs.shape[1]
        return fit_scales(self._inputs, self._few, np.full(count, 0.5 / count**0.5), smooth=False)

    @cached_property
    def _smooth(self) -> Array:
        return fit_scales(self._inputs, self._few, self._rough, smooth=True)
