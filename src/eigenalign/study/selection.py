"""Choose a study's kernel, and the solver that it gets."""

from eigenalign.data.dataset import Dataset
from eigenalign.options import Search
from eigenalign.study.choice import Choice
from eigenalign.study.entries import entries
from eigenalign.study.fixed_kernels import FixedKernels
from eigenalign.study.proposer import Proposer
from eigenalign.study.routing import check_sample, solver_for


def select(dataset: Dataset, search: Search) -> Choice:
    """Search the kernels, scalings and bandwidths that the options leave open."""
    check_sample(dataset.sample, search)
    proposer: Proposer = FixedKernels(entries(search), search)
    proposal = proposer.propose(dataset)
    return Choice(proposal, solver_for(proposal.winner.kernel, dataset.sample, search))
