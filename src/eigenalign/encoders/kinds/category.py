"""A column of labels. It takes any column that no other kind has taken."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import Encoder, about_cells
from eigenalign.encoders.kinds.unused import Unused
from eigenalign.notices import Notice, counted

_MOST_LEVELS, _SHOWN_LEVELS = 60, 10
_UNSEEN = -1


@dataclass(frozen=True)
class Category(Encoder, kind="category"):
    levels: list[str]
    shares: list[float]
    """How common each level is, and last, if there are any, all rarer ones together."""

    @classmethod
    def stated(cls, cells: Cells, name: str) -> Encoder:
        return cls.recognise(cells, name, keep=True)

    @classmethod
    def recognise(cls, cells: Cells, name: str, *, keep: bool) -> Encoder:
        counts = cells.labels(name).str.casefold().value_counts().sort_index()
        filled = counts.drop("", errors="ignore")
        if len(counts) == 1:
            return Unused(name, "constant")
        if not keep and len(filled) > max(filled.sum() / 2, min(30, filled.sum() - 1), 1):
            return Unused(name, "identifier" if filled.max() == 1 else "free text")
        common = counts.nlargest(_MOST_LEVELS).sort_index()
        rarer = [counts.sum() - common.sum()] if len(common) < len(counts) else []
        shares = np.array([*common, *rarer]) / counts.sum()
        return cls(name, common.index.tolist(), shares.tolist())

    def fit(self, values: Array) -> Self:
        counts = np.bincount(values, minlength=self.width)
        return replace(self, shares=(counts / counts.sum()).tolist())

    def read(self, cells: Cells, name: str) -> tuple[Array, list[Notice]]:
        """Each cell's place among the inputs."""
        places = {level: place for place, level in enumerate(self.levels)}
        other = len(self.levels) if self._lumps else _UNSEEN
        values = cells.labels(name).str.casefold().map(places).fillna(other).to_numpy(np.int16)
        what = "not seen in training, so taken as a mix of the known values"
        return values, about_cells(cells, name, values == _UNSEEN, "unseen_category", what)

    def transform(self, values: Array) -> Array:
        seen = np.array(self.shares)[:, None] > 0
        return np.vstack([np.where(seen, np.eye(self.width), self.shares), self.shares])[values]

    def examples(self, inputs: Array) -> dict[float | str, Array]:
        commonest = np.sort(np.argsort(self.shares[: len(self.levels)])[-_SHOWN_LEVELS:])
        rows = self.transform(commonest)
        return {self.levels[at] or "(empty)": row for at, row in zip(commonest, rows, strict=True)}

    @property
    def width(self) -> int:
        return len(self.shares)

    @property
    def learns(self) -> bool:
        return True

    @property
    def treatment(self) -> str:
        lumped = ", and one for the rarer values" if self._lumps else ""
        return f"an indicator for each of {counted(len(self.levels), 'value')}{lumped}"

    @property
    def _lumps(self) -> bool:
        return len(self.shares) > len(self.levels)
