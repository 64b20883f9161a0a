"""A data set from what a Python program holds: a DataFrame or an array."""

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.data.inputs import InputColumns, Inputs
from eigenalign.data.tables.blocks import stated_blocks
from eigenalign.data.tables.table import Table
from eigenalign.encoders.kinds.number import IDENTIFIER, Number
from eigenalign.encoders.schema import Encoded, Schema
from eigenalign.errors import InputError
from eigenalign.options import Reading, Roles, listed, spelled


def as_table(frame: pd.DataFrame, reading: Reading | None = None) -> Table:
    """The frame, with its columns' names as distinct text."""
    return Table.of(frame, list(frame.columns), reading=reading or Reading())


def encode_frame(table: Table, roles: Roles, device: str, *, guess: bool) -> Inputs:
    """Learn the columns, and encode them.

    A program's numbers are used as those of an array are, unless their name says that they
    identify the rows. A scaler or an encoder may have made them, so their looks mean nothing.
    """
    kept = [str(name) for name in listed(roles.keep)]
    for name, match in zip(kept, table.matches(kept), strict=True):
        if match is None:
            raise InputError(f"{spelled('keep')} names {name!r}, no column. {table.hint(name)}")
    filled = table.frame.notna().any()
    numbers = {
        name
        for name, dtype in zip(table.names, table.frame.dtypes, strict=True)
        if dtype.kind in "biuf" and not IDENTIFIER.fullmatch(name) and filled[name]
    }
    columns = InputColumns(table, table.names, roles, guess, numbers)
    return columns.encode(np.arange(len(table.frame)), device)


def encode_array(features: Array, roles: Roles) -> Inputs:
    """The array as it is. Its columns are called as those of an .npz file's matrix X are."""
    if listed(roles.kind) or listed(roles.embed):
        raise InputError(f"{spelled('kind')} and {spelled('embed')} need X to be a DataFrame.")
    names = [f"X_{place + 1}" for place in range(features.shape[1])]
    blocks = stated_blocks(Table.of(pd.DataFrame(features[:0]), names), roles.block, names)
    return Inputs(Schema([Number(name) for name in names]), Encoded(features, {}, []), blocks)
