"""What the summary and the sections of a report are worked out from."""

from dataclasses import dataclass

import numpy as np

from eigenalign.core.arrays import Array, to_numpy
from eigenalign.core.heldout import ErrorSplit
from eigenalign.core.ridge import RidgePath
from eigenalign.core.sample import Sample
from eigenalign.data.dataset import Dataset
from eigenalign.options import Search
from eigenalign.study.choice import Choice
from eigenalign.study.ridges import RidgeScan


@dataclass(frozen=True, eq=False)
class Evidence:
    dataset: Dataset
    search: Search
    choice: Choice
    scan: RidgeScan
    path: RidgePath
    """The fit at the chosen ridge."""
    split: ErrorSplit
    """That fit's own held-out residuals, and their error by mode."""
    audit: Array | None
    """Residuals (n, t) that the search has not flattered, if it was audited."""

    @property
    def sample(self) -> Sample:
        return self.dataset.sample

    @property
    def residuals(self) -> Array:
        """The best guide to the residuals of new rows, shape (n, t)."""
        return to_numpy(self.split.residuals) if self.audit is None else self.audit

    @property
    def own_losses(self) -> Array:
        """Each row's mean squared residual under the chosen kernel and ridge, shape (n,)."""
        return np.mean(to_numpy(self.split.residuals) ** 2, axis=1)
