"""The kernel families. Each takes rows a (m, p) and b (n, p) and returns (m, n)."""

import math
from collections.abc import Callable

from eigenalign.core.arrays import Array, floats, namespace
from eigenalign.core.distances import manhattan, squared_euclidean
from eigenalign.core.formula import evaluate


def linear(a: Array, b: Array) -> Array:
    """x.x'"""
    return a @ b.T


def polynomial(
    a: Array, b: Array, *, degree: int = 2, gamma: float = 1.0, offset: float = 0.0
) -> Array:
    """(gamma x.x' + offset)^degree"""
    return (gamma * (a @ b.T) + offset) ** degree


def inner_product(a: Array, b: Array, *, h: str | Callable[[Array], Array]) -> Array:
    """h(x.x'), where h is a function of arrays or a formula in t."""
    return evaluate(h, a @ b.T) if isinstance(h, str) else h(a @ b.T)


def rbf(a: Array, b: Array, *, gamma: float) -> Array:
    """exp(-gamma ||x - x'||^2). A length scale l means gamma = 1 / (2 l^2)."""
    return namespace(a).exp(-gamma * squared_euclidean(a, b))


def laplace(a: Array, b: Array, *, gamma: float) -> Array:
    """exp(-gamma ||x - x'||_1)"""
    return namespace(a).exp(-gamma * manhattan(a, b))


def exponential(a: Array, b: Array, *, gamma: float) -> Array:
    """exp(-gamma ||x - x'||_2)"""
    return matern(a, b, gamma=gamma, nu=0.5)


def matern(a: Array, b: Array, *, gamma: float, nu: float = 1.5) -> Array:
    """p(s) exp(-s) with s = sqrt(2 nu) gamma ||x - x'||_2.

    For nu = 1/2, 3/2 and 5/2, p is 1, 1 + s and 1 + s + s^2/3.
    """
    xp = namespace(a)
    s = xp.sqrt(squared_euclidean(a, b))
    s *= math.sqrt(2 * nu) * gamma
    values = xp.exp(-s)
    if nu > 0.5:
        values *= 1 + s if nu == 1.5 else 1 + s * (1 + s / 3)
    return values


def nngp(a: Array, b: Array, *, depth: int = 1, weight: float = 2.0, bias: float = 0.0) -> Array:
    """The covariance of a wide random ReLU network with `depth` hidden layers.

    `weight` and `bias` are the variances at initialisation.
    """
    return _relu_network(a, b, depth, weight, bias)[0]


def ntk(a: Array, b: Array, *, depth: int = 1, weight: float = 2.0, bias: float = 0.0) -> Array:
    """The neural tangent kernel of the network that `nngp` describes."""
    return _relu_network(a, b, depth, weight, bias)[1]


def delta(a: Array, b: Array) -> Array:
    """1 where x = x', else 0."""
    return floats(squared_euclidean(a, b) == 0)


def _relu_network(a: Array, b: Array, depth: int, weight: float, bias: float) -> tuple[Array, ...]:
    xp = namespace(a)
    same = squared_euclidean(a, b) == 0
    covariance = tangent = weight * (a @ b.T) / a.shape[1] + bias
    own_a, own_b = (weight * xp.mean(x * x, axis=1) + bias for x in (a, b))
    for _ in range(depth):
        norms = xp.sqrt(own_a[:, None] * own_b)
        cosine = xp.clip(covariance / xp.where(norms > 0, norms, 1.0), -1.0, 1.0)
        cosine[same] = 1.0  # arccos would turn a rounding error of 1e-16 into 1e-8
        angle = xp.acos(cosine)
        slope = weight * (math.pi - angle) / (2 * math.pi)
        covariance = norms * (weight * xp.sin(angle) / (2 * math.pi) + slope * cosine) + bias
        tangent = covariance + tangent * slope
        own_a, own_b = weight * own_a / 2 + bias, weight * own_b / 2 + bias
    return covariance, tangent


def precomputed(a: Array, b: Array) -> Array:
    """Each row of `a` holds its kernel values with the rows of `b` already."""
    return a


FAMILIES: dict[str, Callable[..., Array]] = {
    family.__name__: family
    for family in (
        *(linear, polynomial, inner_product),
        *(rbf, laplace, exponential, matern),
        *(nngp, ntk, delta, precomputed),
    )
}
STATIONARY = ("rbf", "matern", "exponential", "laplace")
