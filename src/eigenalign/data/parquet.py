"""Result tables: Parquet files stamped with the version of their format."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from eigenalign.data.store import File, reading, writing
from eigenalign.errors import InputError

FORMAT_VERSION = 1
_STAMP = b"eigenalign.format_version"


def save_table(path: File, table: pd.DataFrame) -> None:
    """Write a table without its index."""
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    stamped = arrow.replace_schema_metadata(arrow.schema.metadata | {_STAMP: str(FORMAT_VERSION)})
    with writing(path) as stream:
        pq.write_table(stamped, stream, write_page_checksum=True)


def load_table(path: File) -> pd.DataFrame:
    """Read what `save_table` wrote."""
    with reading(path):
        arrow = pq.ParquetFile(path, page_checksum_verification=True).read()
    if int((arrow.schema.metadata or {}).get(_STAMP, 0)) > FORMAT_VERSION:
        raise InputError(f"A newer eigenalign wrote {path}. Upgrade to read it.")
    return pd.DataFrame(arrow.to_pandas())


def load_tables(files: Iterable[File]) -> dict[str, pd.DataFrame]:
    """Several tables, by their files' names."""
    return {Path(file).stem: load_table(file) for file in files}
