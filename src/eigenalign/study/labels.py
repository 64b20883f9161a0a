"""The user's names for rows, targets and classes, and the tables that show single rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.sample import Sample
from eigenalign.core.targets import class_places

_WORST_ROWS = 15


@dataclass(frozen=True, eq=False)
class Labels:
    """`rows` (n,) number the sample's rows. With `classes`, the targets are +1 and -1."""

    rows: Array
    targets: list[str]
    classes: list[str] | None = None

    @property
    def columns(self) -> list[str]:
        """The name of each column of the sample's targets."""
        if self.classes is None:
            return self.targets
        return self.classes[1:] if len(self.classes) == 2 else self.classes

    def predictions(self, sample: Sample, residuals: Array) -> pd.DataFrame:
        """The held-out prediction of each row and target."""
        count = len(self.columns)
        codes = np.tile(np.arange(count), len(sample))
        return pd.DataFrame(
            {
                "row": np.repeat(self.rows, count),
                "target": pd.Categorical.from_codes(codes, pd.Index(self.columns)),
                "actual": sample.targets.ravel(),
                "predicted": (sample.targets - residuals).ravel(),
            }
        )

    def worst_rows(self, sample: Sample, residuals: Array) -> pd.DataFrame:
        """The rows that add most to the error, each with the target that it misses most."""
        losses = sample.weights * np.mean(residuals**2, axis=1)
        rows = np.argsort(-losses, kind="stable")[:_WORST_ROWS]
        values = [sample.targets[rows], sample.targets[rows] - residuals[rows]]
        if self.classes is None:
            places = np.argmax(residuals[rows] ** 2 / sample.variances, axis=1)
            actual, predicted = (one[np.arange(len(rows)), places] for one in values)
        else:
            places = np.zeros(len(rows), int)
            actual, predicted = (np.array(self.classes)[class_places(one)] for one in values)
        return pd.DataFrame(
            {
                "row": self.rows[rows],
                "target": np.array(self.targets)[places],
                "actual": actual,
                "predicted": predicted,
                "share_of_error": losses[rows] / (losses.sum() or 1),
            }
        )
