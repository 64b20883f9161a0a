"""How a table's columns become a matrix of inputs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import Encoder
from eigenalign.encoders.kinds import KINDS
from eigenalign.encoders.kinds.number import Number
from eigenalign.errors import InputError
from eigenalign.limits import MOST_CELLS
from eigenalign.notices import Notice
from eigenalign.options import spelled


class Encoded(NamedTuple):
    features: Array
    """Shape (n, p)."""
    values: dict[str, Array]
    """What was read, for each column whose encoder learns from it."""
    notices: list[Notice]


@dataclass(frozen=True)
class Schema:
    """An encoder for every column that was offered as an input, used or not."""

    columns: list[Encoder]

    @classmethod
    def of(
        cls,
        cells: Cells,
        names: Sequence[str],
        keep: Collection[str] = (),
        numbers: Collection[str] = (),
    ) -> Self:
        """Learn the columns `names`. Those among `numbers` are used whatever they look like.

        A table's only input is always kept.
        """
        columns = [
            Number.of(name, cells.numbers(name))
            if name in numbers
            else _recognised(cells, name, keep=len(names) == 1 or name in keep)
            for name in names
        ]
        if not any(column.width for column in columns):
            reasons = "".join(f" {c.name!r} is {c.description}." for c in columns[:5])
            raise InputError(
                f"No column is left to predict from.{reasons} Add inputs that vary over more than "
                f"one sample, check how the columns were split, or use {spelled('keep')}."
            )
        return cls(columns)

    @classmethod
    def from_state(cls, state: list[dict[str, Any]]) -> Self:
        return cls([Encoder.from_state(column) for column in state])

    def state(self) -> list[dict[str, Any]]:
        return [column.state() for column in self.columns]

    @property
    def used(self) -> list[Encoder]:
        return [column for column in self.columns if column.width]

    @property
    def widths(self) -> list[tuple[str, int]]:
        """Each column's name, and how many inputs it gives."""
        return [(column.name, column.width) for column in self.columns]

    def spans(self) -> Iterator[tuple[Encoder, slice]]:
        """Each used column, and where its inputs lie."""
        start = 0
        for column in self.used:
            yield column, slice(start, start := start + column.width)

    def encode(self, cells: Cells, names: Sequence[str] = ()) -> Encoded:
        """The inputs of all rows. `names` are what the used columns are called in `cells`."""
        width = sum(column.width for column in self.columns)
        if width * len(cells) > MOST_CELLS:
            raise InputError(
                f"{len(cells):,} rows of {width:,} inputs pass the limit of {MOST_CELLS:,} "
                "numbers. Use fewer rows, or drop columns with many categories."
            )
        encoded = Encoded(np.empty((len(cells), width)), {}, [])
        names = names or [column.name for column in self.used]
        for (column, span), name in zip(self.spans(), names, strict=True):
            values, notices = column.read(cells, name)
            encoded.features[:, span] = column.transform(values)
            encoded.notices.extend(notices)
            if column.learns:
                encoded.values[column.name] = values
        return encoded

    def relearned(self, features: Array, values: Mapping[str, Array], rows: Array) -> Array:
        """The `features` as they would be had the encoders learned from `rows` alone."""
        features = features.copy() if values else features
        for column, span in self.spans():
            if column.learns:
                own = values[column.name]
                features[:, span] = column.fit(own[rows]).transform(own)
        return features

    def set_aside(self) -> list[Notice]:
        """A notice for each column that varies and is not used."""
        return [
            Notice(
                code="set_aside",
                message=f"Set aside {column.name!r} ({column.description}); "
                f"{spelled('keep', column.name)} uses it.",
            )
            for column in self.columns
            if column.description in ("identifier", "free text")
        ]


def _recognised(cells: Cells, name: str, *, keep: bool) -> Encoder:
    return next(filter(None, (kind.recognise(cells, name, keep=keep) for kind in KINDS.values())))
