"""A data set from what a Python program holds: a DataFrame or an array."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.data.tables.table import Table
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.kinds.number import IDENTIFIER, Number
from eigenalign.encoders.schema import Encoded, Schema
from eigenalign.errors import InputError
from eigenalign.options import Reading, spelled


def as_table(frame: pd.DataFrame) -> Table:
    """The frame, with its columns' names as distinct text."""
    return Table.of(frame, list(frame.columns))


def encode_frame(frame: pd.DataFrame, reading: Reading, keep: Any) -> tuple[Schema, Encoded]:
    """Learn the columns, and encode them.

    A program's numbers are used as those of an array are, unless their name says that they
    identify the rows. A scaler or an encoder may have made them, so their looks mean nothing.
    """
    table = as_table(frame)
    cells = Cells(table.frame, reading)
    kept = _named(table, keep if pd.api.types.is_list_like(keep) else [keep])
    numbers = {
        name
        for name, dtype in zip(table.names, table.frame.dtypes, strict=True)
        if dtype.kind in "biuf" and not IDENTIFIER.fullmatch(name) and cells.filled(name).any()
    }
    schema = Schema.of(cells, table.names, kept, numbers)
    return schema, schema.encode(cells)


def encode_array(features: Array) -> tuple[Schema, Encoded]:
    """The array as it is. Its columns are called as those of an .npz file's matrix X are."""
    columns = [Number(f"X_{place + 1}") for place in range(features.shape[1])]
    return Schema([*columns]), Encoded(features, {}, [])


def _named(table: Table, wanted: Collection[Any]) -> list[str]:
    names = [str(name) for name in wanted if name is not None]
    for name, match in zip(names, found := table.matches(names), strict=True):
        if match is None:
            raise InputError(f"{spelled('keep')} names {name!r}, no column. {table.hint(name)}")
    return [match for match in found if match]
