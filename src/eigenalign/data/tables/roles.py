"""Turn a table into a data set, given which columns are targets, weights and groups."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.sample import Sample
from eigenalign.core.targets import label_targets
from eigenalign.data.dataset import Dataset
from eigenalign.data.inputs import SCAFFOLD, InputColumns, scaffold_labels
from eigenalign.data.new_rows import Times, group_codes, validated
from eigenalign.data.tables.files import read_table
from eigenalign.data.tables.table import Table
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encodings import Encoding
from eigenalign.encoders.featuriser import Featurised
from eigenalign.encoders.kinds.kernel_values import KernelValues
from eigenalign.encoders.schema import Schema
from eigenalign.encoders.spelling import folded
from eigenalign.errors import InputError
from eigenalign.notices import Notice, counted
from eigenalign.options import NewRows, Reading, Roles

_MOST_TARGETS, _MOST_CLASSES, _MOST_TARGET_CELLS = 100_000, 100, 20_000_000
_CLASS_NAMES = ("class", "classes", "label", "labels")


def read_dataset(
    path: Path, roles: Roles, reading: Reading, new: NewRows | None = None, **how: Any
) -> Dataset:
    """The file's data set. `how` goes to `to_dataset`."""
    return to_dataset(read_table(path, reading, mentioned(roles)), roles, new, **how)


def mentioned(roles: Roles) -> list[str]:
    """The names that the file's header should have."""
    parts = [part for name in roles.target for part in name.split(",")]
    return [*roles.target, *parts, *filter(None, [roles.weight, roles.group, roles.time])]


def input_columns(table: Table, roles: Roles) -> InputColumns:
    """The columns that have no other role."""
    role = _assigned(table, roles)
    return InputColumns(table, [name for name in table.names if name not in role], roles)


class Labelled(NamedTuple):
    """The rows that have a target and a weight."""

    rows: Array
    targets: Array
    weights: Array
    classes: list[str] | None
    notices: list[Notice]


def labelled(table: Table, roles: Roles) -> Labelled:
    role, every, notices = _assigned(table, roles), table.cells, list[Notice]()
    targets = [name for name in role if role[name] == "target"]  # in the user's order
    values, classes = _targets(every, targets, roles.task, notices)
    weights = next((_weights(every, n) for n in role if role[n] == "weight"), np.ones(len(every)))
    lacking = np.isnan(values).any(axis=1)
    for code, why, left_out in (
        ("empty_target", "an empty target", lacking),
        ("zero_weight", "weight 0", weights == 0),
    ):
        if left_out.any():
            message = f"Left out {counted(left_out.sum(), 'row')} with {why}."
            notices.append(Notice(code=code, message=message))
    rows = np.flatnonzero(~lacking & (weights > 0))
    if len(rows) < 3:
        raise InputError(f"Only {counted(len(rows), 'row')} can be used. A study needs 3 or more.")
    return Labelled(rows, values[rows], weights[rows], classes, notices)


def to_dataset(
    table: Table,
    roles: Roles,
    new: NewRows | None = None,
    *,
    kernel: bool = False,
    done: Mapping[Encoding, Featurised] | None = None,
) -> Dataset:
    """With `kernel`, the inputs are a precomputed kernel matrix. Some encodings may be `done`."""
    role, columns = _assigned(table, roles), input_columns(table, roles)
    rows, targets, weights, classes, notices = labelled(table, roles)
    cells = table.cells[rows]
    time = None if roles.time is None else _one_column(table, roles.time, "time")
    if role.get(time or "") == "target":
        raise InputError(f"{time!r} is given to both --target and --time.")
    if kernel:
        schema = _kernel_columns(table, [name for name in columns.names if name != time], notices)
        encoded, blocks = schema.encode(cells), dict[str, list[str]]()
    else:
        schema, encoded, blocks = columns.encode(rows, done=done)
    groups = next((_groups(cells, n, notices) for n in role if role[n] == "group"), None)
    if groups is None and roles.group:
        groups = group_codes(scaffold_labels(cells, schema))[0]
    dataset = Dataset(
        Sample.of(encoded.features, targets, weights, rows=rows),
        schema,
        ids=cells.frame.index.to_numpy(),
        targets=[name for name in role if role[name] == "target"],
        classes=classes,
        values=encoded.values,
        header=table.names,
        roles=role,
        notices=table.notices + notices + encoded.notices,
        blocks=blocks,
        matrices=table.blocks,
    )
    times = None if time is None else Times.read(cells, time)
    return validated(dataset, new or NewRows(), groups, times, kernel=kernel)


def _one_column(table: Table, wanted: str, flag: str) -> str:
    if len(found := table.find(wanted)) > 1:
        raise InputError(f"--{flag} takes one column, not {len(found)}.")
    return found[0]


