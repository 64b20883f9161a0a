"""The lines of a text file or a sheet, each split into cells of text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from eigenalign.encoders.spelling import is_value
from eigenalign.errors import InputError

Record = tuple[int, list[str]]
"""A line's number, from 1, and its cells without the space around them."""

_SEPARATORS = "\t;|, "  # the earlier ones are less likely to turn up inside a cell
_SNIFFED_LINES = 200


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    """The file's lines."""
    try:
        with path.open(encoding=encoding) as stream:
            yield from stream
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or name "
            "its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None


def text_records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    """Split lines that are not empty. A space stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    else:
        padding = re.compile(f'" +(?={re.escape(separator)}|$)')
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            if any(cells := list(map(str.strip, cells))):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Cannot split line {start} ({error}). Close its quotes, or set --separator."
        ) from None


def sniff_separator(lines: Iterable[str]) -> str:
    """The separator that gives lines of one width, and sets most of the numbers free."""
    head, scores = list(islice(lines, _SNIFFED_LINES)), {}
    for separator in _SEPARATORS:
        rows = []
        with suppress(InputError):
            for _, cells in text_records(head, separator):
                rows.append(cells)
        if rows := rows[len(rows) // 3 :]:
            width, count = Counter(map(len, rows)).most_common(1)[0]
            if width > 1 and count >= len(rows) / 2:
                scores[separator] = sum(len(c) for row in rows for c in row[:200] if is_value(c))
    return next((s for s, score in scores.items() if score >= 0.7 * max(scores.values())), ",")


def sheet_records(path: Path, wanted: str | None) -> dict[str, list[Record]]:
    """The records of the sheet `wanted`, or of every sheet that has more than one."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_path(path)
    names = [n for n in book.sheet_names if wanted is None or n.casefold() == wanted.casefold()]
    if not names:
        raise InputError(f"There is no sheet {wanted!r}. Choose from {book.sheet_names}.")
    sheets = {}
    for name in names:
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        texts = enumerate(([_text(cell) for cell in row] for row in rows), 1)
        sheets[name] = [(line, cells) for line, cells in texts if any(cells)]
    return {name: records for name, records in sheets.items() if len(records) > 1 or wanted}


def _text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    # A stored 1.234 is not in doubt, so it must not look like 1234 with a thousands mark.
    return re.sub(r"^-?\d{1,3}\.\d{3}$", r"\g<0>0", repr(cell).removesuffix(".0"))
