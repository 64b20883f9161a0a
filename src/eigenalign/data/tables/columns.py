"""How one column becomes numbers, learned from the training rows and kept for new ones."""

import re
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.data.tables.cells import Cells
from eigenalign.errors import InputError
from eigenalign.notices import counted

_MOSTLY = 0.8
_MOST_LEVELS = 60
_CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}
_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid)|index|idx|key|row|no\.?|nr\.?|#|unnamed: \d+|__index_level_\d+__)"
    r"|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class Column:
    """`kind` is number, date, category or kernel, or else why the column is set aside."""

    name: str
    kind: str
    fill: float = 0.0
    """What stands in for an empty number or date."""
    empty: int = 0
    """How many training cells were empty. If any were, a further input marks them."""
    cycles: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)
    """How common each level is, and last, if there are any, all rarer ones together."""

    @classmethod
    def of(cls, cells: Cells, name: str, *, keep: bool) -> Self:
        """Decide what a column is. With `keep`, it is not taken for an identifier or free text."""
        if not cells.filled(name).any() and cells.labels(name).nunique() < 2:
            return cls(name, "empty")
        if cells.share_of_numbers(name) >= _MOSTLY:
            values = cells.numbers(name)
            if not keep and _counts_rows(values, name, first=name == cells.frame.columns[0]):
                return cls(name, "identifier")
            return cls._measured(name, "number", values)
        if cells.share_of_dates(name) >= _MOSTLY:
            return cls._measured(name, "date", cells.days(name))
        counts = cells.labels(name).str.casefold().value_counts().sort_index()
        filled = counts.drop("", errors="ignore")
        if len(counts) == 1:
            return cls(name, "constant")
        if not keep and len(filled) > max(filled.sum() / 2, min(30, filled.sum() - 1), 1):
            return cls(name, "identifier" if filled.max() == 1 else "free text")
        common = counts.nlargest(_MOST_LEVELS).sort_index()
        rest = [counts.sum() - common.sum()] * (len(common) < len(counts))
        shares = np.array([*common, *rest]) / counts.sum()
        return cls(name, "category", levels=common.index.tolist(), shares=shares.tolist())

    @classmethod
    def _measured(cls, name: str, kind: str, values: Array) -> Self:
        present = values[~np.isnan(values)]
        empty = len(values) - len(present)
        if not len(present) or not (empty or np.ptp(present)):
            return cls(name, "constant" if len(present) else "empty")
        cycles = []
        if kind == "date" and len(steps := np.diff(np.unique(present))):
            seen = {cycle: steps.min() <= days / 4 for cycle, days in _CYCLES.items()}
            cycles = [c for c, days in _CYCLES.items() if seen[c] and steps.sum() >= 1.5 * days]
        return cls(name, kind, float(np.median(present)), empty, cycles)

    @property
    def width(self) -> int:
        """How many inputs the column gives."""
        if self.kind in ("number", "date", "kernel"):
            return 1 + 2 * len(self.cycles) + bool(self.empty)
        return len(self.shares)

    def encode(self, cells: Cells, name: str) -> tuple[Array, Array]:
        """The inputs (n, width) from the column `name`, and a mask of cells that made no sense."""
        if self.kind == "category":
            places = {level: place for place, level in enumerate(self.levels)}
            codes = cells.labels(name).str.casefold().map(places).fillna(-1).to_numpy(int)
            if len(self.shares) > len(self.levels):
                return np.eye(self.width)[codes], np.zeros(len(codes), bool)
            return np.vstack([np.eye(self.width), self.shares])[codes], codes < 0
        values = cells.days(name) if self.kind == "date" else cells.numbers(name)
        absent = np.isnan(values)
        if self.kind == "kernel" and absent.any():
            raise InputError(f"{cells.cite(name, absent)} is no kernel value. Fill in a number.")
        values = np.where(absent, self.fill, values)
        angles = [2 * np.pi * (values / _CYCLES[cycle] % 1) for cycle in self.cycles]
        waves = [wave(angle).round(9) for angle in angles for wave in (np.sin, np.cos)]
        inputs = np.column_stack([values, *waves, *[absent] * bool(self.empty)])
        return inputs, absent & cells.filled(name) if absent.any() else absent

    @property
    def treatment(self) -> str:
        """What is done to the column, in words."""
        if self.kind == "category":
            lumped = ", and one for the rarer values" * (len(self.shares) > len(self.levels))
            return f"an indicator for each of {counted(len(self.levels), 'value')}{lumped}"
        if not self.width:
            return "set aside"
        text = "days since 1970" if self.kind == "date" else "used as it is"
        if self.cycles:
            text += f", and the place in the {' and the '.join(self.cycles)}"
        if self.empty:
            text += f"; {counted(self.empty, 'empty cell')} filled with the median and marked"
        return text


def _counts_rows(values: Array, name: str, *, first: bool) -> bool:
    """Whether whole numbers name the rows: by the column's name, or as a leading counter."""
    if not (first or _IDENTIFIER.fullmatch(name)) or (values % 1 != 0).any():
        return False
    distinct = np.unique(values)
    if _IDENTIFIER.fullmatch(name):
        return len(distinct) > min(30, len(values) - 1)
    counts_up = distinct[0] <= 2 and distinct[-1] < 2 * len(values)
    return bool(counts_up and len(distinct) == len(values) > 5)
