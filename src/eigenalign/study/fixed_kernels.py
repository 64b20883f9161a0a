"""Choose among given kernels by successive halving: many on few rows, then few on many.

Every candidate is scored by its exact held-out error. The final ridge is left to the full
decomposition, where all ridges cost the same as one.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from eigenalign.core.arrays import floats, threads_for, to_numpy
from eigenalign.core.direct import direct_residuals
from eigenalign.core.sample import Sample
from eigenalign.core.solvers import Solver
from eigenalign.data.dataset import Dataset
from eigenalign.kernels.kernel import Kernel
from eigenalign.options import Search
from eigenalign.study.choice import Candidate, Proposal
from eigenalign.study.entries import Entry
from eigenalign.study.ridges import RIDGE_GRID, scan_ridges
from eigenalign.study.routing import dense_solver, is_low_rank
from eigenalign.study.scaling import Scalings

_log = logging.getLogger(__name__)
_FIRST_ROWS, _SECOND_ROWS, _LAST_ROWS, _LAST_ROWS_LOW_RANK = 300, 1000, 4000, 12_000
_QUICK_FIRST_ROWS, _QUICK_LAST_ROWS = 250, 800
_SURVIVORS = 3
_FEW_COLUMNS = 3
_WIDEST_SEARCH = 8  # doublings of the length scale
_WORTHWHILE = 1e-3  # a relative gain


@dataclass(frozen=True, eq=False)
class FixedKernels:
    """The proposer of kernels that have a formula, at their best scaling and bandwidth."""

    entries: list[Entry]
    search: Search
    quick: bool = False
    """Whether to take a fifth of the time, for a kernel that is a few per cent worse."""

    def propose(self, dataset: Dataset) -> Proposal:
        sample, search = dataset.sample, self.search
        entries = [
            replace(entry, kernel=_placed(entry, dataset))
            for entry in self.entries
            if not entry.automatic or sample.features.shape[1] <= entry.kernel.form.most_columns
        ]
        if self.quick:
            halving = _Halving(sample.drawn(_QUICK_LAST_ROWS, search.seed), search)
            return Proposal(halving.quickly(entries), halving.compared)
        low_rank = is_low_rank(len(sample), search)
        rows = sample.drawn(_LAST_ROWS_LOW_RANK if low_rank else _LAST_ROWS, search.seed)
        halving = _Halving(rows, search)
        return Proposal(halving.thoroughly(entries, low_rank=low_rank), halving.compared)

    def narrowed(self, to: Candidate) -> "FixedKernels":
        """The proposer of that candidate's kind of kernel alone."""
        same = [entry for entry in self.entries if entry.kernel.outline == to.kernel.outline]
        return replace(self, entries=same)


