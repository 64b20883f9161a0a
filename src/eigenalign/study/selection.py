"""Choose a kernel by successive halving: many candidates on few rows, then few on many.

Every candidate is scored by its exact held-out error. The final ridge is left to the full
decomposition, where all ridges cost the same as one.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from eigenalign.core.arrays import floats, threads_for, to_numpy
from eigenalign.core.direct import direct_residuals
from eigenalign.core.families import STATIONARY
from eigenalign.core.kernels import Kernel
from eigenalign.core.routes import Route
from eigenalign.core.sample import Sample
from eigenalign.study.limits import check_sample
from eigenalign.study.options import Options
from eigenalign.study.scaling import Scalings
from eigenalign.study.scoring import RIDGE_GRID, sweep

_log = logging.getLogger(__name__)
_FIRST_ROWS, _SECOND_ROWS, _LAST_ROWS, _LAST_ROWS_LOW_RANK = 500, 1000, 4000, 12_000
_SURVIVORS = 4
_FEW_COLUMNS = 3
_WIDEST_SEARCH = 8  # doublings of the length scale
_WORTHWHILE = 1e-3  # a relative gain


@dataclass(frozen=True, eq=False)
class Candidate:
    """A kernel at its best bandwidth and ridge on so many rows."""

    kernel: Kernel
    scaling: str
    rows: int = 0
    ridge: float = 0.0
    score: float = 0.0
    """The held-out error as a share of the targets' variance."""
    on_edge: bool = False
    """Whether the error was still falling where the search for the bandwidth had to stop."""

    def record(self) -> dict[str, Any]:
        """A row of the table of kernels."""
        form = {k: v for k, v in self.kernel.parameters.items() if k in ("nu", "degree", "depth")}
        name = " ".join([self.kernel.family, *(f"{key}={value}" for key, value in form.items())])
        return vars(self) | {"kernel": name, "gamma": self.kernel.parameters.get("gamma", np.nan)}


@dataclass(frozen=True, eq=False)
class Choice:
    """The winner, and every candidate's record in every round."""

    route: Route
    winner: Candidate
    compared: list[Candidate]

    def plain(self) -> dict[str, Any]:
        """What `from_plain` needs, as plain values."""
        candidates = [
            vars(c) | {"kernel": c.kernel.arguments()} for c in (self.winner, *self.compared)
        ]
        return {"route": self.route.arguments(), "candidates": candidates}

    @classmethod
    def from_plain(cls, plain: dict[str, Any], device: str) -> Self:
        """The choice, with its route on `device`."""
        winner, *compared = (
            Candidate(**one | {"kernel": Kernel(**one["kernel"])}) for one in plain["candidates"]
        )
        return cls(Route.from_arguments(plain["route"], device), winner, compared)


def select(sample: Sample, options: Options) -> Choice:
    """Search the kernels, scalings and bandwidths that `options` leaves open."""
    check_sample(sample, options)
    low_rank = options.low_rank(len(sample))
    pool = sample.drawn(_LAST_ROWS_LOW_RANK if low_rank else _LAST_ROWS, options.seed)
    search = _Search(pool, options)
    winner = search.run(low_rank)
    route = search.route(winner.kernel)
    if low_rank:
        route = route.with_landmarks(sample, options.landmarks, options.seed)
    return Choice(route, winner, search.compared)


