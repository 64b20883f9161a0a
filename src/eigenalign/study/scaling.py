"""How the inputs are scaled before a kernel sees them."""

from functools import cached_property
from typing import cast

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.core.sample import Sample
from eigenalign.kernels.families.stationary import Stationary
from eigenalign.kernels.kernel import Kernel
from eigenalign.kernels.likelihood import fit_scales

_MOST_COLUMNS, _ROWS_PER_COLUMN = 64, 8
_FIRST_RIDGE = 0.03  # beside a kernel whose diagonal is 1
_STEPS, _STEPS_FROM_NEARBY = 30, 10


def standardised(kernel: Kernel, sample: Sample, scaled: Array = False) -> Kernel:
    """The kernel on centred inputs of unit spread. Those in the mask `scaled` keep their own."""
    stretch = np.where(scaled, 1, standard_stretch(sample))
    return kernel.replace(centre=sample.mean(sample.features), stretch=stretch)


def standard_stretch(sample: Sample) -> Array:
    """One over each column's standard deviation. Two-valued columns get a step of 1."""
    features = sample.features
    low, high = features.min(axis=0), features.max(axis=0)
    deviations = features - sample.mean(features)
    spread = np.sqrt(sample.mean(np.square(deviations, out=deviations)))
    spread = np.where(((features == low) | (features == high)).all(axis=0), high - low, spread)
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


class Scalings:
    """The scalings of one sample, each worked out when it is first needed."""

    def __init__(self, sample: Sample, *, intercept: bool) -> None:
        self._sample, self._intercept = sample, intercept
        self._centre = sample.mean(sample.features)

    def applied(self, kernel: Kernel, scaling: str) -> Kernel:
        """The kernel on inputs that are "standard", or whose scaling is "none"."""
        own = slice(None) if kernel.columns is None else kernel.columns
        if scaling == "none":
            # Where centring changes no fit, it saves digits.
            centred = kernel.form.affine and self._intercept and kernel.centre is None
            return kernel.replace(centre=self._centre[own]) if centred else kernel
        centre = self._centre[own] if self._intercept or not kernel.form.affine else None
        return kernel.replace(centre=centre, stretch=self._standard[own])

    def allow_per_column(self, rows: Sample) -> bool:
        """Whether the data can bear a length scale for each column, fitted on `rows`."""
        most = min(_MOST_COLUMNS, len(self._sample) / _ROWS_PER_COLUMN)
        varies = np.ptp(rows.targets, axis=0).any()
        return bool(varies and 2 <= np.count_nonzero(self._standard) <= most)

    def per_column(self, kernel: Kernel, rows: Sample) -> Kernel:
        """A stationary kernel with a length scale for each column, fitted on `rows`."""
        start = self.applied(kernel, "standard").suited_to(rows.features).widened(1)
        return self._fitted(start, rows, _FIRST_RIDGE, _STEPS)

    def refitted(self, kernel: Kernel, ridge: float, rows: Sample) -> Kernel:
        """A kernel that has a length scale for each column, with those fitted again on `rows`."""
        return self._fitted(kernel, rows, ridge / rows.weights.mean(), _STEPS_FROM_NEARBY)

    def _fitted(self, kernel: Kernel, rows: Sample, ridge: float, steps: int) -> Kernel:
        """The scales take over the bandwidth, which is then 1."""
        unit, varying = kernel.replace(gamma=1.0), self._standard > 0
        form = cast(Stationary, unit.form)
        standard = self._standard[varying]
        inputs = (rows.features - self._centre)[:, varying] * standard
        start = np.array(kernel.stretch)[varying] / standard
        start *= kernel.parameters["gamma"] ** (1 / form.power)
        stretch = self._standard.copy()
        stretch[varying] *= fit_scales(form, inputs, rows, start, ridge, steps)
        return unit.replace(stretch=stretch)

    @cached_property
    def _standard(self) -> Array:
        return standard_stretch(self._sample)
