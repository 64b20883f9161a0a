"""Read a user's file into a sample."""

from pathlib import Path
from typing import Any

from eigenalign.data.store import check_unchanged
from eigenalign.data.studies import save_described
from eigenalign.data.tables.files import read_table
from eigenalign.data.tables.reading import Reading
from eigenalign.data.tables.roles import Roles, to_sample
from eigenalign.pipeline.job import progress, run


def main(output: str, *, path: str, checksums: list[str], **how: Any) -> None:
    progress("reading the table")
    roles = Roles(**how["roles"])
    table = read_table(Path(path), Reading(**how["reading"]), roles.mentioned)
    check_unchanged([path], checksums)
    save_described(output, *to_sample(table, roles))


run(main, globals())
