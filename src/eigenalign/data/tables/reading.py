"""What the user may say about a file, where its contents leave something open."""

from dataclasses import dataclass

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


@dataclass(frozen=True)
class Reading:
    """None leaves a choice to the file. Each field is a flag of the same name."""

    header: int | None = None
    """The line that names the columns, or 0 if none does."""
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
