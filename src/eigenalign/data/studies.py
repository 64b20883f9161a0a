"""A user's table in the cache: a sample, with what was done to get it."""

from typing import Any

import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.sample import Sample
from eigenalign.data.samples import save_sample
from eigenalign.data.store import File, load_arrays, packed, unpacked
from eigenalign.data.tables.schema import Schema

_USES = {
    "drop": "set aside",
    "group": "its rows are held out together",
    "weight": "weighs the rows",
}


def save_described(path: File, sample: Sample, lines: Array, description: dict[str, Any]) -> None:
    """Write what `to_sample` returns. `load_sample` reads the first part."""
    save_sample(path, sample, lines=lines, description=packed(description))


def load_description(path: File) -> tuple[Array, dict[str, Any]]:
    """The other two parts."""
    arrays = load_arrays(path, "lines", "description")
    return arrays["lines"], unpacked(arrays["description"])


def column_table(schema: Schema, roles: dict[str, str]) -> pd.DataFrame:
    """What was done to each column."""
    given = [(name, role, _USES.get(role, "predicted"), 0) for name, role in roles.items()]
    inputs = [(c.name, c.kind, c.treatment, c.width) for c in schema.columns]
    return pd.DataFrame(given + inputs, columns=["column", "kind", "treatment", "inputs"])