def _assigned(table: Table, roles: Roles) -> dict[str, str]:
    role: dict[str, str] = {}
    for flag in ("target", "weight", "group", "drop"):
        given = getattr(roles, flag) or []
        if (
            flag == "group"
            and folded(str(given)) == SCAFFOLD
            and not any(table.matches([SCAFFOLD]))
        ):
            continue
        if flag in ("weight", "group"):
            found = [_one_column(table, str(given), flag)] if given else []
        else:
            wanted = [given] if isinstance(given, str) else given
            found = [name for one in wanted for name in table.find(one)]
        for name in found:
            if role.setdefault(name, flag) != flag:
                raise InputError(f"{name!r} is given to both --{role[name]} and --{flag}.")
    return role


def _targets(
    cells: Cells, names: list[str], task: str, notices: list[Notice]
) -> tuple[Array, list[str] | None]:
    """The targets (n, t), NaN where they are empty, and the classes if they are labels."""
    _check_count(len(names), "targets", _MOST_TARGETS, len(cells))
    first = names[0]
    if task == "classes" and len(names) > 1:
        raise InputError("Class labels must be in one column. Give one --target.")
    numeric = cells.share_of_numbers(first) > 0.5 or not cells.filled(first).any()
    if task == "classes" or (task == "auto" and len(names) == 1 and not numeric):
        return _classes(cells, first)
    values = np.column_stack([_all_numbers(cells, name) for name in names])
    distinct = np.unique(values[~np.isnan(values)])
    if task == "auto" and len(names) == 1 and 1 < len(distinct) <= 20 and not (distinct % 1).any():
        if len(distinct) == 2 or folded(first) in _CLASS_NAMES:
            return _classes(cells, first)
        if len(cells) > 5 * len(distinct):
            message = (
                f"{first!r} has {len(distinct)} whole values, which are taken as amounts. If they "
                "name classes, pass --task classes."
            )
            notices.append(Notice(code="few_values", message=message))
    return values, None


def _classes(cells: Cells, name: str) -> tuple[Array, list[str]]:
    labels = cells.labels(name)
    counts = labels[labels != ""].value_counts().sort_index().sort_values(kind="stable")
    spelt = {str(label).casefold(): str(label) for label in counts.index}  # the commonest wins
    _check_count(len(spelt), f"classes in {name!r}", _MOST_CLASSES, len(cells))
    if len(spelt) < 2:
        raise InputError(f"{name!r} has only the class {list(spelt.values())}. Two are needed.")
    keys = sorted(spelt)
    places = pd.Index(keys).get_indexer(pd.Index(labels.str.casefold()))
    values = label_targets(places, range(len(keys)))
    values[(labels == "").to_numpy()] = np.nan
    return values, [spelt[key] for key in keys]


def _check_count(count: int, what: str, most: int, rows: int) -> None:
    if count > (limit := min(most, _MOST_TARGET_CELLS // max(rows, 1))):
        raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. Check --target.")


def _all_numbers(cells: Cells, name: str) -> Array:
    values = cells.numbers(name)
    if (strange := np.isnan(values) & cells.filled(name)).any():
        raise InputError(f"{cells.cite(name, strange)} is no finite number. Correct or empty it.")
    return values


def _weights(cells: Cells, name: str) -> Array:
    weights = _all_numbers(cells, name)
    if (wrong := ~(weights >= 0)).any():
        raise InputError(f"{cells.cite(name, wrong)} is no weight. Give a number, 0 or more.")
    return weights


def _groups(cells: Cells, name: str, notices: list[Notice]) -> Array:
    codes, unnamed = group_codes(cells.labels(name).str.casefold())
    notices.extend(unnamed)
    return codes


def _kernel_columns(table: Table, inputs: list[str], notices: list[Notice]) -> Schema:
    """The one square matrix among the inputs, which is taken as it is."""
    size, offered = len(table.frame), set(inputs)
    squares = [names for names in table.blocks.values() if len(offered.intersection(names)) == size]
    names = squares[0] if len(squares) == 1 else inputs
    if len(names) != size:
        raise InputError(
            f"A precomputed kernel needs a column for each of the {size:,} rows, but there are "
            f"{len(names):,}. Leave the others out with --drop."
        )
    if unused := offered.difference(names):
        others = [n for n, columns in table.blocks.items() if unused.issuperset(columns)]
        message = (
            f"Took the kernel matrix alone, without {(others or sorted(unused))[0]!r} or any other "
            "array. Name one with --block to weigh them all."
        )
        notices.append(Notice(code="other_arrays", message=message))
    return Schema([KernelValues(name) for name in names])
