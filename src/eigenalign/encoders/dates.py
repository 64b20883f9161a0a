"""Read a column as days since 1970. The order of day and month comes from evidence, or is asked."""

import re
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.encoders.amounts import MOSTLY
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import about_cells
from eigenalign.encoders.spelling import DATE, MONTH, YEAR_LAST
from eigenalign.errors import InputError
from eigenalign.notices import Notice
from eigenalign.options import spelled

_ISO = r"(?:\d{4}-\d\d(?:-\d\d(?:[ T].*)?)?|\d{8})"
_SERIAL, _SERIAL_OF_1970 = re.compile(r"\d{5}(?:\.\d+)?"), 25_569  # a spreadsheet's count of days
_NUMERIC = re.compile(YEAR_LAST)
_SHORT_YEAR = re.compile(
    rf"(.*?(?:\d\d?[-/.]\d\d?[-/.]|\d[-/. a-z]*?{MONTH}[-/.,' ]*|{MONTH}[-. ]*\d\d?[a-z]*[-,' ]+))"
    r"(\d\d)((?:[ T,].*)?)",
    re.IGNORECASE,
)
# A month and one number, which is its day or its year.
_MONTH_FIRST = re.compile(
    rf"(?P<month>{MONTH}|(?:0\d|1[0-2])(?=/\d\d))(?P<mark>[-/.' ]*)"
    r"(?P<number>\d\d?)(?:st|nd|rd|th)?",
    re.IGNORECASE,
)
_MONTH_LAST = re.compile(
    rf"(?P<number>\d\d?)(?P<mark>st|nd|rd|th|\.|)[-/ ]?(?P<month>{MONTH})", re.IGNORECASE
)
_FEWEST_MONTHS = 6  # fewer values such as 01/18 may as well be codes
_AHEAD, _BEHIND = 15, 30  # years from now, between which a two-digit year raises no doubt


class Dates(NamedTuple):
    days: Array
    """NaN where there is no date."""
    order: str | None
    """That of the option `dates`, if the cells or the user showed it."""
    notices: list[Notice]


def is_dated(cells: Cells, name: str) -> bool:
    if not cells.is_text(name):
        return bool(cells.dtype(name).kind == "M")
    some = cells.surveyed(name)
    texts, places = some.distinct(name)
    months = {found["month"] for found in map(_MONTH_FIRST.fullmatch, texts) if found}
    short = len(months) >= _FEWEST_MONTHS
    dated = [DATE.fullmatch(text) or (short and _MONTH_FIRST.fullmatch(text)) for text in texts]
    return bool(np.array(dated, bool)[places].sum() >= MOSTLY * max(some.filled(name).sum(), 1))


def dates(cells: Cells, name: str, order: str | None = None, century: int | None = None) -> Dates:
    """`order` and `century` are those of training, for cells that do not show their own."""
    if cells.dtype(name).kind == "M":
        return Dates(_since_1970(pd.to_datetime(cells.frame[name], utc=True)), None, [])
    if ("iso", name) not in cells.memo:
        cells.memo["iso", name] = _iso_days(cells, name)
    days, rest, places = cells.memo["iso", name]
    days = days.copy()
    for place, text in rest.items():
        days[place] = float(text) - _SERIAL_OF_1970 if _SERIAL.fullmatch(text) else np.nan
    rest = {p: text for p, text in rest.items() if DATE.fullmatch(text) or _month_and_number(text)}
    spelling = _Spelling(cells, name, rest, places)
    order = spelling.order(order)
    spelling.complete(order, century)
    moments = pd.to_datetime(
        pd.Series(list(rest.values()), dtype="str"), format="mixed", errors="coerce", utc=True
    )
    days[list(rest)] = _since_1970(moments)
    return Dates(days[places], order, spelling.notices)


def _iso_days(cells: Cells, name: str) -> tuple[Array, dict[int, str], Array]:
    """For the distinct cells: the days of ISO dates, and the other texts. Then each row's place."""
    coded = cells.text(name).dictionary_encode()
    texts = pd.Series(coded.dictionary, dtype="str")
    iso = texts.where(texts.str.fullmatch(_ISO), "")
    days = _since_1970(pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True))
    others = np.flatnonzero(np.isnan(days))
    return days, dict(zip(others.tolist(), texts[others], strict=True)), coded.indices.to_numpy()


