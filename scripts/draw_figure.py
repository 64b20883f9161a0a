"""Draw one figure from its table alone."""

from eigenalign.data.store import writing
from eigenalign.pipeline.script import Files, named, run


def main(read: Files, write: Files, *, function: str) -> None:
    draw = named(function)  # first, since it loads the large libraries faster
    from eigenalign.data.parquet import load_table
    from eigenalign.report.style import render, styled

    with styled():
        figure = draw(load_table(read.table))
        for file, kind in ((write.pdf, "pdf"), (write.png, "png")):
            with writing(file) as stream:
                stream.write(render(figure, kind))


run(main, globals())
