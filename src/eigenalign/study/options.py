"""What the user leaves open to the search, and which route a sample takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenalign.core.families import FAMILIES, STATIONARY
from eigenalign.core.kernels import Kernel
from eigenalign.core.ridge import checked_ridges
from eigenalign.errors import InputError

DENSE_ROWS, DENSE_ROWS_ON_GPU = 10_000, 30_000
LANDMARKS = 2000
FOLDS = 5  # of the audit
# With more groups than this, a few choices gain too little from any one group to need an audit.
AUDITED_GROUPS = 3000
SCALINGS = ("auto", "standard", "none")
ROUTES = ("auto", "dense", "low-rank")

_AUTOMATIC = (*STATIONARY, "linear")
_FORMS: dict[str, list[dict[str, Any]]] = {
    "matern": [{"nu": 1.5}, {"nu": 2.5}],
    "polynomial": [{"degree": 2, "offset": 1.0}, {"degree": 3, "offset": 1.0}],
    "nngp": [{"bias": 0.1}],
    "ntk": [{"bias": 0.1}],
}
_WITH_BANDWIDTH = (*STATIONARY, "polynomial")
_BANDWIDTH: dict[str, Any] = {"gamma": 1.0}


@dataclass(frozen=True, eq=False)
class Options:
    """The estimators' arguments and the study's flags; docs/studies.md explains each."""

    kernel: str | Sequence[str] | Kernel = "auto"
    gamma: float | None = None
    ridges: Sequence[float] | None = None
    intercept: bool = True
    scaling: str = "auto"
    route: str = "auto"
    landmarks: int = LANDMARKS
    device: str = "cpu"
    seed: int = 0

    def __post_init__(self) -> None:
        for name, allowed in (("scaling", SCALINGS), ("route", ROUTES)):
            if (value := getattr(self, name)) not in allowed:
                raise InputError(f"Unknown {name} {value!r}. Choose from {', '.join(allowed)}.")
        if not (isinstance(self.landmarks, int | np.integer) and 1 <= self.landmarks <= DENSE_ROWS):
            raise InputError(f"Landmarks must number 1 to {DENSE_ROWS:,}, not {self.landmarks}.")
        if not (isinstance(self.seed, int | np.integer) and self.seed >= 0):
            raise InputError(f"The seed must be a whole number from 0, not {self.seed!r}.")
        if self.ridges is not None:
            checked_ridges(self.ridges, np.ones(1))
        if self.precomputed and (len(self.kernels()) > 1 or self.route == "low-rank"):
            raise InputError("A precomputed kernel stands alone and takes the dense route.")

    def kernels(self) -> list[Kernel]:
        """The forms to compare. Where the bandwidth is open, it is 1 for now."""
        if isinstance(self.kernel, Kernel):
            if self.gamma is not None:
                raise InputError("A Kernel has its own parameters. Leave gamma out.")
            return [self.kernel]
        names = [self.kernel] if isinstance(self.kernel, str) else list(self.kernel)
        if names == ["auto"]:
            names = list(_AUTOMATIC if self.gamma is None else STATIONARY)
        if not names:
            raise InputError(f"No kernel is named. Choose auto, or from {', '.join(FAMILIES)}.")
        given: dict[str, Any] = {} if self.gamma is None else {"gamma": self.gamma}
        return [
            Kernel(name, **(_BANDWIDTH if name in _WITH_BANDWIDTH else {}) | form | given)
            for name in names
            for form in _FORMS.get(name, [{}])
        ]

    @property
    def precomputed(self) -> bool:
        return any(kernel.family == "precomputed" for kernel in self.kernels())

    def tunes_bandwidth(self, kernel: Kernel) -> bool:
        """Whether this form's gamma is left to the search."""
        fixed = self.gamma is not None or isinstance(self.kernel, Kernel)
        return not fixed and kernel.family in _WITH_BANDWIDTH

    def scalings(self, kernel: Kernel) -> tuple[str, ...]:
        """How the inputs may be scaled for a form. A number that is given keeps its units."""
        if kernel.family == "precomputed":
            return ("none",)
        if self.scaling != "auto":
            return (self.scaling,)
        if self.tunes_bandwidth(kernel):
            return ("standard", "none", "per-column")
        numbers = self.gamma is not None or isinstance(self.kernel, Kernel) or np.any(self.ridges)
        return ("none",) if numbers else ("standard", "none")

    def low_rank(self, rows: int) -> bool:
        """Whether so many rows take the low-rank route."""
        if self.route != "auto" or self.precomputed:
            return self.route == "low-rank"
        return rows > self.dense_rows

    @property
    def dense_rows(self) -> int:
        """The most rows that take the dense route unless it is forced."""
        return DENSE_ROWS_ON_GPU if self.device.startswith("cuda") else DENSE_ROWS
