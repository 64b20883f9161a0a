"""Record the config, the data's checksums and the software of this run."""

from typing import Any

from eigenalign.data.store import checksum, save_json
from eigenalign.pipeline.provenance import provenance
from eigenalign.pipeline.script import Files, run


def main(
    _: Files, write: Files, *, config: dict[str, Any], data: list[dict[str, Any]], **keyed: Any
) -> None:
    """The other arguments are there for the key: a new result or package renews the record."""
    summed = [entry | {"arrays": checksum(entry["arrays"])} for entry in data]
    save_json(write.record, provenance(config, summed))


run(main, globals())
