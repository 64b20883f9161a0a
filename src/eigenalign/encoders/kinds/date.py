"""A column of dates: an amount of days, and a place in each cycle that the data spans."""

from dataclasses import dataclass, field, replace

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import Encoder
from eigenalign.encoders.kinds.number import MOSTLY, Number, useless

_CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}


@dataclass(frozen=True)
class Date(Number, kind="date"):
    cycles: list[str] = field(default_factory=list)

    @classmethod
    def recognise(cls, cells: Cells, name: str, *, keep: bool) -> Encoder | None:
        return cls.stated(cells, name) if cells.share_of_dates(name) >= MOSTLY else None

    @classmethod
    def stated(cls, cells: Cells, name: str) -> Encoder:
        days = cells.days(name)
        steps = np.diff(np.unique(days[~np.isnan(days)]))
        cycles = [
            cycle
            for cycle, length in _CYCLES.items()
            if steps.sum() >= 1.5 * length and steps.min() <= length / 4
        ]
        return useless(name, days) or replace(cls.of(name, days), cycles=cycles)

    def _values(self, cells: Cells, name: str) -> Array:
        return cells.days(name)

    def _inputs(self, values: Array) -> list[Array]:
        angles = [2 * np.pi * (values / _CYCLES[cycle] % 1) for cycle in self.cycles]
        return [values, *(wave(angle).round(9) for angle in angles for wave in (np.sin, np.cos))]

    def _use(self) -> str:
        places = f", and the place in the {' and the '.join(self.cycles)}"
        return "days since 1970" + (places if self.cycles else "")
