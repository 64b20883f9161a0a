"""What a kernel has to beat, and how sure a difference between two errors is."""

import numpy as np

from eigenalign.core.arrays import Array, to_numpy
from eigenalign.core.heldout import held_out_residuals
from eigenalign.core.kernels import Kernel
from eigenalign.core.routes import Route
from eigenalign.core.sample import Sample
from eigenalign.study.options import DENSE_ROWS, Options
from eigenalign.study.scaling import standardised
from eigenalign.study.scoring import sweep


def mean_residuals(sample: Sample) -> Array:
    """The residuals (n, t) from the weighted mean of the other groups."""
    centred = sample.targets - sample.mean(sample.targets)
    sums = np.column_stack([np.bincount(sample.groups, sample.weights * y) for y in centred.T])
    others = sample.weights.sum() - np.bincount(sample.groups, sample.weights)
    return centred + sums[sample.groups] / others[sample.groups, None]


def linear_residuals(sample: Sample, seed: int) -> Array:
    """The held-out residuals (n, t) of ridge regression on standardised inputs, at its best."""
    route = Route(standardised(Kernel("linear"), sample), intercept=True)
    if len(sample) > min(2 * (width := sample.features.shape[1]), DENSE_ROWS):
        route = route.with_landmarks(sample, min(width, 2000), seed)  # exact: p rows span it
    return to_numpy(held_out_residuals(sweep(sample, route, Options()).best, sample.groups)[0])


def estimate(losses: Array, sample: Sample) -> tuple[float, float]:
    """The weighted mean of `losses` (n,) and its standard error, with groups as the units."""
    mean, count = float(sample.mean(losses)), len(np.unique(sample.groups))
    pulls = np.bincount(sample.groups, sample.weights * (losses - mean)) / sample.weights.sum()
    return mean, float(np.hypot.reduce(np.abs(pulls)) * np.sqrt(count / (count - 1)))
