"""What offers kernels to a study."""

from typing import Protocol

from eigenalign.data.dataset import Dataset
from eigenalign.study.choice import Proposal


class Proposer(Protocol):
    def propose(self, dataset: Dataset) -> Proposal:
        """The best kernel that it can find, with rows held out as the data set's validation says.

        The audit calls this again without each fold.
        """
