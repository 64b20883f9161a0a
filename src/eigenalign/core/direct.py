"""Held-out residuals at one ridge from a Cholesky factor, at a tenth of a decomposition's cost.

With M = L^-1 for L L' = S K S + z I, and e the unit vector along M sqrt(w), the matrix
B = M' (I - e e') M plays the part of R in `eigenalign.core.heldout`.
"""

import numpy as np

from eigenalign.core.arrays import (
    Array,
    add_to_diagonal,
    block_length,
    inverse_cholesky,
    namespace,
    on_device_of,
)
from eigenalign.core.grouping import batches
from eigenalign.core.sample import Sample


def direct_residuals(matrix: Array, sample: Sample, ridge: float, *, intercept: bool) -> Array:
    """The residuals (n, t) with each group held out. `matrix` (n, n) is destroyed.

    Raises numpy.linalg.LinAlgError if the ridge is too small to make the matrix definite.
    """
    xp = namespace(matrix)
    roots = on_device_of(np.sqrt(sample.weights), matrix)[:, None]
    matrix *= roots
    matrix *= roots.T
    factor = inverse_cholesky(add_to_diagonal(matrix, ridge))
    centred = sample.targets - intercept * sample.mean(sample.targets)
    whitened, constant = factor @ (roots * on_device_of(centred, roots)), factor @ roots
    constant *= intercept / xp.linalg.vector_norm(constant)
    residuals = xp.zeros_like(whitened)
    for members in batches(
        sample.validation.units, np.arange(len(sample)), block_length(len(sample), roots)
    ):
        rows = factor.T[members.ravel()]
        rows -= (rows @ constant) * constant.T
        blocks = xp.reshape(rows, (*members.shape, -1))
        training = xp.reshape(rows @ whitened, (*members.shape, -1))
        residuals[members] = xp.linalg.solve(blocks @ blocks.mT, training)
    return residuals / roots
