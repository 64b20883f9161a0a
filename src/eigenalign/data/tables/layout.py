"""Find the table among a file's lines: past titles, units, repeated headers and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, zip_longest
from statistics import median_high
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eigenalign.core.arrays import Array
from eigenalign.data.tables.bulk import Stretch
from eigenalign.data.tables.records import Record
from eigenalign.data.tables.table import Expected
from eigenalign.data.tables.totals import totals
from eigenalign.encoders.spelling import amount, is_value, is_word
from eigenalign.errors import InputError
from eigenalign.notices import Notice, counted
from eigenalign.options import Reading

_HEAD, _TAIL, _CHUNK_CELLS = 200, 10, 10**6
_RISING, _EVENLY_RISING = 7, 3  # so many numbers in a line seldom do that by chance


def head_length(reading: Reading) -> int:
    """How many records settle the layout."""
    return _HEAD + (reading.header or 0)


class Layout:
    """`names` is None if no line names the columns."""

    def __init__(
        self, records: Iterable[Record | Stretch], reading: Reading, expected: Expected
    ) -> None:
        # Between runs of spaces, an empty cell shifts its neighbours.
        self._reading, header, aligned = reading, reading.header, reading.separator == " "
        rest, self._known = iter(records), expected.labels
        self._head = head = cast(list[Record], list(islice(rest, head_length(reading))))
        if not head:
            raise InputError("The file has no rows. Check that it was saved.")
        self._aligned, self.notices, self._short = aligned, list[Notice](), list[int]()
        later = [cells for _, cells in head[len(head) // 2 :]]
        self._filled = median_high(map(_filled, later))
        later = [cells for cells in later if self._is_full(cells)]
        self._valued = _valued_columns(later)

        place = self._given(header) if header is not None else self._named(expected)
        if place is None and header is None and not expected.headless:
            place = self._guessed()
        start = (self._first_row() if reading.skip else 0) if place is None else place + 1
        while place is not None and start < len(head) - 1 and self._is_units(start):
            start += 1
        self._skipped = [line for at, (line, _) in enumerate(head[:start]) if at != place]
        self._header = None if place is None else head[place][1]
        self.names = self._header and self._fitted(self._header, head[start:])
        self._width = len(self.names or "") or Counter(map(len, later)).most_common(1)[0][0]
        self.frame = self._frame(chain(head[start:], rest))

    def _given(self, header: int) -> int | None:
        lines = [line for line, _ in self._head]
        if header and header not in lines:
            raise InputError(f"Line {header} is empty or absent. Correct --header.")
        return lines.index(header) if header else None

    def _named(self, expected: Expected) -> int | None:
        """The fullest of the early lines that hold an expected name."""
        found = [
            (-_filled(cells), place)
            for place, (_, cells) in enumerate(self._head[:50])
            if self._is_full(cells) and expected.found_in(cells)
        ]
        if not found:
            return None
        # An empty corner above the rows' labels leaves a header one short of a line of data.
        return min(
            place
            for count, place in found
            if count <= min(found)[0] + 1
            and (count == min(found)[0] or not self._head[place][1][0])
        )

    def _guessed(self) -> int | None:
        """The fullest line of words above the values."""
        widest = self._filled - 1
        for place, (_, cells) in enumerate(self._head[:50]):
            if _filled(cells) > widest and 2 * self._words(cells) > len(self._valued):
                return place
            widest = max(widest, _filled(cells))
        first = self._first_row()
        line, cells = self._head[first]
        if not self._valued:
            below = {pair for _, row in self._head[first + 1 :] for pair in enumerate(row)}
            return first if below.isdisjoint(enumerate(cells)) else None
        if above := [(-_filled(c), at) for at, (_, c) in enumerate(self._head[:first])]:
            place = min(above)[1]
            if self._is_full(header := self._head[place][1]) and self._words(header):
                return place
        counter = [cell for cell in cells if cell]
        if len(counter) > 2 and counter == [str(number) for number in range(len(counter))]:
            return first  # what pandas writes for unnamed columns
        if self._words(cells) or self._is_ruler(first):
            how = (
                "mixes words and numbers"
                if self._words(cells)
                else "runs like a header of years or bands"
            )
            raise InputError(
                f"Line {line} {how}. Pass --header {line} if it names the "
                "columns, or --header 0 if it is data."
            )
        return None

    def _is_ruler(self, place: int) -> bool:
        """Whether a line's numbers run like years or wavelengths, as those below it do not."""
        rows = [cells for _, cells in self._head[place : place + 30]]
        steps = [np.diff([found.point for c in row[:500] if (found := amount(c))]) for row in rows]
        rising = [len(one) > 0 and ((one > 0).all() or (one < 0).all()) for one in steps]
        even = [
            rises and np.allclose(one, one[0]) for one, rises in zip(steps, rising, strict=True)
        ]
        return any(
            runs[0] and len(steps[0]) + 1 >= least and sum(runs[1:]) < max(1, len(runs) / 20)
            for runs, least in ((even, _EVENLY_RISING), (rising, _RISING))
        )

    def _first_row(self) -> int:
        """The first of two lines in a row that look like data."""
        fits = [
            self._is_full(cells) and 2 * self._words(cells) < max(len(self._valued), 1)
            for _, cells in self._head
        ] + [True]
        return next((at for at in range(len(self._head)) if fits[at] and fits[at + 1]), 0)

    def _is_full(self, cells: list[str]) -> bool:
        return _filled(cells) >= max(min(2, self._filled), self._filled / 2)

    def _words(self, cells: list[str]) -> int:
        """How many words stand in columns of numbers or dates."""
        return sum(is_word(cells[place]) for place in self._valued if place < len(cells))

    def _is_units(self, place: int) -> bool:
        """A rule, or words for numbers that no later row has in their place."""
        cells, later = self._head[place][1], [row for _, row in self._head[place + 1 :]]
        if all(re.fullmatch(r"[-=:+]{3,}|", cell) for cell in cells):
            return True
        if not self._reading.skip or not self._words(cells) or any(map(is_value, cells)):
            return False
        words = [at for at in self._valued if at < len(cells) and is_word(cells[at])]
        again = (row[at : at + 1] == [cells[at]] for row in later if row != cells for at in words)
        return not any(again)

    def _fitted(self, header: list[str], body: list[Record]) -> list[str]:
        """The header, made as wide as the rows where the reason for the difference is plain."""
        names = header
        widths = Counter(len(cells) for _, cells in body)
        width = widths.most_common(1)[0][0] if body else len(names)
        if names[0] in ("#", "%") and width == len(names) - 1:
            return names[1:]
        labels = {cells[0] for _, cells in body if len(cells) == width}
        extra = width == len(names) + 1 > 2 and any(cells[-1] for _, cells in body)
        if extra and len(labels) == len(body):
            return ["", *names]  # R writes row names without a name of their own
        return names

    def _frame(self, body: Iterable[Record | Stretch]) -> pd.DataFrame:
        parts = [(lines, columns) for lines, columns in self._parts(body) if len(lines)]
        if not parts:
            raise InputError("The file has a header but no rows. Check that it was saved whole.")
        if self._short and (self.names is None or self.names[-1]):
            self._note(
                "short_rows", self._short, "shorter than the rest, with the last cells left empty"
            )
        names = [str(place) for place in range(self._width)]
        table = pa.concat_tables(pa.table(columns, names=names) for _, columns in parts)
        lines = np.concatenate([lines for lines, _ in parts])
        if self._reading.skip and len(footers := self._footers(table, lines)):
            self._skipped += lines[footers].tolist()
            table, lines = (
                table.take(np.delete(np.arange(len(lines)), footers)),
                np.delete(lines, footers),
            )
        if self._skipped:
            what = "skipped as titles, units, notes or totals; --no-skip and --header say otherwise"
            self._note("skipped_lines", sorted(self._skipped), what)
        columns = {at: pd.array(one, "str", copy=False) for at, one in enumerate(table.columns)}
        return pd.DataFrame(columns, index=lines, copy=False)

    def _parts(self, body: Iterable[Record | Stretch]) -> Iterator[tuple[Array, list[Any]]]:
        """The numbers of some lines, and their cells as an Arrow array for each column."""
        pieces = (part for piece in body for part in self._usable(piece))
        for bulk, some in groupby(pieces, lambda piece: isinstance(piece, Stretch)):
            if bulk:
                yield from map(self._stretch, cast(Iterator[Stretch], some))
                continue
            rows = self._rows(cast(Iterator[Record], some))
            while chunk := list(islice(rows, 1 + _CHUNK_CELLS // self._width)):
                lines, cells = zip(*chunk, strict=True)
                columns = zip(*cells, strict=True)
                yield np.array(lines), [pa.array(one, pa.large_string()) for one in columns]

    def _usable(self, piece: Record | Stretch) -> Iterable[Record | Stretch]:
        """A stretch of another width than the table's goes line by line."""
        if not isinstance(piece, Stretch) or len(piece.columns) == self._width:
            return [piece]
        return piece.records(np.arange(len(piece.columns[0])))

    def _stretch(self, stretch: Stretch) -> tuple[Array, list[Any]]:
        """Without its empty lines, remarks and repeated headers. Few rows can be any of those."""
        first = stretch.columns[0]
        filled = np.sum([pc.binary_length(one).to_numpy() > 0 for one in stretch.columns], axis=0)
        name = max(names := (self._header or ["#"])[: self._width], key=len)
        marked = pc.or_(
            pc.starts_with(first, "#"), pc.equal(stretch.columns[names.index(name)], name)
        )
        suspects = np.flatnonzero((filled < min(2, self._width)) | marked.to_numpy())
        lines = stretch.first_line + np.arange(len(first))
        kept = [line for line, _ in self._rows(stretch.records(suspects))]
        if len(kept) == len(suspects):
            return lines, stretch.columns
        rows = np.flatnonzero(~np.isin(lines, np.setdiff1d(lines[suspects], kept)))
        return lines[rows], [column.take(rows) for column in stretch.columns]

    def _footers(self, table: Any, lines: Array) -> list[int]:
        """The places of the totals, and of the remarks at the end."""
        end = len(table)
        while end > max(1, len(table) - _TAIL) and self._is_prose(table, end - 1):
            end -= 1
        sums, doubtful = totals(table[:end], self._valued, self._reading, self._known)
        if len(doubtful):
            what = "called a total, but no sum of the rows above, so kept as data"
            self._note("kept_total", lines[doubtful].tolist(), what)
        return [*sums, *range(end, len(table))]

    def _rows(self, body: Iterable[Record]) -> Iterator[Record]:
        width, skip = self._width, self._reading.skip
        for line, cells in body:
            if cells == self._header or (skip and self._is_remark(cells)):
                self._skipped.append(line)
                continue
            if any(cells[width:]) or (self._aligned and len(cells) != width):
                raise InputError(
                    f"Line {line} has {len(cells)} cells, but the table has {width} columns. Quote "
                    "cells that hold the separator, mark empty ones NA, or set --separator."
                )
            if len(cells) < width:
                self._short.append(line)
            yield line, cells if len(cells) == width else (cells + [""] * width)[:width]

    def _is_remark(self, cells: list[str]) -> bool:
        if len(cells) == self._width and cells[-1] and cells[0][:1] != "#":
            return False
        if cells[0][:1] == "#" and (len(cells) != self._width or self._words(cells[:1])):
            return cells[0].lower() != "#n/a" and not cells[0].endswith("!")
        if self._aligned:
            return self._words(cells) > len(self._valued) / 2 or all(map(is_word, cells))
        lone = self._filled > 1 and _filled(cells) == 1
        return lone and (self._words(cells) == 1 or (len(cells) == 1 and is_word(cells[0])))

    def _is_prose(self, table: Any, row: int) -> bool:
        """Whether a row is one remark, in a column whose other cells are shorter."""
        cells = [column[row].as_py() for column in table.columns]
        if not _filled(cells) == 1 < self._filled or not is_word(label := max(cells)):
            return False
        others = table.column(cells.index(label))[:_HEAD].to_pylist()
        usual = median_high(cell.count(" ") for cell in others)
        return usual < 2 and (": " in label or label.count(" ") > 2)

    def _note(self, code: str, lines: list[int], what: str) -> None:
        listed = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
        self.notices.append(
            Notice(code=code, message=f"{counted(len(lines), 'line')} ({listed}): {what}.")
        )


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _valued_columns(rows: list[list[str]]) -> list[int]:
    """Among the first 500, the columns that hold numbers or dates rather than words."""
    columns = islice(zip_longest(*rows, fillvalue=""), 500)
    return [
        place
        for place, cells in enumerate(columns)
        if sum(map(is_value, cells)) > 2 * sum(map(is_word, cells))
    ]
