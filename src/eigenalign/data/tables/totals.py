"""Tell a row of totals from a row that is only called one: by its arithmetic."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.written import written
from eigenalign.options import Reading

_WORDS = r"(?:(?:grand|sub)[ -]?)?totals?|sum|average|mean|count"
_CALLED = rf"(?i)^\W*(?:{_WORDS})\b|\b(?:sub)?total\W*$"
_ONLY_CALLED = re.compile(rf"\W*(?:{_WORDS})\W*", re.IGNORECASE)
_COLUMNS, _LAST_ROWS, _NEARBY_ROWS = 12, 4, 200
_MOST_CALLED = 2000  # more rows than this have such a word as an ordinary label
_FEWEST_UNCALLED = 5  # rows, for their sum to mark a total that no word announces
_ROUNDING = 5e-4


def totals(
    table: Any, valued: list[int], reading: Reading, known: Collection[str]
) -> tuple[list[int], list[int]]:
    """The places of the totals, and of rows that are called one but do not add up.

    `table` is Arrow's and holds text. Its columns `valued` hold numbers. A label that a model has
    `known` as a category marks no total.
    """
    labels, valued = _labels(table, valued), [at for at in valued if at < table.num_columns]
    labels = {row: label for row, label in labels.items() if label.casefold() not in known}
    numbers = table.select(valued[-_COLUMNS:])
    nearby = _Numbers(numbers[max(0, len(table) - _NEARBY_ROWS) :], reading)
    last = range(max(0, len(table) - _LAST_ROWS), len(table))
    suspects = sorted({*labels, *(row for row in last if nearby.towers(row - len(table)))})
    if not suspects:
        return [], []
    whole, counts, found = _Numbers(numbers, reading), Counter(labels.values()), list[int]()
    for row in suspects:
        label = labels.get(row)
        bare = label and row in last and counts[label] == 1 and _ONLY_CALLED.fullmatch(label)
        sparse = bare and any(not column[row].as_py() for column in table.columns)
        if sparse or whole.adds_up(row, found, label):
            found.append(row)
    # A label that mostly does not add up, such as the grade "Average", marks no total at all.
    sums = Counter(labels.get(row) for row in found)
    found = [
        row for row in found if row not in labels or 2 * sums[labels[row]] > counts[labels[row]]
    ]
    doubtful = [
        row
        for row, label in sorted(labels.items())
        if row not in found
        and "total" in label.lower()
        and _ONLY_CALLED.fullmatch(label)
        and counts[label] <= max(1, len(table) // 20)
    ]
    return found, doubtful


def _labels(table: Any, valued: list[int]) -> dict[int, str]:
    """Each row that has a word for a total, and that cell."""
    worded = [place for place in range(table.num_columns) if not place or place not in valued]
    labels: dict[int, str] = {}
    for column in table.select(worded[:_COLUMNS]).columns:
        rows = np.flatnonzero(pc.match_substring_regex(column, _CALLED).to_numpy())
        if len(rows) <= _MOST_CALLED:
            labels = dict(zip(rows.tolist(), column.take(rows).to_pylist(), strict=True)) | labels
    return labels


class _Numbers:
    """Some columns of numbers, each under both decimal marks."""

    def __init__(self, table: Any, reading: Reading) -> None:
        self._texts = table.columns
        frame = pd.DataFrame({str(at): pd.array(one, "str") for at, one in enumerate(self._texts)})
        cells = Cells(frame, reading)
        self._columns = [written(cells, name) for name in frame.columns]

    def towers(self, row: int) -> bool:
        """Whether a row's numbers, counted from the end, all lie far beyond those just above."""
        columns = [np.fmax(one.point, one.comma) for one in self._columns if one.numeric[row]]
        above = [np.nanmedian(np.append(np.abs(one[:row]), 0)) for one in columns]
        return all(
            [abs(one[row]) > 2 * size for one, size in zip(columns, above, strict=True)] or [False]
        )

    def adds_up(self, row: int, earlier: list[int], label: str | None) -> bool:
        """Whether a row sums up all above it, or those since the last of the `earlier` totals."""
        above = np.delete(np.arange(row), earlier)
        runs = [above, above[above > earlier[-1]]] if earlier else [above]
        found = [
            {
                _relation(values[row], values[run], text[row].as_py(), called=bool(label))
                for values in (column.point, column.comma)
                for run in runs
            }
            for text, column in zip(self._texts, self._columns, strict=True)
            if column.numeric[row]
        ]
        if not label:
            return bool(found) and all("sum" in one for one in found)
        word = (
            "mean"
            if re.search("(?i)average|mean", label)
            else "count"
            if "count" in label.lower()
            else "sum"
        )
        explained = sum(bool(one & {word, "sum", "mean"}) for one in found)
        return any(word in one for one in found) and 2 * explained >= len(found)


def _relation(value: float, run: Array, cell: str, *, called: bool) -> str | None:
    """Whether it is the run's sum, mean or count. The `cell` shows how finely it was rounded."""
    run = run[np.isfinite(run)]
    if len(run) < (2 if called else _FEWEST_UNCALLED) or not value:
        return None
    decimals = len(found[1]) if (found := re.search(r"[.,](\d+)\D*$", cell)) else 0
    step, total, mean = 10.0**-decimals / 2, float(run.sum()), float(run.mean())
    if not called:  # the sum must be one that no row of data could be
        exact = abs(value - total) <= min(step, _ROUNDING * abs(total)) + 1e-9 * abs(total)
        return "sum" if exact and abs(total) > 2 * np.abs(run).max() else None
    if abs(value - total) <= _ROUNDING * abs(total) + min(step, abs(total) / 100):
        return "sum"
    if abs(value - mean) <= min(step, abs(mean) / 100) + 1e-9:
        return "mean"
    return "count" if value == len(run) else None
