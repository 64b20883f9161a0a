"""Candidate kernels, and the one that a study chose. The cache holds these as JSON."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.core.solvers import Solver
from eigenalign.data.dataset import Dataset
from eigenalign.kernels.kernel import Kernel


@dataclass(frozen=True, eq=False)
class Candidate:
    """A kernel at its best bandwidth and ridge on so many rows."""

    kernel: Kernel
    scaling: str
    tuned: bool = False
    """Whether its bandwidth may be moved."""
    rows: int = 0
    ridge: float = 0.0
    score: float = 0.0
    """The held-out error as a share of the targets' variance."""
    on_edge: bool = False
    """Whether the error was still falling where the search for the bandwidth had to stop."""

    def state(self) -> dict[str, Any]:
        """What `from_state` needs, as plain values."""
        return vars(self) | {"kernel": self.kernel.arguments()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return replace(cls(**state), kernel=Kernel(**state["kernel"]))


@dataclass(frozen=True, eq=False)
class Proposal:
    """A proposer's best candidate, and every one that it scored on the way."""

    winner: Candidate
    compared: list[Candidate]

    def state(self) -> list[dict[str, Any]]:
        """What `from_state` needs, as plain values."""
        return [candidate.state() for candidate in (self.winner, *self.compared)]

    @classmethod
    def from_state(cls, state: list[dict[str, Any]]) -> Self:
        winner, *compared = map(Candidate.from_state, state)
        return cls(winner, compared)


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """What each proposer made of the rows outside one fold, and how that did on the fold."""

    rows: Array
    """The places of the rows that were fitted and scored together, shape (m,)."""
    held: Array
    """True for those of them that took no part in choosing or learning a kernel, shape (m,)."""
    entrants: dict[str, Candidate]
    residuals: dict[str, Array]
    """Each entrant's, on the held rows."""

    def state(self) -> dict[str, Any]:
        """What `from_state` needs, as plain values."""
        return {
            "rows": self.rows.tolist(),
            "held": self.held.tolist(),
            "entrants": {name: one.state() for name, one in self.entrants.items()},
            "residuals": {name: one.tolist() for name, one in self.residuals.items()},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            np.array(state["rows"]),
            np.array(state["held"]),
            {name: Candidate.from_state(one) for name, one in state["entrants"].items()},
            {name: np.array(one) for name, one in state["residuals"].items()},
        )


@dataclass(frozen=True, eq=False)
class Choice:
    proposal: Proposal
    solver: Solver
    source: str = "fixed"
    """The proposer that won: "fixed", "learned" or "blend"."""
    rehearsals: list[Rehearsal] = field(default_factory=list)
    """Empty unless a kernel was learned."""
    scores: dict[str, float] = field(default_factory=dict)
    """Each proposer's score over the rehearsals."""
    targets: list[int] | None = None
    """The places of the targets that all this was done for; None for all."""
    timeless: Candidate | None = None
    time_terms: list[str] = field(default_factory=list)
    """In a study by time: the winner before such terms were added to it, and their names."""

    def searched(self, dataset: Dataset) -> Dataset:
        """The data set with those targets alone."""
        return dataset if self.targets is None else dataset.of_targets(self.targets)

    @property
    def kernel(self) -> Kernel:
        return self.proposal.winner.kernel

    def state(self) -> dict[str, Any]:
        """What `from_state` needs, as plain values."""
        return vars(self) | {
            "proposal": self.proposal.state(),
            "timeless": self.timeless and self.timeless.state(),
            "solver": self.solver.state(),
            "rehearsals": [rehearsal.state() for rehearsal in self.rehearsals],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], device: str) -> Self:
        """The choice, with its solver on `device`."""
        return cls(
            Proposal.from_state(state["proposal"]),
            Solver.from_state(state["solver"], device),
            state["source"],
            [Rehearsal.from_state(rehearsal) for rehearsal in state["rehearsals"]],
            state["scores"],
            state["targets"],
            state["timeless"] and Candidate.from_state(state["timeless"]),
            state["time_terms"],
        )
