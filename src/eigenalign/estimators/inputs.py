"""X as scikit-learn's users pass it, turned into a model's features."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, validate_data

from eigenalign.core.arrays import Array
from eigenalign.data.frames import as_table
from eigenalign.data.model import FittedModel
from eigenalign.data.new_rows import Times
from eigenalign.data.tables.matching import inputs
from eigenalign.data.tables.table import Table
from eigenalign.encoders.cells import Cells
from eigenalign.errors import InputError
from eigenalign.limits import MOST_CELLS
from eigenalign.notices import Notice
from eigenalign.options import Reading


class Columns(NamedTuple):
    """Rows that are yet to be encoded."""

    cells: Cells
    names: list[str]
    """What the model's inputs are called in the cells."""
    notices: list[Notice]


def numbers(estimator: Any, X: Any, *, reset: bool) -> Array:
    """X as a dense array of finite numbers. A fit, with `reset`, gets a copy of its own."""
    try:
        return validate_data(estimator, dense(X), dtype=np.float64, copy=reset, reset=reset)
    except ValueError as error:
        if "convert string" not in str(error):
            raise
        raise InputError(f"X holds text ({error}). Give text as a column of a DataFrame.") from None


def as_in_training(estimator: Any, X: Any, model: FittedModel, reading: Reading) -> Columns | Array:
    """Rows that must have the columns of the fit, in their order."""
    if not model.header:
        return numbers(estimator, X, reset=False)
    if isinstance(X, pd.DataFrame):
        validate_data(estimator, X, skip_check_array=True, reset=False)
        _check_names(as_table(X).names, model.header, unnamed=_is_unnamed(X))
    else:
        X = pd.DataFrame(numbers(estimator, X, reset=False))
    return _columns(Table.of(X, model.header), model, reading)


def by_name(X: Any, model: FittedModel, reading: Reading) -> Columns | Array:
    """Rows that have the model's columns among others, as in a file."""
    if isinstance(X, pd.DataFrame):
        table = as_table(X)
        if not _is_unnamed(X) or all(table.matches([c.name for c in model.schema.used])):
            return _columns(table, model, reading)
    else:
        X = check_array(dense(X), dtype=np.float64, input_name="X")
        if X.shape[1] == len(model.schema.columns) and not model.header:
            return X
    return _columns(Table.of(pd.DataFrame(X), None), model, reading)


def times(X: Any, time: Any, reading: Reading, count: int, rows: Array) -> Times | None:
    """The times of some `rows`, from the name of a column of X or from a value for each row."""
    if time is None:
        return None
    if np.ndim(time) == 0:
        if time not in getattr(X, "columns", ()):
            raise InputError(f"time={time!r} is no column of X. Name one, or give each row's time.")
        time = X[time]
    if np.shape(time) != (count,):
        raise InputError(f"There are {count} rows, but times of shape {np.shape(time)}.")
    column = pd.Series(time).reset_index(drop=True)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    return Times.read(Cells(column.iloc[rows].to_frame("time"), reading), "time")


def warn(notices: Iterable[Notice]) -> None:
    """Raise each notice as a warning, at the line of the user's program that caused it."""
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame, level = frame.f_back, level + 1
    for notice in notices:
        warnings.warn(notice["message"], stacklevel=level)


def _columns(table: Table, model: FittedModel, reading: Reading) -> Columns:
    return Columns(Cells(table.frame, reading), inputs(table, model), table.notices)


def dense(X: Any) -> Any:
    """X, but for a sparse matrix, which is filled in."""
    if not bool(issparse(X)):
        return X
    if (cells := int(np.prod(X.shape))) > MOST_CELLS:
        raise InputError(
            f"X has {cells:,} cells once it is dense, and the limit is {MOST_CELLS:,}. Reduce its "
            "columns first, as TruncatedSVD does, or pass its kernel matrix."
        )
    return X.toarray()


def _is_unnamed(frame: pd.DataFrame) -> bool:
    return frame.columns.equals(pd.RangeIndex(frame.shape[1]))


def _check_names(names: list[str], expected: list[str], *, unnamed: bool) -> None:
    """scikit-learn checks names that are text. Other names must match just as well."""
    positions = [str(place) for place in range(len(expected))]
    as_array = (unnamed or expected == positions) and set(names) != set(expected)
    if names != expected and not as_array:
        given, wanted = next(
            pair for pair in zip(names, expected, strict=True) if len(set(pair)) > 1
        )
        raise InputError(
            f"The feature names must be those of the fit, in the same order, but {given!r} "
            f"stands where {wanted!r} did. Select the columns as they were in training."
        )
