"""Write Table 2 as LaTeX."""

from eigenalign.data.parquet import load_table
from eigenalign.data.store import save_text
from eigenalign.pipeline.script import Files, run
from eigenalign.report.latex import table2


def main(read: Files, write: Files) -> None:
    save_text(write.tex, table2(load_table(read.table)))


run(main, globals())
