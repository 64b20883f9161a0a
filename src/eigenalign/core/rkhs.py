"""Error bounds from the target's norm. They need no reference sample and no test label.

Both assume ||f|| <= B in the kernel's Hilbert space, and label noise of Euclidean norm <= E.
docs/bounds.md has the proofs. NumPy only.
"""

import numpy as np

from eigenalign.core.arrays import EPSILON, Array, floats
from eigenalign.core.ridge import checked_ridges
from eigenalign.core.spectrum import Spectrum
from eigenalign.errors import InputError


def rkhs_bound(
    spectrum: Spectrum,
    labels: Array,
    rows: Array,
    diagonal: Array,
    ridge: float,
    norm: float,
    noise: float = 0.0,
) -> Array:
    """sqrt(k(x,x) - k.(K+z)^-1 k) sqrt(B^2 + E^2/z - y.(K+z)^-1 y), shape (m,).

    `spectrum` and `labels` (n,) are the sample's; `rows` (m, n) and `diagonal` (m,) hold k and
    k(x,x) for the test points. `norm` is B and `noise` is E.
    """
    ridges = checked_ridges(ridge, spectrum.eigenvalues)
    if spectrum.eigenvalues[-1] + ridge <= spectrum.tolerance:
        raise InputError(f"K + z I is singular at ridge {ridge:g}. Use a larger ridge.")
    if ridge == 0 and noise > 0:
        return np.full(len(rows), np.inf)
    return _enclosures(spectrum, labels, rows, diagonal, ridges, norm, noise)[1][0]


def recentred_bound(
    spectrum: Spectrum,
    labels: Array,
    rows: Array,
    diagonal: Array,
    predictions: Array,
    norm: float,
    noise: float = 0.0,
    ridge: float | None = None,
) -> Array:
    """A bound on the error of any `predictions` (m,), from the same assumptions; shape (m,).

    `rkhs_bound` confines f(x) to an interval around the fit at every ridge, not only the one in
    use. So f(x) lies in the intersection of those intervals, and the bound is the distance to
    its far end. Given the fit's `ridge`, if positive, it never exceeds `rkhs_bound`. The kernel
    need not be the one that made the predictions.
    """
    grid = (spectrum.eigenvalues[0] or 1.0) * np.logspace(-9, 1, 21)
    ridges = np.append(grid, ridge) if ridge else grid
    centres, widths = _enclosures(spectrum, labels, rows, diagonal, ridges, norm, noise)
    lowest, highest = (centres - widths).max(axis=0), (centres + widths).min(axis=0)
    return np.maximum(np.abs(predictions - lowest), np.abs(predictions - highest))


def _enclosures(
    spectrum: Spectrum,
    labels: Array,
    rows: Array,
    diagonal: Array,
    ridges: Array,
    norm: float,
    noise: float,
) -> tuple[Array, Array]:
    """Centres and half-widths (R, m) of intervals that hold f(x)."""
    inverses = 1 / (spectrum.eigenvalues + ridges[:, None])
    projections, betas = floats(labels) @ spectrum.eigenvectors, rows @ spectrum.eigenvectors
    centres = (inverses * projections) @ betas.T
    if norm == np.inf:
        return centres, np.full_like(centres, np.inf)
    allowed = norm**2 + (noise**2 / ridges if noise else 0)
    used = inverses @ projections**2
    # Both factors are differences that can cancel, so each is widened by its rounding error.
    slack = 8 * spectrum.size * EPSILON
    spare = allowed - used + slack * used + spectrum.tolerance * (inverses**2 @ projections**2)
    if (spare < 0).any():
        least = np.sqrt(norm**2 - spare.min())
        raise InputError(
            f"No function of norm {norm:.6g} fits these labels within noise {noise:.6g}. "
            f"Raise the norm to at least {least:.6g}, or raise the noise."
        )
    variances = diagonal * (1 + slack) - (inverses - spectrum.tolerance * inverses**2) @ betas.T**2
    return centres, np.sqrt(np.maximum(variances, 0) * spare[:, None])
