"""How large a table is, found without loading it, so that jobs can be sized and limits kept."""

import math
import zipfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from eigenalign.data.archive import Archive
from eigenalign.errors import InputError
from eigenalign.limits import MOST_CELLS, MOST_ROWS

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_MOST_TEXT_BYTES, _MOST_WORKBOOK_BYTES = 2 * 10**9, 5 * 10**8
_KERNEL_NAMES = ("k", "kernel", "gram")


@dataclass(frozen=True)
class Survey:
    """For text and workbooks, the counts include headers and empty lines."""

    rows: int
    cells: int
    text_bytes: int = 0
    kernel: str | None = None
    """The name of a square array that is called a kernel."""


def survey(path: Path) -> Survey:
    """The file's size, or a refusal if that is past a limit."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    suffix = path.suffix.lower()
    kinds = {".npz": _arrays} | dict.fromkeys(PARQUET, _parquet) | dict.fromkeys(WORKBOOKS, _book)
    found = kinds.get(suffix, _text)(path)
    if not found.rows:
        raise InputError(f"{path.name} has no rows. Check that it was saved whole.")
    _at_most(path, found.rows, MOST_ROWS, "rows")
    _at_most(path, found.cells, MOST_CELLS, "cells")
    return found


def _at_most(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(
            f"{path.name} has {count:,} {unit}, and the limit is {limit:,}. Use a part of it."
        )


def _text(path: Path) -> Survey:
    size = path.stat().st_size
    _at_most(path, size, _MOST_TEXT_BYTES, "bytes")
    rows, cells = 1, 0
    with path.open("rb") as stream:
        for block in iter(partial(stream.read, 2**24), b""):
            rows += block.count(b"\n") or block.count(b"\r")
            cells += max(map(block.count, b",;\t|")) or len(block.split())
    return Survey(rows, rows + cells, size)


def _book(path: Path) -> Survey:
    from python_calamine import CalamineError, CalamineWorkbook

    size = path.stat().st_size
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                size = sum(member.file_size for member in packed.infolist())
        _at_most(path, size, _MOST_WORKBOOK_BYTES, "bytes unpacked")
        book = CalamineWorkbook.from_path(path)
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot open {path.name} ({error}). Save it again, or as CSV.") from None
    cells = max(sheet.height * sheet.width for sheet in sheets)
    return Survey(max(sheet.height for sheet in sheets), cells, 2 * size)


def _parquet(path: Path) -> Survey:
    import pyarrow.parquet as pq

    try:
        layout = pq.read_metadata(path)
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot open {path.name} ({error}). Save it again.") from None
    return Survey(layout.num_rows, layout.num_rows * layout.num_columns)


def _arrays(path: Path) -> Survey:
    with Archive(path) as archive:
        shapes = {name: archive.shape(name) for name in archive.names}
    squares = [name for name, shape in shapes.items() if len(shape) == 2 and len(set(shape)) == 1]
    return Survey(
        rows=max((shape[0] for shape in shapes.values() if shape), default=1),
        cells=sum(map(math.prod, shapes.values())),
        kernel=next((name for name in squares if name.lower() in _KERNEL_NAMES), None),
    )
