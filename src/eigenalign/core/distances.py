"""Pairwise distances that keep their digits."""

from array_api_compat import is_torch_array

from eigenalign.core.arrays import Array, block_length, namespace, slices

# |a|^2 + |b|^2 - 2 a.b has lost five digits when it falls below this share of |a|^2.
_CANCELLATION = 1e-5


def squared_euclidean(a: Array, b: Array) -> Array:
    """||a_i - b_j||^2 for a (m, p) and b (n, p), shape (m, n).

    One matrix product does the work. The few pairs that are close beside their distance from
    the centre are then subtracted directly, so repeated points are at distance exactly 0.
    """
    xp = namespace(a)
    centre = xp.mean(b, axis=0)
    near_a, near_b = a - centre, b - centre
    norms = xp.sum(near_a * near_a, axis=1)[:, None]
    squares = (-2 * near_a) @ near_b.T
    squares += norms
    squares += xp.sum(near_b * near_b, axis=1)
    close = xp.nonzero(xp.reshape(squares <= _CANCELLATION * norms, (-1,)))[0]
    for part in slices(close.shape[0], block_length(a.shape[1], a)):
        i, j = close[part] // b.shape[0], close[part] % b.shape[0]
        squares[i, j] = xp.sum((a[i] - b[j]) ** 2, axis=1)
    return squares


def manhattan(a: Array, b: Array) -> Array:
    """||a_i - b_j||_1 for a (m, p) and b (n, p), shape (m, n)."""
    if is_torch_array(a):
        import torch

        return torch.cdist(a, b, p=1)
    from scipy.spatial.distance import cdist

    return cdist(a, b, "cityblock")


def typical(distances: Array) -> float:
    """The median of the positive entries, or 1 if there are none."""
    xp = namespace(distances)
    positive = xp.sort(distances[distances > 0], stable=False)
    return float(positive[positive.shape[0] // 2]) if positive.shape[0] else 1.0
