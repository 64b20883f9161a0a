"""Draw one figure from its table alone."""

from eigenalign.data.parquet import load_table
from eigenalign.data.store import writing
from eigenalign.pipeline.job import named, run
from eigenalign.report.style import render, styled


def main(pdf: str, png: str, *, function: str, table: str) -> None:
    with styled():
        figure = named(function)(load_table(table))
        for file, kind in ((pdf, "pdf"), (png, "png")):
            with writing(file) as stream:
                stream.write(render(figure, kind))


run(main, globals())