class _Halving:
    def __init__(self, sample: Sample, search: Search) -> None:
        self.sample, self.search, self.solver = sample, search, dense_solver(search)
        self.scalings = Scalings(sample, intercept=self.solver.intercept)
        self.compared: list[Candidate] = []

    def quickly(self, entries: list[Entry]) -> Candidate:
        first = self.sample.drawn(_QUICK_FIRST_ROWS, self.search.seed)
        leader = self._first_round(entries, first, rescaled=1)[0]
        if len(self.sample) == len(first):
            return leader
        return self._round([leader], self.sample, lambda one: self._direct(one, 6))[0]

    def thoroughly(self, entries: list[Entry], *, low_rank: bool) -> Candidate:
        first = self.sample.drawn(_FIRST_ROWS, self.search.seed)
        if len(entries) == 1 and not entries[0].tuned and len(entries[0].scalings) == 1:
            return self._starts(entries[0], first)[0]
        field = self._first_round(entries, first, rescaled=2)
        second = self.sample.drawn(_SECOND_ROWS, self.search.seed)
        if len(second) > len(first):
            field = self._round(_survivors(field), second, lambda one: self._rescaled(one, second))
            field[:1] = self._round(
                field[:1], second, lambda c: self._best_bandwidth(c, second, 0.5)
            )
        if low_rank:
            return self._round(field[:3], self.sample, self._sketched)[0]
        if len(self.sample) == len(second):
            return field[0]
        leader = self._round(field[:2], self.sample, lambda one: self._direct(one, 1))[0]
        return self._round([leader], self.sample, lambda one: self._direct(one, 5))[0]

    def _first_round(self, entries: list[Entry], rows: Sample, rescaled: int) -> list[Candidate]:
        """Every entry, and then the first and the `rescaled` best with a scale for each column.

        Irrelevant columns hurt smooth kernels most, so the first, the smoothest, always gets them.
        """
        starts = [start for entry in entries for start in self._starts(entry, rows)]
        field = self._round(starts, rows, lambda one: self._best_bandwidth(one, rows, 1.0))
        eligible = [entry.kernel.outline for entry in entries if entry.per_column]
        if not (eligible and self.scalings.allow_per_column(rows)):
            return field

        def fitted(start: Candidate) -> Candidate:
            kernel = self.scalings.per_column(start.kernel, rows)
            return self._best_bandwidth(replace(start, kernel=kernel), rows, 1.0)

        kernels = {one.kernel.outline: one.kernel for one in field if one.tuned}
        chosen = [eligible[0], *[name for name in kernels if name in eligible[1:]][:rescaled]]
        starts = [Candidate(kernels[name], "per-column", tuned=True) for name in chosen]
        return sorted(field + self._round(starts, rows, fitted), key=_standing)

    def _starts(self, entry: Entry, rows: Sample) -> list[Candidate]:
        """The entry on each of its scalings, at a bandwidth that is typical of the rows."""
        starts = []
        for scaling in entry.scalings:
            kernel = self.scalings.applied(entry.kernel, scaling)
            kernel = (kernel.suited_to if entry.tuned else kernel.resolved)(rows.features)
            starts.append(Candidate(kernel, scaling, entry.tuned))
        return starts

    def _round(
        self, field: list[Candidate], rows: Sample, improved: Callable[[Candidate], Candidate]
    ) -> list[Candidate]:
        """The field, improved and best first."""
        _log.info("tuning %d of the kernels on %s rows", len(field), f"{len(rows):,}")
        with threads_for(len(rows)):
            field = sorted(map(improved, field), key=_standing)
        self.compared += field
        return field

    def _scored(self, start: Candidate, kernel: Kernel, rows: Sample, solver: Solver) -> Candidate:
        scan = scan_ridges(kernel, solver.modes(kernel, rows), rows, self.search)
        return replace(start, kernel=kernel, rows=len(rows), ridge=scan.ridge, score=scan.score)

    def _rescaled(self, start: Candidate, rows: Sample) -> Candidate:
        kernel = start.kernel
        if start.scaling == "per-column":
            kernel = self.scalings.refitted(kernel, start.ridge, rows)
        return self._scored(start, kernel, rows, self.solver)

    def _best_bandwidth(self, start: Candidate, rows: Sample, step: float) -> Candidate:
        """The best on a grid that widens for as long as its best lies on an edge."""

        @cache
        def at(doublings: float) -> Candidate:
            if start.rows == len(rows) and not doublings:
                return start
            return self._scored(start, start.kernel.widened(doublings), rows, self.solver)

        if not start.tuned:
            return at(0)
        # In few dimensions, a far narrower kernel may see detail that the near ones all miss.
        leaps = (-2, -4, -6) if not start.rows and rows.features.shape[1] <= _FEW_COLUMNS else ()
        place = min((0.0, *leaps), key=lambda leap: _standing(at(leap)))
        for direction in (step, -step):
            while at(place + direction).score < (1 - _WORTHWHILE) * at(place).score:
                place += direction
                if abs(place) >= _WIDEST_SEARCH:
                    return replace(at(place), on_edge=True)
        return replace(at(place), on_edge=False)

    def _sketched(self, start: Candidate) -> Candidate:
        """The better of two bandwidths on the low-rank route, which favours wide kernels."""
        count, tried = self.search.landmarks // 2 or 1, []
        for doublings in (0, 1) if start.tuned else (0,):
            kernel = start.kernel.widened(doublings)
            solver = self.solver.sketched(kernel, self.sample, count, self.search.seed)
            tried.append(self._scored(start, kernel, self.sample, solver))
        return min(tried, key=lambda candidate: candidate.score)

    def _direct(self, start: Candidate, budget: int) -> Candidate:
        """Move the bandwidth and the ridge together, at one Cholesky factor for each try."""
        from scipy.optimize import minimize

        sample, solver, ridges = self.sample, self.solver, self.search.ridges

        @cache
        def at(doublings: float, decades: float) -> Candidate:
            if start.rows == len(sample) and not (doublings or decades):
                return start
            kernel = start.kernel.widened(doublings)
            # A wider kernel has smaller eigenvalues, so the best ridge falls along with them.
            ridge = start.ridge * 10**decades / 4**doublings
            ridge = max(ridge, RIDGE_GRID[0] * kernel.trace(sample))
            if ridges is not None:
                ridge = min(floats(ridges).ravel(), key=lambda given: abs(given - ridge))
            try:
                matrix = solver.matrix(kernel, sample)
                found = direct_residuals(matrix, sample, ridge, intercept=solver.intercept)
            except np.linalg.LinAlgError:
                return self._scored(start, kernel, sample, solver)
            score = sample.score(to_numpy(found))
            return replace(start, kernel=kernel, rows=len(sample), ridge=ridge, score=score)

        if budget == 1 or not start.tuned:
            return at(0, 0)
        settings: Any = {"maxfev": budget, "initial_simplex": [[0, 0], [-0.6, 0], [0, -0.4]]}
        tried: list[Candidate] = []

        def score(point: Any) -> float:
            tried.append(at(*point.tolist()))
            return tried[-1].score

        minimize(score, np.zeros(2), method="Nelder-Mead", options=settings)
        return min(tried, key=lambda candidate: candidate.score)


def _placed(entry: Entry, dataset: Dataset) -> Kernel:
    """The entry's kernel on the data set's inputs. "auto" ignores those that never vary."""
    kernel = entry.kernel.located(dataset.schema.widths)
    if entry.automatic and not (varies := np.ptp(dataset.sample.features, axis=0) > 0).all():
        return kernel.replace(stretch=1.0 * varies)
    return kernel


def _standing(candidate: Candidate) -> float:
    """The score to rank by, to four digits, so that rounding error never decides.

    Length scales for each column were fitted on rows that also score them. By Akaike's rule, each
    is charged two parts in n.
    """
    stretch = candidate.kernel.stretch if candidate.scaling == "per-column" else None
    scales = 0 if stretch is None else np.count_nonzero(stretch)
    charged = candidate.score * (1 + 2 * scales / candidate.rows)
    return float(f"{charged + 1e-14:.4g}")


def _survivors(field: list[Candidate]) -> list[Candidate]:
    """The best few, and among them the best with a scale for each column and the best without.

    On few rows it is hard to tell whether those scales pay.
    """
    kinds = {one.scaling == "per-column": one for one in reversed(field)}
    others = [one for one in field if one not in kinds.values()]
    return [*kinds.values(), *others][:_SURVIVORS]
