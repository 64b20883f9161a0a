"""Candidate kernels, and the one that a study chose. The cache holds these as JSON."""

from dataclasses import dataclass, replace
from typing import Any, Self

from eigenalign.core.solvers import Solver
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
class Choice:
    proposal: Proposal
    solver: Solver

    @property
    def kernel(self) -> Kernel:
        return self.proposal.winner.kernel

    def state(self) -> dict[str, Any]:
        """What `from_state` needs, as plain values."""
        return {"proposal": self.proposal.state(), "solver": self.solver.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any], device: str) -> Self:
        """The choice, with its solver on `device`."""
        solver = Solver.from_state(state["solver"], device)
        return cls(Proposal.from_state(state["proposal"]), solver)
