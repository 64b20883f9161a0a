"""A kernel as a value: a family, its checked parameters, and how inputs are scaled for it."""

import inspect
import math
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from eigenalign.core import distances
from eigenalign.core.arrays import (
    Array,
    block_length,
    columns,
    floats,
    full,
    namespace,
    on_device_of,
    slices,
)
from eigenalign.core.families import FAMILIES, STATIONARY
from eigenalign.core.formula import evaluate
from eigenalign.errors import InputError

_Rule = tuple[str, Callable[[Any], bool]]
_POSITIVE: _Rule = ("a positive number", lambda v: isinstance(v, Real) and 0 < float(v) < math.inf)
_NOT_NEGATIVE: _Rule = ("0 or more", lambda v: v == 0 or _POSITIVE[1](v))
_COUNT: _Rule = ("a whole number from 1", lambda v: isinstance(v, Integral) and int(v) >= 1)
_RULES: dict[str, _Rule] = {
    "scale": _POSITIVE,
    "gamma": _POSITIVE,
    "weight": _POSITIVE,
    "offset": _NOT_NEGATIVE,
    "bias": _NOT_NEGATIVE,
    "degree": _COUNT,
    "depth": _COUNT,
    "nu": ("0.5, 1.5 or 2.5", lambda v: v in (0.5, 1.5, 2.5)),
    "h": ("a formula in t", lambda v: callable(v) or evaluate(str(v), np.ones(1)) is not None),
}


class Kernel:
    """scale * family((x - centre) * stretch, (x' - centre) * stretch, **parameters).

    For the distance-based families, gamma="median" stands for one over the median distance
    (squared, for "rbf") between rows; `resolved` turns it into a number.

    >>> Kernel("polynomial", degree=2)([[1.0, 2.0]], [[3.0, 0.0]])
    array([[9.]])
    """

    def __init__(
        self,
        family: str,
        *,
        scale: float = 1.0,
        centre: Sequence[float] | None = None,
        stretch: Sequence[float] | None = None,
        **parameters: Any,
    ) -> None:
        _check(family, parameters | {"scale": scale})
        self.family, self.scale, self.parameters = family, scale, parameters
        self.centre, self.stretch = centre, stretch

    def __call__(self, a: Array, b: Array | None = None) -> Array:
        """The matrix (m, n) between rows a (m, p) and b (n, p), or between a and itself."""
        a = self.embed(a)
        b = a if b is None else self.embed(b)
        if self.parameters.get("gamma") == "median":
            raise InputError("gamma='median' depends on the data: call kernel.resolved(X) first.")
        if self.family == "precomputed" and a.shape[1] != b.shape[0]:
            raise InputError(
                f"A precomputed kernel needs one column for each of the {b.shape[0]} training "
                f"rows, but has {a.shape[1]}."
            )
        matrix = namespace(a).empty((a.shape[0], b.shape[0]), dtype=a.dtype, device=a.device)
        for rows in slices(a.shape[0], max(block_length(b.shape[0], a), a.shape[1])):
            matrix[rows] = FAMILIES[self.family](a[rows], b, **self.parameters)
        if self.scale != 1:
            matrix *= self.scale
        return matrix

    def diagonal(self, a: Array) -> Array:
        """k(x, x) for each row, shape (m,)."""
        a = floats(a)
        if self.family in STATIONARY:
            return full((a.shape[0],), self.scale, a)
        xp = namespace(a)
        return xp.concat([xp.linalg.diagonal(self(a[rows])) for rows in slices(a.shape[0], 64)])

    def embed(self, a: Array) -> Array:
        """The rows as the family sees them."""
        a = columns(floats(a))
        if self.centre is not None:
            a = a - on_device_of(self.centre, a)
        return a if self.stretch is None else a * on_device_of(self.stretch, a)

    def resolved(self, a: Array) -> Self:
        """This kernel with gamma="median" worked out on up to 1000 evenly spaced rows of `a`."""
        if self.parameters.get("gamma") != "median":
            return self
        rows = self.embed(a[:: math.ceil(len(a) / 1000)])
        if self.family == "laplace":
            return self.replace(gamma=1 / distances.typical(distances.manhattan(rows, rows)))
        square = distances.typical(distances.squared_euclidean(rows, rows))
        return self.replace(gamma=1 / square if self.family == "rbf" else square**-0.5)

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed."""
        return type(self)(**(self.arguments() | changes))

    def arguments(self) -> dict[str, Any]:
        """What rebuilds this kernel, as plain values."""
        scaling = {"centre": self.centre, "stretch": self.stretch}
        return {"family": self.family, "scale": self.scale, **self.parameters} | {
            name: [float(v) for v in values]
            for name, values in scaling.items()
            if values is not None
        }

    def __repr__(self) -> str:
        shown = self.parameters | ({} if self.scale == 1 else {"scale": self.scale})
        listed = (f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in shown.items())
        return f"{self.family}({', '.join(listed)})"


def _check(family: str, given: dict[str, Any]) -> None:
    if family not in FAMILIES:
        raise InputError(f"Unknown kernel {family!r}. Choose from {', '.join(FAMILIES)}.")
    accepted = list(inspect.signature(FAMILIES[family]).parameters.values())[2:]
    names = [parameter.name for parameter in accepted] + ["scale"]
    for name, value in given.items():
        if name not in names:
            raise InputError(f"The {family} kernel has no {name!r}. It takes {', '.join(names)}.")
        wanted, allows = _RULES[name]
        if not (allows(value) or ((name, value) == ("gamma", "median") and family in STATIONARY)):
            raise InputError(f"The kernel's {name} must be {wanted}, not {value!r}.")
    for parameter in accepted:
        if parameter.default is parameter.empty and parameter.name not in given:
            raise InputError(f"The {family} kernel needs a value for {parameter.name}.")
