"""A column of amounts."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import Encoder, about_cells
from eigenalign.encoders.kinds.unused import Unused
from eigenalign.errors import InputError
from eigenalign.notices import Notice, counted
from eigenalign.options import spelled

MOSTLY = 0.8
"""The share of a column's filled cells that decides its kind."""
IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid)|unnamed: \d+|__index_level_\d+__)|.*[a-z](Id|ID)"
)
_SHOWN_QUANTILES = np.linspace(0.02, 0.98, 17)
_ROW_NUMBER = re.compile(r"index|idx|key|row|no\.?|nr\.?|#", re.IGNORECASE)


@dataclass(frozen=True)
class Number(Encoder, kind="number"):
    fill: float = 0.0
    """What stands in for an empty cell."""
    empty: int = 0
    """How many training cells were empty. If any were, a further input marks them."""

    @classmethod
    def recognise(cls, cells: Cells, name: str, *, keep: bool) -> Encoder | None:
        if cells.share_of_numbers(name) < MOSTLY:
            return None
        values = cells.numbers(name)
        if not keep and _counts_rows(values, name, first=name == cells.frame.columns[0]):
            return Unused(name, "identifier")
        return useless(name, values) or cls.of(name, values)

    @classmethod
    def stated(cls, cells: Cells, name: str) -> Encoder:
        if np.isnan(values := cells.numbers(name)).all():
            raise InputError(f"{name!r} holds no number. Correct {spelled('kind')}, or drop it.")
        return cls.of(name, values)

    @classmethod
    def of(cls, name: str, values: Array) -> Self:
        """The encoder of these values, which are NaN where a cell is empty."""
        return cls(name, empty=int(np.isnan(values).sum())).fit(values)

    def fit(self, values: Array) -> Self:
        present = values[~np.isnan(values)]
        return replace(self, fill=float(np.median(present))) if len(present) else self

    def read(self, cells: Cells, name: str) -> tuple[Array, list[Notice]]:
        values = self._values(cells, name)
        if (unread := np.isnan(values)).any():
            unread &= cells.filled(name)
        what = f"no {self.kind}, so taken as empty"
        return values, about_cells(cells, name, unread, "unread_cells", what)

    def transform(self, values: Array) -> Array:
        absent = np.isnan(values)
        inputs = self._inputs(np.where(absent, self.fill, values))
        return np.column_stack([*inputs, absent] if self.empty else inputs)

    @property
    def width(self) -> int:
        return len(self._inputs(np.empty(0))) + (1 if self.empty else 0)

    @property
    def learns(self) -> bool:
        return self.empty > 0

    @property
    def treatment(self) -> str:
        marked = f"; {counted(self.empty, 'empty cell')} filled with the median and marked"
        return self._use() + (marked if self.empty else "")

    def examples(self, inputs: Array) -> dict[float | str, Array]:
        values = np.unique(np.quantile(inputs[:, 0], _SHOWN_QUANTILES, method="nearest"))
        return dict(zip(values.tolist(), self.transform(values), strict=True))

    def _values(self, cells: Cells, name: str) -> Array:
        return cells.numbers(name)

    def _inputs(self, values: Array) -> list[Array]:
        return [values]

    def _use(self) -> str:
        return "used as it is"


def useless(name: str, values: Array) -> Unused | None:
    """The column set aside, if its values are all empty or all the same."""
    absent = np.isnan(values)
    if absent.all():
        return Unused(name, "empty")
    return None if absent.any() or np.ptp(values) else Unused(name, "constant")


def _counts_rows(values: Array, name: str, *, first: bool) -> bool:
    """Whether whole numbers name the rows: by the column's name, or as a leading counter."""
    by_name = IDENTIFIER.fullmatch(name) or _ROW_NUMBER.fullmatch(name)
    if not (first or by_name) or (values % 1 != 0).any():
        return False
    distinct = np.unique(values)
    if by_name:
        return len(distinct) > min(30, len(values) - 1)
    counts_up = distinct[0] <= 2 and distinct[-1] < 2 * len(values)
    return bool(counts_up and len(distinct) == len(values) > 5)