class _Search:
    def __init__(self, pool: Sample, options: Options) -> None:
        self.pool, self.options = pool, options
        self.compared: list[Candidate] = []

    def route(self, kernel: Kernel) -> Route:
        return Route(kernel, self.options.intercept, device=self.options.device)

    def run(self, low_rank: bool) -> Candidate:
        first = self.pool.drawn(_FIRST_ROWS, self.options.seed)
        with threads_for(len(first)):
            field = self._starts(first)
        if len(field) == 1 and not self.options.tunes_bandwidth(field[0].kernel):
            return field[0]
        field = self._round(field, first, lambda one: self._walked(one, first, 1.0))
        second = self.pool.drawn(_SECOND_ROWS, self.options.seed)
        if len(second) > len(first):
            field = self._round(_survivors(field), second, lambda c: self._walked(c, second, 0.5))
        if len(self.pool) == len(second) and not low_rank:
            return field[0]
        if low_rank:
            return self._round(field[:3], self.pool, self._sketched)[0]
        leader = self._round(field, self.pool, lambda one: self._direct(one, 1))[0]
        return self._round([leader], self.pool, lambda one: self._direct(one, 6))[0]

    def _starts(self, rows: Sample) -> list[Candidate]:
        """Each form on each scaling, at the bandwidth of the median distance."""
        scalings = Scalings(self.pool, self.options.seed, intercept=self.options.intercept)
        starts = []
        for form in self.options.kernels():
            for scaling in self.options.scalings(form):
                if (kernel := scalings.applied(form, scaling)) is None:
                    continue
                if self.options.tunes_bandwidth(kernel) and kernel.family in STATIONARY:
                    kernel = kernel.replace(gamma="median")
                elif self.options.tunes_bandwidth(kernel):
                    length = np.mean(np.sum(kernel.embed(rows.features) ** 2, axis=1))
                    kernel = kernel.replace(gamma=1 / (float(length) or 1.0))
                starts.append(Candidate(kernel.resolved(rows.features), scaling))
        return starts

    def _round(
        self, field: list[Candidate], rows: Sample, tuned: Callable[[Candidate], Candidate]
    ) -> list[Candidate]:
        """The field, tuned and best first."""
        _log.info("tuning %d of the kernels on %s rows", len(field), f"{len(rows):,}")
        with threads_for(len(rows)):
            field = sorted(map(tuned, field), key=_rounded)
        self.compared += field
        return field

    def _scored(self, candidate: Candidate, rows: Sample, route: Route) -> Candidate:
        found = sweep(rows, route, self.options)
        scores = {"rows": len(rows), "ridge": found.ridge, "score": found.score}
        return Candidate(route.kernel, candidate.scaling, **scores)  # type: ignore[arg-type]

    def _walked(self, start: Candidate, rows: Sample, step: float) -> Candidate:
        """The best bandwidth on a grid that widens for as long as its best lies on an edge."""

        @cache
        def at(doublings: float) -> Candidate:
            return self._scored(start, rows, self.route(_widened(start.kernel, doublings)))

        if not self.options.tunes_bandwidth(start.kernel):
            return at(0)
        # In few dimensions, a far narrower kernel may see detail that the near ones all miss.
        leaps = (-2, -4, -6) if not start.rows and rows.features.shape[1] <= _FEW_COLUMNS else ()
        place = min((0.0, *leaps), key=lambda leap: _rounded(at(leap)))
        for direction in (step, -step):
            while at(place + direction).score < (1 - _WORTHWHILE) * at(place).score:
                place += direction
                if abs(place) >= _WIDEST_SEARCH:
                    return replace(at(place), on_edge=True)
        return at(place)

    def _sketched(self, start: Candidate) -> Candidate:
        """The better of two bandwidths on the low-rank route, which favours wide kernels."""
        tunes = self.options.tunes_bandwidth(start.kernel)
        routes = (
            self.route(_widened(start.kernel, wider)) for wider in ((0, 1) if tunes else (0,))
        )
        count = self.options.landmarks // 2 or 1
        sketches = (route.with_landmarks(self.pool, count, self.options.seed) for route in routes)
        return min((self._scored(start, self.pool, r) for r in sketches), key=lambda c: c.score)

    def _direct(self, start: Candidate, budget: int) -> Candidate:
        """Move the bandwidth and the ridge together, at one Cholesky factor for each try."""
        from scipy.optimize import minimize

        pool, options = self.pool, self.options
        tunes = options.tunes_bandwidth(start.kernel)

        @cache
        def at(doublings: float, decades: float) -> Candidate:
            if start.rows == len(pool) and not (doublings or decades):
                return start
            route = self.route(_widened(start.kernel, doublings))
            # A wider kernel has smaller eigenvalues, so the best ridge falls along with them.
            ridge = max(start.ridge * 10**decades / 4**doublings, RIDGE_GRID[0] * route.trace(pool))
            if options.ridges is not None:
                ridge = min(floats(options.ridges).ravel(), key=lambda given: abs(given - ridge))
            try:
                found = direct_residuals(route.matrix(pool), pool, ridge, intercept=route.intercept)
            except np.linalg.LinAlgError:
                return self._scored(start, pool, route)
            score = float(np.mean(pool.mean(to_numpy(found) ** 2) / pool.variances))
            return replace(start, kernel=route.kernel, rows=len(pool), ridge=ridge, score=score)

        if budget == 1 or not tunes:
            return at(0, 0)
        settings: Any = {"maxfev": budget, "initial_simplex": [[0, 0], [-0.6, 0], [0, -0.4]]}
        tried: list[Candidate] = []

        def score(point: Any) -> float:
            tried.append(at(*point.tolist()))
            return tried[-1].score

        minimize(score, np.zeros(2), method="Nelder-Mead", options=settings)
        return min(tried, key=lambda candidate: candidate.score)


def _rounded(candidate: Candidate) -> float:
    """The score to four digits, so that rounding error never decides between candidates."""
    return float(f"{candidate.score + 1e-14:.4g}")


def _survivors(field: list[Candidate]) -> list[Candidate]:
    """The best few, and among them one without per-column scales.

    Those scales were fitted on the rows that score them, so the first round flatters them.
    """
    plain = [one for one in field if one.scaling != "per-column"][:1]
    return plain + [one for one in field if one not in plain][: _SURVIVORS - len(plain)]


def _widened(kernel: Kernel, doublings: float) -> Kernel:
    """The kernel with its length scale doubled so many times."""
    if not doublings:
        return kernel
    power = 2 if kernel.family in ("rbf", "polynomial") else 1
    return kernel.replace(gamma=kernel.parameters["gamma"] / 2 ** (power * doublings))
