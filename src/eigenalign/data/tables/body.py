"""Gather the lines below a table's header into a frame: all but remarks, repeats and totals."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, groupby, islice
from statistics import median_high
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eigenalign.core.arrays import Array
from eigenalign.data.tables.bulk import Stretch
from eigenalign.data.tables.layout import Layout, filled
from eigenalign.data.tables.records import Record
from eigenalign.data.tables.totals import totals
from eigenalign.encoders.spelling import is_word
from eigenalign.errors import InputError
from eigenalign.notices import Notice, counted
from eigenalign.options import Reading

_LAST_REMARKS, _COMPARED_ROWS, _CHUNK_CELLS = 10, 200, 10**6


class Body:
    """`frame` holds text, and its index the lines' numbers. `rest` follows the layout's records."""

    def __init__(
        self,
        layout: Layout,
        rest: Iterable[Record | Stretch],
        reading: Reading,
        known_labels: Collection[str],
    ) -> None:
        self._layout, self._reading, self._known = layout, reading, known_labels
        self._skipped, self._short = list(layout.skipped), list[int]()
        self.notices: list[Notice] = []
        self.frame = self._frame(chain(layout.rows, rest))
        if layout.width == 1:  # where an empty cell looks like an empty line
            lines = self.frame.index
            gaps = np.setdiff1d(np.arange(lines[0], lines[-1]), [*lines, *self._skipped])
            self._note("skipped_lines", gaps.tolist(), "empty, and so no row")
        if layout.names is None or layout.names[-1]:
            what = "shorter than the rest, with the last cells left empty"
            self._note("short_rows", self._short, what)
        what = "skipped as titles, units, notes or totals; --no-skip and --header say otherwise"
        self._note("skipped_lines", sorted(self._skipped), what)

    def _frame(self, pieces: Iterable[Record | Stretch]) -> pd.DataFrame:
        parts = [(lines, columns) for lines, columns in self._parts(pieces) if len(lines)]
        if not parts:
            raise InputError("The file has a header but no rows. Check that it was saved whole.")
        names = [str(place) for place in range(self._layout.width)]
        table = pa.concat_tables(pa.table(columns, names=names) for _, columns in parts)
        lines = np.concatenate([lines for lines, _ in parts])
        if self._reading.skip and (footers := self._footers(table, lines)):
            self._skipped += lines[footers].tolist()
            kept = np.delete(np.arange(len(lines)), footers)
            table, lines = table.take(kept), lines[kept]
        text = pd.StringDtype(na_value=np.nan)
        columns = {at: pd.array(one, text, copy=False) for at, one in enumerate(table.columns)}
        return pd.DataFrame(columns, index=lines, copy=False)

    def _parts(self, pieces: Iterable[Record | Stretch]) -> Iterator[tuple[Array, list[Any]]]:
        """The numbers of some lines, and their cells as an Arrow array for each column."""
        usable = (part for piece in pieces for part in self._usable(piece))
        for bulk, some in groupby(usable, lambda piece: isinstance(piece, Stretch)):
            if bulk:
                yield from map(self._stretch, cast(Iterator[Stretch], some))
                continue
            rows = self._rows(cast(Iterator[Record], some))
            while chunk := list(islice(rows, 1 + _CHUNK_CELLS // self._layout.width)):
                lines, cells = zip(*chunk, strict=True)
                columns = zip(*cells, strict=True)
                yield np.array(lines), [pa.array(one, pa.large_string()) for one in columns]

    def _usable(self, piece: Record | Stretch) -> Iterable[Record | Stretch]:
        """A stretch of another width than the table's goes line by line."""
        if not isinstance(piece, Stretch) or len(piece.columns) == self._layout.width:
            return [piece]
        return piece.records(np.arange(len(piece.columns[0])))

    def _stretch(self, stretch: Stretch) -> tuple[Array, list[Any]]:
        """Without its empty lines, remarks and repeated headers. Few rows can be any of those."""
        columns, names = stretch.columns, (self._layout.header or ["#"])[: self._layout.width]
        counts = np.sum([pc.binary_length(one).to_numpy() > 0 for one in columns], axis=0)
        name = max(names, key=len)
        marked = pc.or_(pc.starts_with(columns[0], "#"), pc.equal(columns[names.index(name)], name))
        suspects = np.flatnonzero((counts < min(2, len(columns))) | marked.to_numpy())
        lines = stretch.first_line + np.arange(len(counts))
        kept = [line for line, _ in self._rows(stretch.records(suspects))]
        if len(kept) == len(suspects):
            return lines, columns
        rows = np.flatnonzero(~np.isin(lines, np.setdiff1d(lines[suspects], kept)))
        return lines[rows], [column.take(rows) for column in columns]

    def _rows(self, records: Iterable[Record]) -> Iterator[Record]:
        width, skip, aligned = (
            self._layout.width,
            self._reading.skip,
            self._reading.separator == " ",
        )
        for line, cells in records:
            if cells == self._layout.header or (skip and self._is_remark(cells)):
                self._skipped.append(line)
                continue
            # Between runs of spaces, an empty cell shifts its neighbours.
            if any(cells[width:]) or (aligned and len(cells) != width):
                raise InputError(
                    f"Line {line} has {len(cells)} cells, but the table has {width} columns. Quote "
                    "cells that hold the separator, mark empty ones NA, or set --separator."
                )
            if len(cells) < width:
                self._short.append(line)
            yield line, cells if len(cells) == width else (cells + [""] * width)[:width]

    def _is_remark(self, cells: list[str]) -> bool:
        layout = self._layout
        if len(cells) == layout.width and cells[-1] and cells[0][:1] != "#":
            return False
        if cells[0][:1] == "#" and (len(cells) != layout.width or layout.words(cells[:1])):
            return cells[0].lower() != "#n/a" and not cells[0].endswith("!")
        if self._reading.separator == " ":
            return layout.words(cells) > len(layout.valued) / 2 or all(map(is_word, cells))
        lone = layout.usual > 1 and filled(cells) == 1
        return lone and (layout.words(cells) == 1 or (len(cells) == 1 and is_word(cells[0])))

    def _footers(self, table: Any, lines: Array) -> list[int]:
        """The places of the totals, and of the remarks at the end."""
        end = len(table)
        while end > max(1, len(table) - _LAST_REMARKS) and self._is_prose(table, end - 1):
            end -= 1
        sums, doubtful = totals(table[:end], self._layout.valued, self._reading, self._known)
        what = "called a total, but no sum of the rows above, so kept as data"
        self._note("kept_total", lines[doubtful].tolist(), what)
        return [*sums, *range(end, len(table))]

    def _is_prose(self, table: Any, row: int) -> bool:
        """Whether a row is one remark, in a column whose other cells are shorter."""
        cells = [column[row].as_py() for column in table.columns]
        if not filled(cells) == 1 < self._layout.usual or not is_word(label := max(cells)):
            return False
        others = table.column(cells.index(label))[:_COMPARED_ROWS].to_pylist()
        usual = median_high(cell.count(" ") for cell in others)
        return usual < 2 and (": " in label or label.count(" ") > 2)

    def _note(self, code: str, lines: list[int], what: str) -> None:
        if lines:
            listed = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
            message = f"{counted(len(lines), 'line')} ({listed}): {what}."
            self.notices.append(Notice(code=code, message=message))
