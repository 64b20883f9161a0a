"""Read a column as numbers, dates or labels. A spelling with two meanings is never guessed at."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.encoders import spelling
from eigenalign.errors import InputError
from eigenalign.options import Reading, spelled

_EVIDENCE_ROWS = 10_000
_UNIT = r"^[-+\d.,]+ ?(?P<unit>[A-Za-z°μ][A-Za-z°μ/]*[23]?)$"


class Cells:
    """Each method returns an array with an entry for each row of `frame`."""

    def __init__(
        self,
        frame: pd.DataFrame,
        reading: Reading,
        folder: Path = Path(),
        matrices: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """Paths in the cells count from `folder`. `matrices` has the columns of each matrix."""
        self.frame, self.folder = frame, folder
        self._reading, self._matrices = reading, matrices or {}

    def __getitem__(self, rows: Any) -> "Cells":
        """Some rows, by a slice or by their sorted places."""
        if np.ndim(rows) and len(rows) == len(self):
            return self
        return Cells(self.frame.iloc[rows], self._reading, self.folder, self._matrices)

    def with_texts(self, name: str, texts: Sequence[str]) -> "Cells":
        """The same rows, with these texts as their one column."""
        return Cells(pd.DataFrame({name: texts}, self.frame.index), self._reading, self.folder)

    def __len__(self) -> int:
        return len(self.frame)

    def cite(self, name: str, where: Array) -> str:
        """The first cell in the mask `where`, for a message."""
        place = int(np.argmax(where))
        cell = str(self.frame[name].iloc[place])[:40]
        return f"{cell!r} in column {name!r}, row {self.frame.index[place]}"

    def is_text(self, name: str) -> bool:
        return self.frame[name].dtype.kind not in "biufmM" and not self.is_nested(name)

    def is_nested(self, name: str) -> bool:
        """Whether the cells hold lists or records."""
        column = self.frame[name]
        if column.dtype.kind != "O" or isinstance(column.dtype, pd.StringDtype):
            return False
        return any(
            isinstance(cell, list | tuple | dict | np.ndarray) for cell in column.dropna()[:1]
        )

    def matrix(self, name: str) -> Array:
        """The rows of a file's matrix or of a column of lists, with NaN where they are empty."""
        if name not in self.frame:
            return self.frame[list(self._matrices[name])].to_numpy(float)
        column = self.frame[name]
        lengths = np.array([len(c) if pd.api.types.is_list_like(c) else 0 for c in column])
        width, cure = lengths[(lengths > 0).argmax()], "Give each row as many numbers, or drop it."
        if (uneven := (lengths > 0) & (lengths != width)).any():
            raise InputError(f"{self.cite(name, uneven)} is not a list of {width:,}. {cure}")
        try:
            rows = [np.array(c.tolist() if isinstance(c, np.ndarray) else c, float).ravel()
                    for c in column[lengths > 0]]  # fmt: skip
            values = np.full((len(column), len(rows[0])), np.nan)
            values[lengths > 0] = rows
        except (TypeError, ValueError, IndexError):
            raise InputError(f"{name!r} does not hold lists of numbers. {cure}") from None
        return values

    def texts(self, name: str) -> "pd.Series[str]":
        """The cells as they were written, and "" where they are empty."""
        text = self.frame[name].astype("str").fillna("").str.strip()
        return text.mask(text.str.lower().isin(spelling.EMPTY), "")

    def first_texts(self, name: str, count: int) -> list[str]:
        """Those of up to `count` filled cells, from near the top."""
        head = self.frame[name].iloc[: 50 * count].dropna().tolist()
        texts = (cell.strip() for cell in head if isinstance(cell, str))
        return list(islice((text for text in texts if text.lower() not in spelling.EMPTY), count))

    def filled(self, name: str) -> Array:
        """False where a column of numbers or dates says that it has none."""
        if not self.is_text(name):
            return self.frame[name].notna().to_numpy()
        return ~self._text(name).str.lower().isin(spelling.NO_NUMBER).to_numpy()

    def labels(self, name: str) -> "pd.Series[str]":
        """The cells as text, "" where they are empty. 1.0 and 1 are the same label."""
        text = self._text(name).str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)
        text = text.str.replace(r"\s+", " ", regex=True).str.replace(r"\b\.$", "", regex=True)
        return text.mask(text.str.lower().isin(spelling.EMPTY), "")

    def share_of_numbers(self, name: str) -> float:
        """How many of the filled cells are numbers in either convention."""
        if not self.is_text(name):
            return float(self.frame[name].dtype.kind != "M")
        _, point, comma = _spellings(self._text(name))
        return float((point | comma).sum() / max(self.filled(name).sum(), 1))

    def share_of_dates(self, name: str) -> float:
        if not self.is_text(name):
            return float(self.frame[name].dtype.kind == "M")
        dates = self._text(name).str.fullmatch(spelling.DATE)
        return float(dates.sum() / max(self.filled(name).sum(), 1))

    def numbers(self, name: str) -> Array:
        """NaN where there is no finite number."""
        column = self.frame[name]
        if column.dtype.kind == "m":
            values = column.dt.total_seconds().to_numpy()
        elif self.is_text(name) or column.dtype.kind == "M":
            values = self._parsed(name)
        else:
            values = column.to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)

    def days(self, name: str) -> Array:
        """Days since 1970, or NaN."""
        codes, texts = pd.factorize(self._text(name))
        written = pd.Series(texts).where(texts.str.fullmatch(spelling.DATE), "")
        moments = pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True)
        days = _since_1970(moments)
        short = written.str.extract(f"^{spelling.YEAR_LAST}$").dropna()
        numeric = written.index.isin(short.index)
        for chosen, first in ((numeric, self._day_first(name, short, codes)), (~numeric, False)):
            if (rest := chosen & np.isnan(days) & (written != "").to_numpy()).any():
                days[rest] = _since_1970(
                    pd.to_datetime(
                        written[rest], format="mixed", dayfirst=first, errors="coerce", utc=True
                    )
                )
        return days[codes]

    def _text(self, name: str) -> "pd.Series[str]":
        text = self.frame[name].astype("str").fillna("")
        return (text if text.str.isascii().all() else text.str.normalize("NFKC")).str.strip()

    def _parsed(self, name: str) -> Array:
        text, point, comma = _spellings(self._text(name))
        if (doubtful := point & comma & text.str.contains("[.,]").to_numpy(bool)).any():
            mark = self._decimal_mark(_marks(point, comma), text[doubtful])
            if mark is None:
                raise InputError(
                    f"{self.cite(name, doubtful)} may have a decimal mark or a thousands mark. "
                    f"Pass {spelled('decimal', '.')} or {spelled('decimal', ',')} to say which "
                    "mark is the decimal one."
                )
            point = point & ~(doubtful & (mark == ","))
        values, comma = np.full(len(text), np.nan), comma & ~point
        for read, thousands in ((point, ","), (comma, ".")):
            digits = text[np.asarray(read)].str.replace(thousands, "").str.replace(",", ".")
            values[read] = digits.astype("float64[pyarrow]")
        return values

    def _decimal_mark(self, own: set[str], doubtful: "pd.Series[str]") -> str | None:
        """What the user says, else what the column's other cells show, else the other columns."""
        if self._reading.decimal:
            return self._reading.decimal
        if shown := own or self._marks_in_file:
            return next(iter(shown)) if len(shown) == 1 else None
        plain = self._reading.separator != ";" and not doubtful.str.contains(",").any()
        return "." if plain else None

    @cached_property
    def _marks_in_file(self) -> set[str]:
        head, marks = self[:_EVIDENCE_ROWS], set()
        for name in filter(head.is_text, head.frame.columns):
            if head.share_of_numbers(name) > 0.5:
                marks |= _marks(*_spellings(head._text(name))[1:])
        return marks

    def _day_first(self, name: str, parts: pd.DataFrame, codes: Array) -> bool:
        first, second = parts["first"].astype(int), parts["second"].astype(int)
        if self._reading.dates or (first == second).all():
            return self._reading.dates == "dmy"
        day_first, month_first = (first > 12).any(), (second > 12).any()
        if day_first != month_first or (not day_first and (parts["mark"] == ".").all()):
            return not month_first
        doubtful = np.isin(codes, parts.index[first != second])
        raise InputError(
            f"{self.cite(name, doubtful)} may have the day or the month first. "
            f"Pass {spelled('dates', 'dmy')} or {spelled('dates', 'mdy')}."
        )


def _spellings(text: "pd.Series[str]") -> tuple["pd.Series[str]", Array, Array]:
    """The cells without decoration, and which can be read with a decimal point, or a comma."""
    odd = text.str.contains(r"[^-+\d.,eE]|\d-$") & text.str.contains(r"\d")
    if odd.any():
        bare = text[odd]
        for pattern, replacement in spelling.DECORATIONS:
            bare = bare.str.replace(pattern, replacement, regex=True)
        if bare.str.fullmatch(_UNIT).all() and len(bare) > text.str.contains(r"\d").sum() / 2:
            units = bare.str.extract(_UNIT)["unit"]
            bare = bare.str.removesuffix(units.iloc[0]).str.strip() if units.nunique() < 2 else bare
        text = text.copy()
        text[odd.to_numpy(bool)] = bare.to_numpy()
    forms = (spelling.WITH_POINT, spelling.WITH_COMMA)
    point, comma = (text.str.fullmatch(f"(?:{form})").to_numpy(bool) for form in forms)
    return text, point, comma


def _marks(point: Array, comma: Array) -> set[str]:
    """The decimal marks that some cell can only have."""
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _since_1970(moments: "pd.Series[pd.Timestamp]") -> Array:
    return (moments - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy() / 86400
