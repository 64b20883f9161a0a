"""Build one tidy table of the paper's rebuild. Its arguments say which input is which."""

from typing import Any

from eigenalign.data.parquet import load_table, save_table
from eigenalign.paper.stored_pool import StoredPool
from eigenalign.pipeline.script import Files, named, run


def main(_: Files, write: Files, *, function: str, **arguments: Any) -> None:
    if "case" in arguments:
        arguments["case"] = StoredPool(**arguments["case"])
    if "cases" in arguments:
        arguments["cases"] = [StoredPool(**case) for case in arguments["cases"]]
    tables = {name: load_table(file) for name, file in arguments.pop("tables", {}).items()}
    save_table(write.table, named(function)(**arguments, **tables))


run(main, globals())
