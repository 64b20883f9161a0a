"""A Parquet file's columns, in types that keep their values."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from eigenalign.data.tables.table import Table
from eigenalign.errors import InputError
from eigenalign.options import Reading


def parquet_table(path: Path, reading: Reading, most: int | None) -> Table:
    import pyarrow.parquet as pq

    try:
        # Spark's timestamps would overflow as nanoseconds, outside the years 1678 to 2261.
        file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us")
        arrow = next(file.iter_batches(most)) if most else file.read()
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot read {path.name} ({error}). Save it again.") from None
    return _table(arrow, reading)


def _table(arrow: Any, reading: Reading) -> Table:
    described = (arrow.schema.pandas_metadata or {}).get("columns", [])
    coded = {one["field_name"] for one in described if one["pandas_type"] == "categorical"}
    columns = {}
    for place, (name, column) in enumerate(zip(arrow.column_names, arrow.columns, strict=True)):
        try:
            columns[place] = pd.Categorical(_values(column)) if name in coded else _values(column)
        except (ValueError, OverflowError, pa.ArrowException) as error:
            raise InputError(
                f"Cannot read the column {name!r}, of {column.type} ({error}). Save the file "
                "without it, or with it as text."
            ) from None
    frame = pd.DataFrame(columns, copy=False)
    frame.index += 1
    return Table.of(frame, arrow.column_names, reading=reading)


def _values(column: Any) -> Any:
    """Whole numbers keep every digit beside empty cells, and bytes become text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if isinstance(column.type, pa.BaseExtensionType) and column.type.extension_name.startswith(
        "arrow."
    ):
        column = column.cast(column.type.storage_type)
    kind = column.type
    if pa.types.is_integer(kind) and column.null_count:
        return pd.array(column.to_pylist(), dtype="UInt64" if kind == pa.uint64() else "Int64")
    if pa.types.is_decimal(kind):
        column = column.cast(pa.float64() if kind.scale > 0 else pa.string())
    elif (
        pa.types.is_binary(kind)
        or pa.types.is_large_binary(kind)
        or pa.types.is_fixed_size_binary(kind)
    ):
        try:
            column = column.cast(pa.large_binary()).cast(pa.large_string())
        except pa.ArrowInvalid:
            column = pa.array(
                [(cell and f"0x{cell.hex()}") or None for cell in column.to_pylist()],
                pa.large_string(),
            )
    plain = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return (
        column.to_numpy(zero_copy_only=False)
        if plain
        else column.to_pandas(date_as_object=False).array
    )
