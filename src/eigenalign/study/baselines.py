"""What a kernel has to beat, and how sure a difference between two errors is."""

import numpy as np

from eigenalign.core.arrays import Array, to_numpy
from eigenalign.core.sample import Sample
from eigenalign.core.solvers import Dense, Solver
from eigenalign.kernels.kernel import Kernel
from eigenalign.options import Search
from eigenalign.study.ridges import scan_ridges
from eigenalign.study.routing import dense_rows
from eigenalign.study.scaling import standardised


def mean_residuals(sample: Sample) -> Array:
    """The residuals (n, t) from the weighted mean of the other units."""
    validation, centred = sample.validation, sample.targets - sample.mean(sample.targets)
    sums = np.column_stack([validation.totals(sample.weights * y) for y in centred.T])
    others = sample.weights.sum() - validation.totals(sample.weights)
    return centred + sums[validation.units] / others[validation.units, None]


def linear_residuals(sample: Sample, seed: int) -> Array:
    """The held-out residuals (n, t) of ridge regression on standardised inputs, at its best."""
    kernel, search = standardised(Kernel("linear"), sample), Search()
    solver: Solver = (dense := Dense(intercept=True))
    if len(sample) > min(2 * (width := sample.features.shape[1]), dense_rows(search)):
        solver = dense.sketched(kernel, sample, min(width, 2000), seed)  # exact: p rows span it
    path = scan_ridges(kernel, solver.modes(kernel, sample), sample, search).best
    return to_numpy(sample.validation.residuals(path)[0])


def estimate(losses: Array, sample: Sample) -> tuple[float, float]:
    """The weighted mean of `losses` (n,), and its standard error over the validation's units."""
    mean, count = float(sample.mean(losses)), sample.validation.count
    pulls = sample.validation.totals(sample.weights * (losses - mean)) / sample.weights.sum()
    return mean, float(np.hypot.reduce(np.abs(pulls)) * np.sqrt(count / (count - 1)))
