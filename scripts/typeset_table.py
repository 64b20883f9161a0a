"""Write Table 2 as LaTeX."""

from eigenalign.data.parquet import load_table
from eigenalign.data.store import save_text
from eigenalign.pipeline.job import run
from eigenalign.report.latex import table2


def main(output: str, *, table: str) -> None:
    save_text(output, table2(load_table(table)))


run(main, globals())
