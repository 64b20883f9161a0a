"""A column of amounts."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc

from eigenalign.core.arrays import Array
from eigenalign.core.rounding import is_constant
from eigenalign.encoders.amounts import Amounts, Notation, amounts, is_numeric
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import Encoder, about_cells
from eigenalign.encoders.kinds.unused import Unused
from eigenalign.encoders.spelling import CLOCK
from eigenalign.errors import InputError
from eigenalign.notices import Notice, counted
from eigenalign.options import spelled

IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid)|unnamed: \d+|__index_level_\d+__)|.*[a-z](Id|ID)"
)
_SHOWN_QUANTILES = np.linspace(0.02, 0.98, 17)
_ROW_NUMBER = re.compile(r"index|idx|key|row|no\.?|nr\.?|#", re.IGNORECASE)
_NINES = re.compile(
    r"-?9{2,}(\.9+)?|-?9{2,}[78]|-?7{3,}|-?8{3,}|-32768|-?32767|65535|-?1e\+(2\d|3\d)"
)
_LEAST_CODE = 99
_GAP, _FEWEST_VALUES = 3, 5  # a sentinel lies so many ranges away from so many other values


@dataclass(frozen=True)
class Number(Encoder, kind="number"):
    fill: float = 0.0
    """What stands in for an empty cell."""
    empty: int = 0
    """How many training cells were empty. If any were, a further input marks them."""
    notation: dict[str, Any] | None = None
    """The fields of a `Notation`. None for an array's column, and in formats 1 and 2."""
    sentinels: list[float] | None = None
    """The values that stand for an empty cell. None if no value is taken to."""

    @classmethod
    def recognise(cls, cells: Cells, name: str, *, keep: bool) -> Encoder | None:
        if not is_numeric(cells, name):
            return None
        values = (found := amounts(cells, name)).values
        if not keep and _counts_rows(values, name, first=name == cells.frame.columns[0]):
            return Unused(name, "identifier")
        if unused := useless(name, values, single=cells.dtype(name) == np.float32):
            return unused
        sentinels = _sentinels(values) if cells.reading.missing is None else None
        found.notices.extend(_about_codes(cells, name, values))
        return cls._learned(name, found, sentinels)

    @classmethod
    def stated(cls, cells: Cells, name: str) -> Encoder:
        if np.isnan((found := amounts(cells, name)).values).all():
            raise InputError(f"{name!r} holds no number. Correct {spelled('kind')}, or drop it.")
        return cls._learned(name, found, None)

    @classmethod
    def _learned(cls, name: str, found: Amounts, sentinels: list[float] | None) -> Encoder:
        values, limits, notation, notices = found
        if sentinels:
            values[np.isin(values, sentinels)] = np.nan
            notation = replace(
                notation, low=float(np.nanmin(values)), high=float(np.nanmax(values))
            )
        encoder = (cls if limits is None else Limited).of(name, values)
        return replace(encoder, notation=dict(vars(notation)), sentinels=sentinels, remarks=notices)

    @classmethod
    def of(cls, name: str, values: Array) -> Self:
        """The encoder of these values, which are NaN where a cell is empty."""
        return cls(name, empty=int(np.isnan(values).sum())).fit(values)

    def fit(self, values: Array) -> Self:
        present = values[~np.isnan(values)]
        return replace(self, fill=float(np.median(present))) if len(present) else self

    def read(self, cells: Cells, name: str) -> tuple[Array, list[Notice]]:
        values, limits, notices = self._checked(cells, name)
        if limits is not None:
            what = "a limit, taken as the number itself"
            notices += about_cells(cells, name, limits != 0, "limits", what)
        return values, notices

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

    def _checked(self, cells: Cells, name: str) -> tuple[Array, Array | None, list[Notice]]:
        """The values and any limits, with a notice of each way in which a cell gave none."""
        values, limits, notices = self._values(cells, name)
        notices = [notice for notice in notices if notice not in self.remarks]
        if (absent := np.isnan(values)).any():
            filled = cells.filled(name) & (cells.is_text(name) or cells.reading.missing is None)
            what = f"no {self.description}, so taken as empty"
            notices += about_cells(cells, name, absent & filled, "unread_cells", what)
            if not self.empty or absent.all():
                never = "never" if not self.empty else "not always"
                what = f"empty, which it {never} was in training. The median stands in"
                notices += about_cells(cells, name, absent & ~filled, "newly_empty", what)
        if self.sentinels is not None and self.notation:
            ends = self.notation["low"], self.notation["high"]
            if not (codes := self.sentinels + _beyond(values, *ends)):
                return values, limits, notices
            coded = np.isin(values, codes)
            how = spelled("kind", f"{name}=number")
            what = f"a code far from the rest, so taken as empty; {how} keeps it"
            notices += about_cells(cells, name, coded, "sentinel", what)
            values[coded] = np.nan
        return values, limits, notices

    def _values(self, cells: Cells, name: str) -> tuple[Array, Array | None, list[Notice]]:
        trained = Notation(**self.notation) if self.notation else None
        values, limits, _, notices = amounts(cells, name, trained)
        return values, limits, notices

    def _inputs(self, values: Array) -> list[Array]:
        return [values]

    def _use(self) -> str:
        unit = (self.notation or {}).get("unit")
        return "in seconds" if unit == CLOCK else f"in {unit}" if unit else "used as it is"


