"""Inner products of sparse rows."""

from typing import Any

import numpy as np

from eigenalign.core.arrays import Array, slices

_COMMON = 1e-3  # of all pairs of rows; a column that so many share is quicker as a dense one
_PANEL = 1024


def inner_products(a: Any, b: Any) -> Array:
    """a b' as a dense matrix (m, n), for SciPy's sparse a (m, p) and b (n, p).

    A sparse product pays for each pair of rows that share a column, and a few common columns
    account for nearly all of those. They go through BLAS instead, a panel at a time.
    """
    a, b = a.tocsc(), b.tocsc()
    pairs = np.diff(a.indptr).astype(float) * np.diff(b.indptr)
    is_common = pairs > _COMMON * a.shape[0] * b.shape[0]
    rare, common = np.flatnonzero(~is_common & (pairs > 0)), np.flatnonzero(is_common)
    products = (a[:, rare].tocsr() @ b[:, rare].T).toarray()
    for part in slices(len(common), _PANEL):
        products += a[:, common[part]].toarray() @ b[:, common[part]].toarray().T
    return products
