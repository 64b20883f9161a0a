"""Choose a study's kernel, and the solver that it gets."""

from dataclasses import replace

import numpy as np

from eigenalign.data.dataset import Dataset
from eigenalign.options import Search
from eigenalign.study import contest
from eigenalign.study.block_kernels import BlockKernels, blocks_of
from eigenalign.study.choice import Choice, Proposal
from eigenalign.study.entries import entries, is_designed
from eigenalign.study.fixed_kernels import FixedKernels
from eigenalign.study.learned_kernel import Blend, LearnedKernel, blended
from eigenalign.study.many_targets import searched_targets
from eigenalign.study.proposer import Proposer
from eigenalign.study.routing import check_sample, solver_for
from eigenalign.study.time_terms import TimeTerms

# With fewer distinct rows or units, chance would decide between the learned kernel and the rest.
_FEWEST_ROWS, _FEWEST_UNITS = 50, 10


def select(dataset: Dataset, search: Search) -> Choice:
    """Search and learn what the options leave open."""
    check_sample(dataset.sample, search)
    if targets := searched_targets(dataset, search):
        return replace(select(dataset.of_targets(targets), search), targets=targets)
    if terms := TimeTerms.of(dataset, search):
        choice = select(terms.timeless(), search)
        winner, names = terms.added_to(timeless := choice.proposal.winner)
        return replace(
            choice,
            proposal=replace(choice.proposal, winner=winner),
            solver=solver_for(winner, dataset.sample, search),
            timeless=timeless,
            time_terms=names,
        )
    sample, fixed = dataset.sample, fixed_proposer(dataset, search)
    if not _learns(dataset, search):
        proposal = (fixed or LearnedKernel(search)).propose(dataset)
        solver = solver_for(proposal.winner, sample, search)
        return Choice(proposal, solver, "fixed" if fixed else "learned")

    rehearsals, compared = contest.rehearse(dataset, search, fixed and replace(fixed, quick=True))
    first = rehearsals[0].entrants
    scores = {name: contest.score(dataset, rehearsals, name) for name in first}
    source = contest.winner(dataset, rehearsals, scores)
    if fixed and source == "fixed":
        proposal = fixed.propose(dataset)
    else:
        winner = LearnedKernel(search, start=first["learned"]).propose(dataset).winner
        winner = blended(winner, first["fixed"]) if source == "blend" else winner
        proposal = Proposal(winner, compared)
    solver = solver_for(proposal.winner, sample, search)
    return Choice(proposal, solver, source, rehearsals, scores)


def proposer_of(choice: Choice, dataset: Dataset, search: Search) -> Proposer:
    """The proposer that won, as it would start on rows that it has never seen."""
    fixed, learned = fixed_proposer(dataset, search), LearnedKernel(search)
    if fixed and choice.source == "blend":
        return Blend(
            learned, replace(fixed, quick=True).narrowed(choice.rehearsals[0].entrants["fixed"])
        )
    return fixed if fixed and choice.source == "fixed" else learned


def fixed_proposer(dataset: Dataset, search: Search) -> FixedKernels | BlockKernels | None:
    """The proposer of kernels with a formula. None if the learned kernel is to stand alone."""
    given = [entry for entry in entries(search) if not entry.learns]
    blocks = [] if is_designed(search) else blocks_of(dataset, search)
    if blocks and (given or any(block.style != "numbers" for block in blocks)):
        return BlockKernels(blocks, search)
    return FixedKernels(given, search) if given else None


def _learns(dataset: Dataset, search: Search) -> bool:
    """Whether the learned kernel is entered, and there are enough rows to rehearse it."""
    sample, validation = dataset.sample, dataset.sample.validation
    if not dataset.schema.inputs_of("numbers").any():
        return False
    enough = len(sample) - validation.repeats >= _FEWEST_ROWS and validation.count >= _FEWEST_UNITS
    enough = enough and bool(np.ptp(sample.targets, axis=0).any())
    wanted = [
        entry for entry in entries(search) if entry.learns and (enough or not entry.automatic)
    ]
    return bool(wanted) and validation.count >= 3
