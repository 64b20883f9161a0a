"""Draw one figure from its table alone."""

from eigenalign.data.parquet import load_table
from eigenalign.data.store import writing
from eigenalign.pipeline.script import Files, named, run
from eigenalign.report.style import render, styled


def main(read: Files, write: Files, *, function: str) -> None:
    with styled():
        figure = named(function)(load_table(read.table))
        for file, kind in ((write.pdf, "pdf"), (write.png, "png")):
            with writing(file) as stream:
                stream.write(render(figure, kind))


run(main, globals())
