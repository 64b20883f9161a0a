"""The columns that a user puts in each block: by names, positions, ranges or patterns."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from numbers import Integral
from typing import Any

from eigenalign.data.tables.table import Table
from eigenalign.errors import InputError
from eigenalign.options import pairs, spelled

_RANGE = re.compile(r"\.\.|:|-")


def stated_blocks(table: Table, given: Any, inputs: Collection[str]) -> dict[str, list[str]]:
    """Each block's columns. A range or a pattern passes over those that are not `inputs`."""
    blocks: dict[str, list[str]] = {}
    owners: dict[str, str] = {}
    offered = set(inputs)
    for block, wanted in pairs("block", given):
        if not (names := [name for name in _columns(table, wanted) if name in offered]):
            raise InputError(f"The block {block!r} has no inputs. Correct {spelled('block')}.")
        for name in names:
            if owners.setdefault(name, block) != block:
                raise InputError(
                    f"{name!r} is in the blocks {owners[name]!r} and {block!r}. Give it to one."
                )
        blocks[block] = list(dict.fromkeys([*blocks.get(block, []), *names]))
    return blocks


def _columns(table: Table, wanted: Any) -> list[str]:
    """A program's whole numbers and slices are positions from 0, and those in text from 1."""
    names = table.names
    if isinstance(wanted, str):
        return _written(table, wanted)
    if isinstance(wanted, slice):
        return names[wanted]
    if isinstance(wanted, Iterable):
        return [name for one in wanted for name in _columns(table, one)]
    if isinstance(wanted, bool) or not isinstance(wanted, Integral):
        raise InputError(f"A block takes names, positions or a slice, not {wanted!r}.")
    if not -len(names) <= int(wanted) < len(names):
        raise InputError(f"There is no position {wanted}. They run from 0 to {len(names) - 1}.")
    return [names[int(wanted)]]


def _written(table: Table, wanted: str) -> list[str]:
    if found := _named(table, wanted):
        return found
    if "," in wanted:
        return [name for part in wanted.split(",") for name in _written(table, part)]
    if set("*?[") & set(wanted):
        pattern = wanted.strip().casefold()
        if found := [name for name in table.names if fnmatchcase(name.casefold(), pattern)]:
            return found
        raise InputError(f"No column matches {wanted!r}. {table.hint(wanted.strip('*?'))}")
    for mark in _RANGE.finditer(wanted):
        first, last = _named(table, wanted[: mark.start()]), _named(table, wanted[mark.end() :])
        if first and last:
            start, stop = sorted(map(table.names.index, (first[0], last[-1])))
            return table.names[start : stop + 1]
    return table.find(wanted)


def _named(table: Table, wanted: str) -> list[str]:
    try:
        return table.find(wanted)
    except InputError:
        return []
