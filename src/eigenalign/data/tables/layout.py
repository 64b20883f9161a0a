"""Find the table among a file's lines: past titles, units, repeated headers and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from statistics import median_high

import pandas as pd

from eigenalign.data.tables.records import Record
from eigenalign.encoders.spelling import folded, is_value, is_word
from eigenalign.errors import InputError
from eigenalign.notices import Notice, counted

_HEAD, _TAIL, _CHUNK_CELLS = 200, 10, 10**6
_TOTAL = re.compile(r"((grand|sub) ?)?totals?\b.*|(sum|average|mean|count)\W*", re.IGNORECASE)


class Layout:
    """`names` is None if no line names the columns. `wanted` are names to expect in that line.

    With `aligned`, cells are separated by runs of spaces, so an empty one shifts its neighbours.
    """

    def __init__(
        self, records: Iterable[Record], header: int | None, wanted: Sequence[str], *, aligned: bool
    ) -> None:
        rest = iter(records)
        self._head = head = list(islice(rest, _HEAD + (header or 0)))
        if not head:
            raise InputError("The file has no rows. Check that it was saved.")
        self._aligned, self.notices = aligned, list[Notice]()
        later = [cells for _, cells in head[len(head) // 2 :]]
        self._filled = median_high(map(_filled, later))
        later = [cells for cells in later if self._is_full(cells)]
        self._valued = _valued_columns(later)

        place = self._given(header) if header is not None else self._named(wanted)
        place = self._guessed() if place is None and header is None else place
        start = self._first_row() if place is None else place + 1
        while place is not None and start < len(head) - 1 and self._is_units(head[start][1]):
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

    def _named(self, wanted: Sequence[str]) -> int | None:
        """The fullest of the early lines that hold a wanted name."""
        names = {folded(name) for name in wanted if is_word(name)} - {"first", "last"}
        found = [
            (-_filled(cells), place)
            for place, (_, cells) in enumerate(self._head[:50])
            if self._is_full(cells) and names.intersection(map(folded, cells))
        ]
        return min(found)[1] if found else None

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
        if self._words(cells):
            raise InputError(
                f"Line {line} mixes words and numbers. Pass --header {line} if it names the "
                "columns, or --header 0 if it is data."
            )
        return None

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

    def _is_units(self, cells: list[str]) -> bool:
        ruled = all(re.fullmatch(r"[-=:+]{3,}|", cell) for cell in cells)
        return ruled or (self._words(cells) > 0 and not any(map(is_value, cells)))

    def _fitted(self, header: list[str], body: list[Record]) -> list[str]:
        """The header, made as wide as the rows where the reason for the difference is plain."""
        names = [header[0].lstrip("#% ") if len(header[0]) > 1 else header[0], *header[1:]]
        widths = Counter(len(cells) for _, cells in body)
        width = widths.most_common(1)[0][0] if body else len(names)
        if names[0] in ("#", "%") and width == len(names) - 1:
            return names[1:]
        labels = {cells[0] for _, cells in body if len(cells) == width}
        extra = width == len(names) + 1 > 2 and any(cells[-1] for _, cells in body)
        if extra and len(labels) == len(body):
            return ["", *names]  # R writes row names without a name of their own
        return names

    def _frame(self, body: Iterable[Record]) -> pd.DataFrame:
        rows, parts = self._rows(body), []
        while chunk := list(islice(rows, 1 + _CHUNK_CELLS // self._width)):
            lines, cells = zip(*chunk, strict=True)
            parts.append(pd.DataFrame(list(cells), index=list(lines), dtype="str"))
        if not parts:
            raise InputError("The file has a header but no rows. Check that it was saved whole.")
        frame = pd.concat(parts)
        for _ in range(min(_TAIL, len(frame) - 1)):
            if not self._is_footer(frame):
                break
            self._skipped.append(frame.index[-1])
            frame = frame.iloc[:-1]
        if self._skipped:
            what = "titles, units, notes or totals"
            self._note("skipped_lines", sorted(self._skipped), f"skipped as {what}")
        return frame

    def _rows(self, body: Iterable[Record]) -> Iterator[Record]:
        width, short = self._width, []
        for line, cells in body:
            if cells == self._header or self._is_remark(cells):
                self._skipped.append(line)
                continue
            if any(cells[width:]) or (self._aligned and len(cells) != width):
                raise InputError(
                    f"Line {line} has {len(cells)} cells, but the table has {width} columns. Quote "
                    "cells that hold the separator, mark empty ones NA, or set --separator."
                )
            if len(cells) < width:
                short.append(line)
            yield line, cells if len(cells) == width else (cells + [""] * width)[:width]
        if short and (self.names is None or self.names[-1]):
            self._note("short_rows", short, "shorter than the rest, with the last cells left empty")

    def _is_remark(self, cells: list[str]) -> bool:
        if len(cells) == self._width and cells[-1] and cells[0][:1] != "#":
            return False
        if cells[0][:1] == "#" and (len(cells) != self._width or self._words(cells[:1])):
            return cells[0].lower() != "#n/a" and not cells[0].endswith("!")
        if self._aligned:
            return self._words(cells) > len(self._valued) / 2 or all(map(is_word, cells))
        lone = self._filled > 1 and _filled(cells) == 1
        return lone and (self._words(cells) == 1 or (len(cells) == 1 and is_word(cells[0])))

    def _is_footer(self, frame: pd.DataFrame) -> bool:
        cells = frame.iloc[-1].tolist()
        place, label = next((pair for pair in enumerate(cells) if is_word(pair[1])), (0, ""))
        prose = _filled(cells) == 1 < self._filled and (": " in label or label.count(" ") > 2)
        return (prose or bool(_TOTAL.fullmatch(label))) and (frame[place] == label).sum() == 1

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
