"""Conformal intervals whose width varies by row, and whose two arms follow the residuals' skew.

    log scale(x) = b . (1, log doubt(x), v(x), a bent line in the prediction)

The doubt is that of `eigenalign.core.familiarity`, and v is a second kernel ridge fit, to the
logarithm of the held-out residuals' size. Each arm has its own b. Quantiles of the held-out
residuals over their scale then give the ends.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array, threads_for
from eigenalign.core.kernel_like import KernelLike
from eigenalign.core.ridge import fit_path
from eigenalign.core.sample import Sample
from eigenalign.core.solvers import Dense

MODELLED_TARGETS = 100
"""With more targets than this, the scale follows the doubt alone."""
FEWEST_FOR_SKEW = 100
"""Fewer residuals than this calibrate both arms together."""
_KNOTS = (0.02, 0.2, 0.5, 0.8, 0.98)  # quantiles of the predictions
_LEAST_STEP = 0.5  # between knots, in mean absolute residuals
_RIDGES = np.logspace(-6, 0.5, 9)  # of the second fit, as shares of the trace
_PRIOR_ROWS, _ARM_PRIOR_ROWS = 4.0, 10.0  # how firmly b is held to the doubt, and an arm to both
_STEPS, _LARGEST_RATIO = 25, 6
_FEWEST_FOR_SIGN = 50  # rows, none negative, to take a target for one that never is
_UNFAMILIAR, _PER_EXCESS = 1.5, 2.0  # a factor; and deviations of the target for each range


@dataclass(frozen=True, eq=False)
class Intervals:
    """For t targets, on the c reference rows of a `Familiarity`."""

    slopes: Array
    """Of v, shape (c, t), or (c, 0) if there are too many targets to model."""
    knots: Array
    """Shape (K, t)."""
    weights: Array
    """b for the lower and the upper arm, shape (2, 3 + K, t)."""
    scores: Array
    """The held-out residuals over their scales, rising; shape (m, t)."""
    deviations: Array
    floors: Array
    """Each target's standard deviation; and 0 if it is never negative, else -inf. Shape (t,)."""

    @classmethod
    def of(
        cls, kernel: KernelLike, rows: Sample, residuals: Array, doubts: Array
    ) -> tuple[Self, Array]:
        """From the reference rows' held-out residuals and doubts; and their scales (2, c, t)."""
        predictions, count = rows.targets - residuals, residuals.shape[1]
        positive = (rows.targets >= 0).all(axis=0) & (len(rows) >= _FEWEST_FOR_SIGN)
        intervals = cls(
            np.empty((len(rows), 0)),
            _knots(predictions, residuals),
            np.zeros((2, 3 + len(_KNOTS), count)),
            residuals[:0],
            rows.targets.std(axis=0),
            np.where(positive, 0, -np.inf),
        )
        sizes = residuals[:, :0]
        if count <= MODELLED_TARGETS and rows.validation.count > 1:
            slopes, sizes = _second_fit(kernel, rows, np.abs(residuals) / doubts[:, None])
            terms = intervals._terms(doubts, sizes, predictions)
            weights = [_arms(terms[..., place], one) for place, one in enumerate(residuals.T)]
            intervals = replace(intervals, slopes=slopes, weights=np.stack(weights, axis=-1))
        return intervals, intervals._scales(doubts, sizes, predictions)

    def calibrated(self, residuals: Array, scales: Array, *, skewed: bool) -> Self:
        """These intervals, set to hold `residuals` (m, t) whose scales are (2, m, t)."""
        scores = residuals / np.where(residuals < 0, *scales)
        if not skewed or len(scores) < FEWEST_FOR_SKEW:
            scores = np.vstack([scores, -scores])
        return replace(self, scores=np.sort(scores, axis=0))

    def ends(self, kernel_rows: Array, doubts: Array, predictions: Array, coverage: float) -> Array:
        """The lower and upper ends, shape (2, rows, t). Too few residuals give infinite ends."""
        rank = math.floor((1 - coverage) / 2 * (len(self.scores) + 2) + 1e-9)
        if rank < 1:
            return np.array([-np.inf, np.inf])[:, None, None] + predictions
        below, above = self._scales(doubts, kernel_rows @ self.slopes, predictions)
        lower = predictions + below * np.minimum(self.scores[rank - 1], 0)
        return np.stack([lower, predictions + above * np.maximum(self.scores[-rank], 0)])

    def widened(self, ends: Array, predictions: Array, unfamiliar: Array, excesses: Array) -> Array:
        """The ends with a margin for unfamiliar rows, and kept above a target's floor.

        Nothing in the data sets that margin. It grows with the distance, to show the doubt.
        """
        arms = np.abs(ends - predictions) * np.where(unfamiliar, _UNFAMILIAR, 1)[:, None]
        arms += _PER_EXCESS * excesses[:, None] * self.deviations
        floors = np.where(unfamiliar[:, None], -np.inf, np.minimum(self.floors, predictions))
        lower = np.maximum(predictions - arms[0], np.where(np.isinf(arms[0]), -np.inf, floors))
        return np.stack([lower, np.maximum(predictions + arms[1], self.floors)])

    def _terms(self, doubts: Array, sizes: Array, predictions: Array) -> Array:
        """Shape (rows, 3 + K, t). The bent line is a hat for each knot, level beyond the ends."""
        steps = np.diff(self.knots, axis=0)
        passed = (predictions[:, None] - self.knots[:-1]) / np.where(steps > 0, steps, np.inf)
        hats = -np.diff(passed.clip(0, 1), axis=1, prepend=1, append=0)
        own = np.broadcast_arrays(1.0, np.log(doubts)[:, None], sizes)
        return np.concatenate([np.stack(own, axis=1), hats], axis=1)

    def _scales(self, doubts: Array, sizes: Array, predictions: Array) -> Array:
        if not self.slopes.size:
            return np.broadcast_to(doubts[:, None], (2, *predictions.shape))
        logs = np.einsum("rkt,akt->art", self._terms(doubts, sizes, predictions), self.weights)
        return np.exp(logs.clip(-700, 300))


