"""How one column becomes numbers, learned from the training rows and kept for new ones."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.notices import Notice, counted


@dataclass(frozen=True)
class Encoder(ABC):
    """`class Colour(Encoder, kind="colour")` adds a kind. Its fields are its stored state."""

    name: str

    by_kind: ClassVar[dict[str, type["Encoder"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str) -> None:
        cls.kind, Encoder.by_kind[kind] = kind, cls

    @classmethod
    @abstractmethod
    def recognise(cls, cells: Cells, name: str, *, keep: bool) -> "Encoder | None":
        """The column's fitted encoder, or None if it is not of this kind.

        With `keep`, it is not taken for an identifier or free text.
        """

    @abstractmethod
    def read(self, cells: Cells, name: str) -> tuple[Array, list[Notice]]:
        """The value of each cell of the column `name`, and a notice if some made no sense."""

    @abstractmethod
    def transform(self, values: Array) -> Array:
        """The inputs (n, width) for values from `read`."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many inputs the column gives."""

    @property
    @abstractmethod
    def treatment(self) -> str:
        """What is done to the column, in words."""

    @property
    def learns(self) -> bool:
        """Whether `fit` makes a difference to the inputs."""
        return False

    def fit(self, values: Array) -> Self:
        """This encoder with what it learns taken from `values` alone. Its width stays."""
        return self

    def examples(self, inputs: Array) -> dict[float | str, Array]:
        """A few values that span the column, each with its inputs, given those of some rows."""
        return {}

    @property
    def description(self) -> str:
        """What the column was taken for."""
        return self.kind

    def state(self) -> dict[str, Any]:
        """What `from_state` needs, as plain values."""
        return {"kind": self.kind} | asdict(self)

    @staticmethod
    def from_state(state: dict[str, Any]) -> "Encoder":
        fields = {name: value for name, value in state.items() if name != "kind"}
        return Encoder.by_kind[state["kind"]](**fields)


def about_cells(cells: Cells, name: str, where: Array, code: str, what: str) -> list[Notice]:
    """A notice that counts and cites the cells in the mask `where`, if there are any."""
    if not where.any():
        return []
    which = f"{counted(where.sum(), 'cell')} such as {cells.cite(name, where)}"
    return [Notice(code=code, message=f"{which}: {what}.")]
