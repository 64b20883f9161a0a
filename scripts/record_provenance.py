"""Record the config, the data's checksums and the software of this run."""

from typing import Any

from eigenalign.data.store import checksum, save_json
from eigenalign.pipeline.job import run
from eigenalign.pipeline.provenance import provenance


def main(output: str, *, config: dict[str, Any], data: list[dict[str, Any]], **_: Any) -> None:
    """The other arguments are there for the key: a new result or package renews the record."""
    summed = [entry | {"arrays": checksum(entry["arrays"])} for entry in data]
    save_json(output, provenance(config, summed))


run(main, globals())
