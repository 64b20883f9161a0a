"""What the summary and the sections of a report are worked out from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array, to_numpy
from eigenalign.core.heldout import ErrorSplit
from eigenalign.core.ridge import RidgePath
from eigenalign.core.sample import Sample
from eigenalign.data.dataset import Dataset
from eigenalign.options import Search
from eigenalign.study.choice import Choice
from eigenalign.study.patching import LocalFits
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
    residuals: Array
    """The best guide to the residuals of new rows, shape (n, t)."""
    audited: bool
    """Whether those come from the audit."""
    local: LocalFits
    importance: pd.DataFrame

    @property
    def sample(self) -> Sample:
        return self.dataset.sample

    @property
    def own_losses(self) -> Array:
        """Each row's mean squared residual under the chosen kernel and ridge, shape (n,)."""
        residuals = to_numpy(self.split.residuals)
        return np.mean(self.local.applied(np.arange(len(residuals)), residuals) ** 2, axis=1)
