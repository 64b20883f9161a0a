"""Read a user's file into a data set."""

from pathlib import Path
from typing import Any

from eigenalign.data.store import check_unchanged
from eigenalign.data.tables.roles import read_dataset
from eigenalign.options import NewRows, Reading, Roles
from eigenalign.pipeline.script import Files, progress, run


def main(_: Files, write: Files, *, path: str, checksums: list[str], **how: Any) -> None:
    progress("reading the table")
    roles, reading = Roles(**how["roles"]), Reading(**how["reading"])
    dataset = read_dataset(
        Path(path), roles, reading, NewRows(**how["new_rows"]), kernel=how["kernel"]
    )
    check_unchanged([path], checksums)
    dataset.save(write.dataset)


run(main, globals())
