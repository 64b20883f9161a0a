"""The proposers of the learned kernel, alone and in a blend with a fixed one."""

import logging
from dataclasses import dataclass

import numpy as np

from eigenalign.core.streams import Stream
from eigenalign.data.dataset import Dataset
from eigenalign.kernels.families.learned import LearnedFamily
from eigenalign.kernels.kernel import Kernel
from eigenalign.kernels.learning.rows import MOST_ROWS
from eigenalign.kernels.learning.training import learn
from eigenalign.options import Search
from eigenalign.study.choice import Candidate, Proposal
from eigenalign.study.proposer import Proposer
from eigenalign.study.ridges import at_given_ridge

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LearnedKernel:
    """It sees the table's plain columns, and no molecule, text or image."""

    search: Search
    start: Candidate | None = None
    """A kernel that was learned from most of the rows, and needs only refining."""

    def propose(self, dataset: Dataset) -> Proposal:
        rows = dataset.sample.drawn(MOST_ROWS, self.search.seed)
        plain, start = dataset.schema.inputs_of("numbers"), None
        if self.start and isinstance(form := self.start.kernel.form, LearnedFamily):
            start = form.learned, self.start.ridge / self.start.kernel.scale
        _log.info("%s the kernel on %s rows", "refining" if start else "learning", f"{len(rows):,}")
        learned, ridge = learn(
            rows.features if plain.all() else rows.features[:, plain],
            rows.targets,
            rows.weights,
            rows.validation.units,
            Stream.KERNEL_LEARNING.generator(self.search.seed),
            device=self.search.device,
            start=start,
        )
        columns = None if plain.all() else np.flatnonzero(plain)
        kernel = Kernel("learned", arrays=dict(vars(learned)), columns=columns)
        kernel, ridge = at_given_ridge(kernel, ridge, self.search)
        return Proposal(Candidate(kernel, "learned", rows=len(rows), ridge=ridge), [])


@dataclass(frozen=True, eq=False)
class Blend:
    learned: Proposer
    fixed: Proposer

    def propose(self, dataset: Dataset) -> Proposal:
        learned, fixed = self.learned.propose(dataset), self.fixed.propose(dataset)
        return Proposal(blended(learned.winner, fixed.winner), fixed.compared)


def blended(learned: Candidate, fixed: Candidate) -> Candidate:
    """The mean of the two kernels, once each is measured against its own ridge."""
    weight = learned.ridge / fixed.ridge if learned.ridge and fixed.ridge else 1.0
    kernel = learned.kernel / 2 + fixed.kernel * (weight / 2)
    return Candidate(kernel, "learned", rows=learned.rows, ridge=learned.ridge)
