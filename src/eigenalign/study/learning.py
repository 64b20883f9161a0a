"""The held-out error on a half, a quarter, an eighth and a sixteenth of the rows."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array, to_numpy
from eigenalign.core.routes import Route
from eigenalign.core.sample import Sample
from eigenalign.core.streams import Stream
from eigenalign.study.options import Options
from eigenalign.study.scoring import Sweep, sweep

_log = logging.getLogger(__name__)
_HALVINGS = 4
_FEWEST_GROUPS = 8
_LARGEST_BLOCK = 200_000  # larger halves are skipped: together they would cost a second fit
_ENOUGH_ROWS = 20_000  # at one size, over all blocks


def learning_curve(
    sample: Sample, route: Route, options: Options, whole: Sweep, losses: Array
) -> pd.DataFrame:
    """Columns rows, mse and noise. `losses` (n,) are the squared errors of `whole`'s best fit.

    The groups are dealt into disjoint blocks, each a sample of its own. Comparing a row's error
    in its block with its error in the whole cancels most of the luck of which rows are hard.
    """
    _log.info("measuring the error on fewer rows")
    groups = np.unique(sample.groups, return_inverse=True)[1]
    turns = Stream.LEARNING_CURVE.generator(options.seed).permutation(groups.max() + 1)[groups]
    error = float(sample.mean(losses))
    curve = [(len(sample), error, _noise(whole))]
    first = max(1, (len(sample) // _LARGEST_BLOCK).bit_length())
    for count in (2**halvings for halvings in range(first, first + _HALVINGS)):
        if groups.max() + 1 < _FEWEST_GROUPS * count:
            break
        needed = min(count, 1 + _ENOUGH_ROWS * count // len(sample))
        errors, noises, before = [], [], 0.0
        for places in (np.flatnonzero(turns % count == block) for block in range(needed)):
            found = sweep(block := sample[places], _route_for(block, route, options), options)
            scored = places[found.rows]
            # A block has less trace, and its grid may be cut off sooner: align on the large end.
            errors.append(sample.weights[scored].sum() * found.errors.mean(axis=1)[::-1])
            noises.append(_noise(found))
            before += sample.weights[scored] @ losses[scored]
        after = sum(one[: min(map(len, errors))] for one in errors)
        ratio = np.min(after) / (before or 1)
        curve.append((len(sample) // count, error * ratio, sum(noises) / needed))
    return pd.DataFrame(curve[::-1], columns=["rows", "mse", "noise"])


def _route_for(block: Sample, route: Route, options: Options) -> Route:
    if route.landmarks is None or len(block) <= len(route.landmarks):
        return replace(route, landmarks=None)
    return route.with_landmarks(block, options.landmarks, options.seed)


def _noise(found: Sweep) -> float:
    """The noise variance that gives the matching Gaussian process its highest likelihood."""
    modes, ridges = found.path.modes, found.ridges[found.ridges > 0][:, None]
    if not len(ridges):
        return 0.0
    values, power = to_numpy(modes.eigenvalues), to_numpy(found.path.projections) ** 2
    freedom = modes.size - (modes.mean_row is not None)
    outside = np.maximum(np.sum(to_numpy(found.path.weighted) ** 2, axis=0) - power.sum(axis=0), 0)
    noises = (ridges / (values + ridges) @ power + outside * (not modes.complete)) / freedom
    with np.errstate(divide="ignore"):
        losses = freedom * np.log(noises) + np.log1p(values / ridges).sum(axis=1, keepdims=True)
    best = np.take_along_axis(noises, losses.argmin(axis=0)[None], axis=0)
    return float(best.mean() / np.mean(to_numpy(modes.roots) ** 2))