def _knots(predictions: Array, residuals: Array) -> Array:
    """Quantiles of the predictions, moved apart where they lie close.

    Held-out predictions of a flat fit differ only by the row that each lacks, and so give its
    residual away. The knots must not resolve that.
    """
    quantiles = np.quantile(predictions, _KNOTS, axis=0)
    steps = np.maximum(np.diff(quantiles, axis=0), _LEAST_STEP * np.abs(residuals).mean(axis=0))
    knots = np.cumsum(np.insert(steps, 0, 0, axis=0), axis=0)
    return knots + (quantiles - knots)[len(_KNOTS) // 2]


def _second_fit(kernel: KernelLike, rows: Sample, sizes: Array) -> tuple[Array, Array]:
    """The slopes of v, and its held-out values, both less its intercept; shape (c, t) each."""
    logs = np.log(sizes + 0.2 * sizes.mean(axis=0) + 1e-300)
    rows = replace(rows, weights=np.ones(len(rows)))
    with threads_for(len(rows)):
        modes = Dense(intercept=True).modes(kernel, rows)
    path = fit_path(modes, logs, (kernel.trace(rows) or 1) * _RIDGES)
    missed, (slopes, intercepts) = rows.validation.residuals(path), path.coefficients()
    best, targets = np.mean(missed**2, axis=1).argmin(axis=0), np.arange(logs.shape[1])
    held_out = logs - missed[best, :, targets].T - intercepts[best, targets]
    return slopes[best, :, targets].T, held_out


def _arms(terms: Array, residuals: Array) -> Array:
    """b (2, k) for the negative and the positive `residuals` (c,), each drawn to that for all."""
    start = np.zeros(terms.shape[1])
    start[1:3] = 1, 0.5
    start[0] = np.log(np.mean(np.abs(residuals) / np.exp(terms @ start)) + 1e-300)
    both = _fitted(terms, np.abs(residuals), start, _PRIOR_ROWS)
    if len(residuals) < FEWEST_FOR_SKEW:
        return np.stack([both, both])
    sides = (residuals < 0, residuals >= 0)
    return np.stack([_fitted(terms[s], np.abs(residuals[s]), both, _ARM_PRIOR_ROWS) for s in sides])


def _fitted(terms: Array, sizes: Array, start: Array, firmness: float) -> Array:
    """The likeliest b for sizes that are exponential with mean exp(terms b), by Fisher scoring."""
    if not sizes.any():
        return start
    prior = np.diag([1e-6, *[firmness] * (len(start) - 1)])
    step, weights = np.linalg.inv(terms.T @ terms + prior), start
    for _ in range(_STEPS):
        ratios = np.minimum(sizes * np.exp(-(terms @ weights).clip(-700)), _LARGEST_RATIO)
        weights = weights + step @ (terms.T @ (ratios - 1) - prior @ (weights - start)) / 2
    return weights
