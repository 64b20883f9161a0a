"""A length scale for each input, from the marginal likelihood of the matching Gaussian process.

With A = S (K + 1) S + z I and each target's variance profiled out, the loss is

    n/2 sum_t log(y_t' A^-1 y_t) + t/2 log det A,

and its derivative is <W, dA> / 2 with W = t A^-1 - n sum_t a_t a_t' / (y_t.a_t), a_t = A^-1 y_t.
The added 1 stands in for the intercept. NumPy only: it runs on about a thousand rows.
"""

import numpy as np

from eigenalign.core.arrays import Array, add_to_diagonal
from eigenalign.core.distances import squared_euclidean
from eigenalign.core.sample import Sample

# A normal prior holds the log scales together, so that few rows cannot drive them far apart.
_PRIOR_WIDTH = 1.5
_STEPS = 30


def fit_scales(inputs: Array, sample: Sample, start: Array, *, smooth: bool) -> Array:
    """What to multiply each column of `inputs` (n, p) by; shape (p,), as for `start`.

    The kernel is exp(-r^2) if `smooth`, else Matern's with nu = 3/2 and gamma = 1.
    """
    from scipy.optimize import minimize

    roots = np.sqrt(sample.weights / sample.weights.mean())[:, None]
    targets = roots * (sample.targets - sample.mean(sample.targets))
    targets = targets[:, np.ptp(sample.targets, axis=0) > 0]
    found = minimize(
        penalised_loss,
        np.append(np.log(start), np.log(0.03)),
        args=(inputs - inputs.mean(axis=0), targets, roots, smooth),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-12, 6)] * len(start) + [(-16, 6)],
        options={"maxfun": _STEPS, "ftol": 1e-5},
    )
    return np.exp(found.x[:-1])


def penalised_loss(
    logarithms: Array, inputs: Array, targets: Array, roots: Array, smooth: bool
) -> tuple[float, Array]:
    """The loss for each row and its gradient, at the logarithms of the scales and of the ridge."""
    from scipy.linalg.blas import dsyrk
    from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

    (size, count), ridge = targets.shape, np.exp(logarithms[-1])
    points = inputs * np.exp(logarithms[:-1])
    matrix, slopes = _kernel_and_slopes(squared_euclidean(points, points), smooth)
    matrix += 1
    matrix *= roots
    matrix *= roots.T
    factor = dpotrf(add_to_diagonal(matrix, ridge).T, lower=True, overwrite_a=True)[0]
    duals = dpotrs(factor, targets, lower=True)[0]
    fits = np.sum(targets * duals, axis=0)
    loss = size / 2 * np.log(fits / np.sum(targets**2, axis=0)).sum()
    loss += count * np.log(np.diagonal(factor)).sum()

    # One triangle of W, in the factor's memory; the other stays zero.
    inverse = dpotri(factor, lower=True, overwrite_c=True)[0]
    pull = dsyrk(-size, duals / np.sqrt(fits), count, inverse, lower=True, overwrite_c=True).T
    by_ridge = ridge * np.trace(pull) / 2
    pull *= slopes
    pull *= roots
    pull *= roots.T
    totals = pull.sum(axis=0) + pull.sum(axis=1)
    by_scale = 4 * np.sum(points * (pull @ points), axis=0) - 2 * totals @ points**2
    apart = (logarithms[:-1] - logarithms[:-1].mean()) / _PRIOR_WIDTH
    gradient = np.append(by_scale + apart / _PRIOR_WIDTH, by_ridge)
    return (loss + apart @ apart / 2) / size, gradient / size


def _kernel_and_slopes(squares: Array, smooth: bool) -> tuple[Array, Array]:
    """k and -dk / d(r^2) at the squared distances, whose memory is reused."""
    if smooth:
        values = np.exp(np.negative(squares, out=squares), out=squares)
        return values, values.copy()
    squares *= 3
    values = np.sqrt(squares, out=squares)
    decay = np.exp(-values)
    values += 1
    values *= decay
    decay *= 1.5
    return values, decay
