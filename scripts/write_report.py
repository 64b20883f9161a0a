"""Put the ledger, the tables and the figures on one offline page."""

from pathlib import Path
from typing import Any

from eigenalign.data.parquet import load_tables
from eigenalign.data.store import save_text
from eigenalign.pipeline.script import Files, run
from eigenalign.report.paper import SHOWN_TABLES, paper_page


def main(read: Files, write: Files, **context: Any) -> None:
    tables = load_tables(file for file in read.tables if Path(file).stem in SHOWN_TABLES)
    pictures = {Path(png).stem: Path(png).read_bytes() for png in read.figures}
    save_text(write.page, paper_page(tables, pictures, **context))


run(main, globals())