@dataclass(frozen=True)
class Limited(Number, kind="limited number"):
    """Some cells only bound their value, as "<0.5" does. A value is a number and its side."""

    description = "number"

    def fit(self, values: Array) -> Self:
        return super().fit(values if values.ndim == 1 else values[:, 0])

    def read(self, cells: Cells, name: str) -> tuple[Array, list[Notice]]:
        values, limits, notices = self._checked(cells, name)
        sides = np.zeros(len(values)) if limits is None else limits
        what = "a limit, so taken as that number and marked as below or above it"
        notices += about_cells(cells, name, sides != 0, "limits", what)
        return np.column_stack([values, sides]), notices

    def transform(self, values: Array) -> Array:
        numbers, sides = (values, 0 * values) if values.ndim == 1 else values.T
        return np.column_stack([super().transform(numbers), sides])

    @property
    def width(self) -> int:
        return super().width + 1

    def _use(self) -> str:
        return f"{super()._use()}, with a mark for limits"


def useless(name: str, values: Array, *, single: bool = False) -> Unused | None:
    """The column set aside, if its values are all empty, or all the same but for rounding."""
    absent = np.isnan(values)
    if absent.all():
        return Unused(name, "empty")
    return (
        None if absent.any() or not is_constant(values, single=single) else Unused(name, "constant")
    )


def _sentinels(values: Array) -> list[float]:
    """The values such as -9999 that lie far from all others."""
    if np.nanmax(np.abs(values)) < _LEAST_CODE:
        return []
    distinct = np.unique(values[~np.isnan(values)])
    ends = [one for one in {*distinct[:3], *distinct[-3:]} if _NINES.fullmatch(f"{one:.10g}")]
    rest = distinct[~np.isin(distinct, ends)]
    return _beyond(np.array(ends), rest[0], rest[-1]) if len(rest) >= _FEWEST_VALUES else []


def _beyond(values: Array, low: float, high: float) -> list[float]:
    far = set(values[np.maximum(low - values, values - high) > _GAP * (high - low)].tolist())
    return [one for one in sorted(far) if _NINES.fullmatch(f"{one:.10g}")]


def _about_codes(cells: Cells, name: str, values: Array) -> list[Notice]:
    if not cells.is_text(name) or np.nansum(values % 1):
        return []
    padded = pc.match_substring_regex(cells.text(name), r"^0\d\d+$").to_numpy(zero_copy_only=False)
    what = f"read as an amount. If it is a code, pass {spelled('kind', f'{name}=category')}"
    return about_cells(cells, name, padded, "codes", what)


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
