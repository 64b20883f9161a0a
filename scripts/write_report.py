"""Put the ledger, the tables and the figures on one offline page."""

from pathlib import Path
from typing import Any

from eigenalign.data.parquet import load_table
from eigenalign.data.store import save_text
from eigenalign.pipeline.job import run
from eigenalign.report.paper import SHOWN_TABLES, paper_page


def main(
    output: str, *, tables: dict[str, str], figures: dict[str, list[str]], **context: Any
) -> None:
    loaded = {name: load_table(file) for name, file in tables.items() if name in SHOWN_TABLES}
    pictures = {name: Path(png).read_bytes() for name, (_, png) in figures.items()}
    save_text(output, paper_page(loaded, pictures, **context))


run(main, globals())
