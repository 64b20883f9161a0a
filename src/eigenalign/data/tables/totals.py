"""Tell a row of totals from a row that is only called one: by its arithmetic."""

import re

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.spelling import amount, is_word
from eigenalign.encoders.written import written
from eigenalign.options import Reading

_WORDS = r"(?:(?:grand|sub)[ -]?)?totals?|sum|average|mean|count"
_CALLED = rf"(?i)^\W*(?:{_WORDS})\b|\b(?:sub)?total\W*$"
_ONLY_CALLED = re.compile(rf"\W*(?:{_WORDS})\W*", re.IGNORECASE)
_COLUMNS, _LAST_ROWS, _MOST_CALLED = 12, 4, 2000
_FEWEST_UNCALLED = 5  # rows, for their sum to mark a total that no word announces
_ROUNDING = 5e-4


def totals(frame: pd.DataFrame, valued: list[int], reading: Reading) -> tuple[Array, Array]:
    """The places of the totals, and of rows that are called one but do not add up.

    `frame` holds text, and its columns `valued` hold numbers.
    """
    called = np.zeros(len(frame), bool)
    for name in frame.columns[:_COLUMNS]:
        called |= frame[name].str.contains(_CALLED).to_numpy(bool)
    suspects = np.flatnonzero(called) if called.sum() <= _MOST_CALLED else np.empty(0, int)
    suspects = np.union1d(suspects, np.arange(len(frame))[-_LAST_ROWS:])
    columns = [place for place in valued if place < frame.shape[1]][-_COLUMNS:]
    cells = Cells(frame[columns].rename(columns=str), reading)
    readings = [written(cells, str(place)) for place in columns]
    found: list[int] = []
    for row in suspects[suspects > 1].tolist():
        label = next((cell for cell in frame.iloc[row] if cell and is_word(cell)), "")
        above = np.delete(np.arange(row), found)
        runs = [above, above[above > found[-1]]] if found and found[-1] < row - 1 else [above]
        matches = [
            any(
                _sums_up(
                    values, row, run, str(frame.iat[row, place]), label if called[row] else None
                )
                for values in (column.point, column.comma)
                for run in runs
            )
            for place, column in zip(columns, readings, strict=True)
            if column.numeric[row]
        ]
        sparse = row >= len(frame) - _LAST_ROWS and (frame.iloc[row] == "").any()
        adds_up = 2 * sum(matches) >= len(matches) > 0 if called[row] else all(matches or [False])
        if adds_up or (sparse and _ONLY_CALLED.fullmatch(label) and _is_alone(frame, row, label)):
            found.append(row)
    return _judged(frame, found, np.flatnonzero(called))


def _sums_up(values: Array, row: int, run: Array, cell: str, label: str | None) -> bool:
    """Whether the row has the sum of the `run`. With a `label`, a mean or a count will do."""
    run = values[run][np.isfinite(values[run])]
    if len(run) < (_FEWEST_UNCALLED if label is None else 2) or not values[row] or not amount(cell):
        return False
    decimals = len(found[1]) if (found := re.search(r"[.,](\d+)\D*$", cell)) else 0
    step, total = 10.0**-decimals / 2, run.sum()
    if label is None:  # the sum must be one that no row of data could be
        return bool(
            abs(total) > 2 * np.abs(run).max()
            and abs(values[row] - total) <= min(step, _ROUNDING * abs(total)) + 1e-9 * abs(total)
        )
    if abs(values[row] - total) <= _ROUNDING * abs(total) + min(step, abs(total) / 100):
        return True
    averaged = abs(values[row] - run.mean()) <= min(step, abs(run.mean()) / 100) + 1e-9
    return bool(averaged or (values[row] == len(run) and "count" in label.lower()))


def _is_alone(frame: pd.DataFrame, row: int, label: str) -> bool:
    column = frame.iloc[:, frame.iloc[row].tolist().index(label)]
    return bool((column == label).sum() == 1)


def _judged(frame: pd.DataFrame, found: list[int], called: Array) -> tuple[Array, Array]:
    """A label that mostly does not add up, such as the grade "Average", marks no total at all."""

    def label(row: int) -> str:
        return next((cell for cell in frame.iloc[row] if re.search(_CALLED, cell)), "")

    if len(called) > _MOST_CALLED:
        return np.setdiff1d(found, called).astype(int), called[:0]
    labels = pd.Series({row: label(row) for row in called.tolist()}, dtype="str")
    adds_up = pd.Series(labels.index.isin(found), labels.index).groupby(labels).transform("mean")
    kept = np.setdiff1d(found, adds_up.index[adds_up <= 0.5]).astype(int)
    sure = labels.str.fullmatch(_ONLY_CALLED.pattern, case=False) & labels.str.contains("(?i)total")
    rare = labels.map(labels.value_counts()) <= max(1, len(frame) // 20)
    return kept, np.setdiff1d(labels.index[sure & rare], kept).astype(int)
