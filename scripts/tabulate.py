"""Build one tidy table of the paper's rebuild."""

from typing import Any

from eigenalign.data.parquet import load_table, save_table
from eigenalign.paper.stored_pool import StoredPool
from eigenalign.pipeline.job import named, run


def main(output: str, *, function: str, **arguments: Any) -> None:
    if "case" in arguments:
        arguments["case"] = StoredPool(**arguments["case"])
    if "cases" in arguments:
        arguments["cases"] = [StoredPool(**case) for case in arguments["cases"]]
    tables = {name: load_table(file) for name, file in arguments.pop("tables", {}).items()}
    save_table(output, named(function)(**arguments, **tables))


run(main, globals())
