"""A column of dates: an amount of days, and a place in each cycle that the data spans."""

from dataclasses import dataclass, field, replace

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.dates import dates, is_dated
from eigenalign.encoders.encoder import Encoder
from eigenalign.encoders.kinds.number import Number, useless
from eigenalign.errors import InputError
from eigenalign.notices import Notice
from eigenalign.options import spelled

_CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}


@dataclass(frozen=True)
class Date(Number, kind="date"):
    cycles: list[str] = field(default_factory=list)
    order: str | None = None
    century: int | None = None
    """The order of day and month in training, and the first of the hundred years around it."""

    @classmethod
    def recognise(cls, cells: Cells, name: str, *, keep: bool) -> Encoder | None:
        return cls.stated(cells, name) if is_dated(cells, name) else None

    @classmethod
    def stated(cls, cells: Cells, name: str) -> Encoder:
        days, order, notices = dates(cells, name)
        if np.isnan(days).all() and (filled := cells.filled(name)).any():
            raise InputError(
                f"{cells.cite(name, filled)} is no date that can be read. Write it as 2024-01-31, "
                f"or pass {spelled('kind', f'{name}=category')}."
            )
        if unused := useless(name, days):
            return unused
        steps = np.diff(np.unique(days[~np.isnan(days)]))
        cycles = [
            cycle
            for cycle, length in _CYCLES.items()
            if steps.sum() >= 1.5 * length and steps.min() <= length / 4
        ]
        middle = 1970 + (np.nanmin(days) + np.nanmax(days)) / 2 / _CYCLES["year"]
        century = cells.reading.century or round(middle - 49.5)
        return replace(
            cls.of(name, days), cycles=cycles, order=order, century=century, remarks=notices
        )

    def _values(self, cells: Cells, name: str) -> tuple[Array, None, list[Notice]]:
        return dates(cells, name, self.order, self.century).days, None, []

    def _inputs(self, values: Array) -> list[Array]:
        angles = [2 * np.pi * (values / _CYCLES[cycle] % 1) for cycle in self.cycles]
        return [values, *(wave(angle).round(9) for angle in angles for wave in (np.sin, np.cos))]

    def _use(self) -> str:
        places = f", and the place in the {' and the '.join(self.cycles)}"
        return "days since 1970" + (places if self.cycles else "")
