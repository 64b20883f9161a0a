"""How a table's columns become a matrix of inputs."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.data.tables.cells import Cells
from eigenalign.data.tables.columns import Column
from eigenalign.data.tables.survey import MOST_CELLS
from eigenalign.errors import InputError
from eigenalign.notices import Notice, counted


@dataclass(frozen=True)
class Schema:
    """Every column that was offered as an input, used or not."""

    columns: list[Column]

    @classmethod
    def of(cls, cells: Cells, names: Sequence[str], keep: Collection[str] = ()) -> Self:
        """Learn the columns `names`. A table's only input is always kept."""
        lone = len(names) == 1
        schema = cls([Column.of(cells, name, keep=lone or name in keep) for name in names])
        if not schema.used:
            reasons = "".join(f" {c.name!r} is {c.kind}." for c in schema.columns[:5])
            raise InputError(
                f"No column is left to predict from.{reasons} Add inputs that vary over more than "
                "one sample, or check --separator, --drop and --keep."
            )
        return schema

    @classmethod
    def from_plain(cls, plain: list[dict[str, Any]]) -> Self:
        return cls([Column(**column) for column in plain])

    def plain(self) -> list[dict[str, Any]]:
        return [asdict(column) for column in self.columns]

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.width]

    def encode(self, cells: Cells, names: Sequence[str] = ()) -> tuple[Array, list[Notice]]:
        """The inputs (n, p), and what could not be read. `names` are the used columns' here."""
        width, start, notices = sum(column.width for column in self.used), 0, []
        if width * len(cells) > MOST_CELLS:
            raise InputError(
                f"{len(cells):,} rows of {width:,} inputs pass the limit of {MOST_CELLS:,} "
                "numbers. Use fewer rows, or --drop columns with many categories."
            )
        inputs = np.empty((len(cells), width))
        for column, name in zip(self.used, names or [c.name for c in self.used], strict=True):
            inputs[:, start : start + column.width], strange = column.encode(cells, name)
            start += column.width
            if strange.any():
                which = f"{counted(strange.sum(), 'cell')} such as {cells.cite(name, strange)}"
                notices.append(_unread(column, which))
        return inputs, notices

    def set_aside(self) -> list[Notice]:
        """A notice for each column that varies and is not used."""
        return [
            Notice(code="set_aside", message=f"Set aside {c.name!r} ({c.kind}); --keep uses it.")
            for c in self.columns
            if c.kind in ("identifier", "free text")
        ]


def _unread(column: Column, which: str) -> Notice:
    if column.kind == "category":
        message = f"{which}: not seen in training, so taken as a mix of the known values."
        return Notice(code="unseen_category", message=message)
    return Notice(code="unread_cells", message=f"{which}: no {column.kind}, so taken as empty.")
