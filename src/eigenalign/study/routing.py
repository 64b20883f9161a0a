"""Which solver a sample gets, and the refusal of one that no solver can take."""

import math

import numpy as np

from eigenalign.core.arrays import card_memory, dense_bytes, device_memory
from eigenalign.core.ridge import checked_ridges
from eigenalign.core.sample import Sample
from eigenalign.core.solvers import Dense, Solver
from eigenalign.core.spectrum import check_symmetric
from eigenalign.errors import InputError
from eigenalign.limits import LARGEST_VALUE
from eigenalign.options import Search, spelled
from eigenalign.study.choice import Candidate
from eigenalign.study.entries import takes_features

_DENSE_ROWS, _DENSE_ROWS_ON_GPU = 10_000, 24_000  # cuSOLVER's workspace overflows near 25,000
_USABLE = 0.85  # of a card's memory


def most_dense_rows(search: Search) -> int:
    """The most rows that take the dense route on any device of this kind, unless it is forced."""
    return _DENSE_ROWS_ON_GPU if search.device.startswith("cuda") else _DENSE_ROWS


def dense_rows(search: Search) -> int:
    """The same on this one."""
    if not search.device.startswith("cuda"):
        return _DENSE_ROWS
    fitting = math.sqrt(_USABLE * card_memory(search.device) / dense_bytes(1, search.device))
    return min(_DENSE_ROWS_ON_GPU, int(fitting))


def is_low_rank(rows: int, search: Search, limit: int | None = None) -> bool:
    """Whether so many rows take the low-rank route. A plan has no GPU, so it gives a `limit`."""
    if search.route != "auto" or not takes_features(search):
        return search.route == "low-rank"
    return rows > (limit or dense_rows(search))


def dense_solver(search: Search) -> Dense:
    return Dense(bool(search.intercept), search.device)


def solver_for(winner: Candidate, sample: Sample, search: Search) -> Solver:
    """The solver of the final fit."""
    if is_low_rank(len(sample), search):
        count, seed = search.landmarks, search.seed
        return dense_solver(search).sketched(winner.kernel, sample, count, seed, winner.ridge)
    return dense_solver(search)


def check_sample(sample: Sample, search: Search) -> None:
    """Raise an InputError that names the cause and the cure, before any large matrix is made."""
    if search.ridges is not None:
        checked_ridges(search.ridges, np.ones(1))
    if sample.validation.count == 1:
        raise InputError(
            "There is only one sample or group, so none can be held out. Add rows. Identical "
            "rows count as one."
        )
    for name, values in (("inputs", sample.features), ("targets", sample.targets)):
        if not max(values.max(), -values.min()) < LARGEST_VALUE:
            raise InputError(f"The {name} must be finite and below 1e100. Rescale them.")
    needed, available = dense_bytes(len(sample), search.device), device_memory(search.device)
    if needed > available and not is_low_rank(len(sample), search):
        raise InputError(
            f"The dense route needs {needed / 1e9:,.1f} GB for {len(sample):,} rows, and "
            f"{available / 1e9:,.1f} GB is free. Pass {spelled('route', 'low-rank')}, or use "
            "fewer rows."
        )
    if not takes_features(search):
        whole = sample.features.shape[1] == len(sample)
        check_symmetric(sample.features if whole else np.take(sample.features, sample.rows, axis=1))
