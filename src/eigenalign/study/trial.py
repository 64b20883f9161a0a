"""The held-out predictions that stand for those of new rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.core.forward import Round
from eigenalign.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Trial:
    """Every row once; or, by time, each later row once for each origin that it follows."""

    dataset: Dataset
    """Those m rows."""
    residuals: Array
    """Shape (m, t)."""
    audited: bool
    """Whether they come from the audit."""
    rounds: Sequence[Round] = ()
    """The audit's rounds, in the order of the rows, if the study has times."""

    @classmethod
    def forwards(cls, dataset: Dataset, rounds: Sequence[Round], audits: Sequence[Array]) -> Self:
        rows = np.concatenate([one.rows for one in rounds])
        return cls(dataset[rows], np.concatenate(audits), True, rounds)

    @property
    def predictions(self) -> Array:
        return self.dataset.sample.targets - self.residuals

    @property
    def losses(self) -> Array:
        """Each row's mean squared residual, shape (m,)."""
        return np.mean(self.residuals**2, axis=1)