class _Spelling:
    """Rewrites `texts`, by their places among a column's distinct cells, to have one meaning."""

    def __init__(self, cells: Cells, name: str, texts: dict[int, str], places: Array) -> None:
        self._cells, self._name, self._texts, self._places = cells, name, texts, places
        self._numeric = {p: found for p, t in texts.items() if (found := _NUMERIC.fullmatch(t))}
        self._partial = {p: found for p, t in texts.items() if (found := _month_and_number(t))}
        self.notices: list[Notice] = []

    def order(self, trained: str | None) -> str | None:
        if given := self._cells.reading.dates:
            return given
        if self._numeric:
            return self._order_of_numbers(trained)
        return self._day_or_year(trained) if self._partial else None

    def complete(self, order: str | None, trained_century: int | None) -> None:
        """Put the month before the day, and give every year four digits."""
        for place, found in self._numeric.items():
            first, second = found["first"], found["second"]
            rest = found.string[found.end("second") + 1 :]
            parts = [second, first, rest] if order == "dmy" else [first, second, rest]
            if order == "ymd" and not rest[2:3].isdecimal():
                parts = [second, rest[:2], first + rest[2:]]
            self._texts[place] = "/".join(parts)
        for place, found in self._partial.items():
            month, number = found["month"], found["number"]
            day, year = ("1", number) if order == "my" else (number, "2000")
            whole = f"{month}/{day}/{year}" if month.isdecimal() else f"{day} {month} {year}"
            self._texts[place] = whole
        meaning = "a month and its year" if order == "my" else "a day of any year"
        self._note(self._partial, f"read as {meaning}; {spelled('dates')} says otherwise")
        self._give_centuries(self._cells.reading.century or trained_century)

    def _give_centuries(self, stated: int | None) -> None:
        lacking = (
            (p, t) for p, t in self._texts.items() if not re.search(r"(?<![.+])\b\d{4}\b", t)
        )
        short = {place: found for place, text in lacking if (found := _SHORT_YEAR.fullmatch(text))}
        if not short:
            return
        start = stated or _likely_century(sorted({int(found[2]) for found in short.values()}))
        years = {place: start + (int(found[2]) - start) % 100 for place, found in short.items()}
        for place, found in short.items():
            self._texts[place] = f"{found[1]}{years[place]}{found[3]}"
        first, last, now = min(years.values()), max(years.values()), date.today().year
        if not stated and not now - _BEHIND <= first <= last <= now + 1:
            how = f"{spelled('century')} says otherwise"
            self._note(short, f"a year of two digits, read as one from {first} to {last}; {how}")

    def _order_of_numbers(self, trained: str | None) -> str | None:
        pairs = {
            p: (int(found["first"]), int(found["second"])) for p, found in self._numeric.items()
        }
        firsts, seconds = np.array(list(pairs.values())).T
        if firsts.max() > 31:
            return "ymd"
        if trained == "ymd":
            return trained
        day_first, month_first = firsts.max() > 12, seconds.max() > 12
        if day_first != month_first:
            return "dmy" if day_first else "mdy"
        if not day_first and trained in ("dmy", "mdy"):
            return trained
        if not day_first and all(found["mark"] == "." for found in self._numeric.values()):
            return "dmy"
        if not (doubtful := [place for place, (first, second) in pairs.items() if first != second]):
            return None
        raise InputError(
            f"{self._cite(doubtful)} may have the day or the month first. Pass "
            f"{spelled('dates', 'dmy')} or {spelled('dates', 'mdy')}."
        )

    def _day_or_year(self, trained: str | None) -> str:
        """A spreadsheet writes a month as Jan-18, and a day as 18-Jan."""
        found = list(self._partial.values())
        numbers = [int(one["number"]) for one in found]
        if min(numbers) == 0 or max(numbers) > 31 or any("'" in one["mark"] for one in found):
            return "my"
        if any(len(one["number"]) == 1 or one[0][-2:].lower() in ("st", "th") for one in found):
            return "mdy"
        if trained:
            return trained
        if max(numbers) < 28 and all(
            one.re is _MONTH_FIRST and one["mark"] == "-" for one in found
        ):
            return "my"
        raise InputError(
            f"{self._cite(list(self._partial))} may be a month with its year, or with a day. Pass "
            f"{spelled('dates', 'my')} or {spelled('dates', 'mdy')}; or, if it is no date, "
            f"{spelled('kind', f'{self._name}=category')}."
        )

    def _cite(self, places: list[int]) -> str:
        return self._cells.cite(self._name, np.isin(self._places, places))

    def _note(self, found: dict[int, re.Match[str]], what: str) -> None:
        where = np.isin(self._places, list(found))
        self.notices += about_cells(self._cells, self._name, where, "dates", what)


def _month_and_number(text: str) -> re.Match[str] | None:
    return _MONTH_FIRST.fullmatch(text) or _MONTH_LAST.fullmatch(text)


def _likely_century(years: list[int]) -> int:
    """The first of the hundred years that hold these close together, and not far in the future."""
    gaps = np.diff(years, append=years[0] + 100)
    first, span = years[(int(gaps.argmax()) + 1) % len(years)], 100 - int(gaps.max())
    latest = date.today().year + _AHEAD - span // 2
    return latest - (latest - first) % 100


def _since_1970(moments: "pd.Series[pd.Timestamp]") -> Array:
    return (moments - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy() / 86400
