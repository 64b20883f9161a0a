"""A column that is set aside."""

from dataclasses import dataclass

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import Encoder
from eigenalign.encoders.labels import labels
from eigenalign.notices import Notice

_REASONS = {
    "empty": "no cell is filled",
    "constant": "all rows have the same value",
    "identifier": "it names the rows",
    "free text": "its values seldom repeat, and are no sentences",
}


@dataclass(frozen=True)
class Unused(Encoder, kind="unused"):
    reason: str
    """Empty, constant, identifier or free text."""

    @classmethod
    def recognise(cls, cells: Cells, name: str, *, keep: bool) -> Encoder | None:
        empty = not cells.filled(name).any() and len(labels(cells, name).names) < 2
        return cls(name, "empty") if empty else None

    def read(self, cells: Cells, name: str) -> tuple[Array, list[Notice]]:
        return np.empty((len(cells), 0)), []

    def transform(self, values: Array) -> Array:
        return values

    @property
    def width(self) -> int:
        return 0

    @property
    def treatment(self) -> str:
        return f"set aside: {_REASONS[self.reason]}"

    @property
    def description(self) -> str:
        return self.reason
