"""The runs that bounds and rival estimates are evaluated on: each target on each training set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.perturbation import Perturbation
from eigenalign.core.reference import compare_samples
from eigenalign.core.resampling import complement, training_sets
from eigenalign.paper.stored_pool import StoredPool


@dataclass(frozen=True)
class Run:
    case: StoredPool
    labels: dict[str, Any]
    target: Array
    """Its values on the whole pool."""
    train: Array
    references: dict[str, Array]
    """The reference sample that each search found."""

    @property
    def ridge(self) -> float:
        return float(self.case.labels["ridge"])

    @property
    def test(self) -> Array:
        return complement(len(self.target), self.train)

    def against(self, search: str) -> Perturbation:
        reference = self.references[search]
        return compare_samples(self.case.matrix, self.target, self.train, reference, self.ridge)

    def table(self, **columns: Any) -> pd.DataFrame:
        return self.case.table(**(self.labels | columns))


def runs(case: StoredPool, train: int, repeats: int, seed: int) -> Iterator[Run]:
    """Every target of the case on every training set."""
    targets, found = case.arrays("targets"), case.arrays("references")
    for repeat, rows in enumerate(training_sets(len(case.matrix), train, repeats, seed)):
        for place, rank in enumerate(targets["rank"]):
            labels = {
                "target": f"u{rank}" if rank else "labels",
                "repeat": repeat,
                "rounding_noise": targets["rounding_noise"][place],
            }
            references = {search: samples[place] for search, samples in found.items()}
            target = np.ascontiguousarray(targets["values"][:, place])
            yield Run(case, labels, target, rows, references)
