"""Tables that explain a fit by its eigenmodes. Errors and powers are means over the targets."""

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array, to_numpy
from eigenalign.core.grouping import subsample
from eigenalign.core.heldout import ErrorSplit
from eigenalign.core.ridge import RidgePath
from eigenalign.core.sample import Sample
from eigenalign.core.spectrum import Modes
from eigenalign.core.streams import Stream
from eigenalign.study.scoring import Sweep

_WATCHED_MODES, _MIXED_MODES, _RESAMPLES, _RESAMPLED_ROWS = 40, 200, 30, 10_000


def spectrum_table(path: RidgePath, split: ErrorSplit, sample: Sample) -> pd.DataFrame:
    """A row for each mode, of a path with one ridge."""
    modes = path.modes
    return pd.DataFrame(
        {
            "rank": 1 + np.arange(len(modes.eigenvalues)),
            "eigenvalue": to_numpy(modes.eigenvalues),
            "gap": to_numpy(modes.gaps),
            "rounding_noise": to_numpy(modes.is_noise),
            "kept": to_numpy(path.kept[0]),
            "power": np.mean(to_numpy(path.projections) ** 2, axis=1) / sample.weights.sum(),
            "noise_power": _power(path, sample) / (modes.size - (modes.mean_row is not None)),
            "error": to_numpy(split.shares).mean(axis=1),
        }
    )


def band_table(
    spectrum: pd.DataFrame, path: RidgePath, split: ErrorSplit, sample: Sample
) -> pd.DataFrame:
    """Power and error in bands of ranks, since one mode's share can be negative or, in a tie, moot.

    On the low-rank route, the last band is all that the landmarks do not span.
    """
    ends = [end for p in range(7) for end in (10**p, 3 * 10**p) if 1 < end < len(spectrum)]
    bands = spectrum.groupby(np.searchsorted(ends, spectrum["rank"])).agg(
        first=("rank", "min"), last=("rank", "max"), power=("power", "sum"), error=("error", "sum")
    )
    last = path.modes.size - (path.modes.mean_row is not None)
    if len(spectrum) < last:
        outside = [_power(path, sample) - spectrum.power.sum(), to_numpy(split.remainder).mean()]
        bands.loc[len(bands)] = [len(spectrum) + 1, last, *outside]
    return bands.astype({"first": int, "last": int})


def stability_table(modes: Modes, sample: Sample, seed: int) -> pd.DataFrame:
    """|u_i.u'_i| for the leading modes, where u' comes from a bootstrap of the groups.

    Drawing a group c times turns the covariance diag(d) of the modes into D^1/2 U' diag(c) U D^1/2.
    Beyond 10,000 rows a subsample gives that change, scaled down to what all rows would give.
    """
    rng, count = Stream.BOOTSTRAP.generator(seed), min(modes.rank, _MIXED_MODES)
    rows = subsample(sample.groups, _RESAMPLED_ROWS, rng)
    groups = np.unique(sample.groups[rows], return_inverse=True)[1]
    values = to_numpy(modes.eigenvalues[:count])
    coordinates = to_numpy(modes.rows(rows)[:, :count]) * np.sqrt(values)
    overlaps = []
    for _ in range(_RESAMPLES):
        draws = np.bincount(
            rng.integers(groups.max() + 1, size=groups.max() + 1), minlength=len(rows)
        )
        change = coordinates.T * (draws[groups] - 1) @ coordinates
        vectors = np.linalg.eigh(-np.diag(values) - np.sqrt(len(sample) / len(rows)) * change)[1]
        overlaps.append(np.abs(np.diagonal(vectors))[:_WATCHED_MODES])
    low, middle, high = np.quantile(overlaps, [0.1, 0.5, 0.9], axis=0)
    ranks = 1 + np.arange(len(middle))
    return pd.DataFrame({"rank": ranks, "overlap": middle, "low": low, "high": high})


def ridge_table(found: Sweep) -> pd.DataFrame:
    """Training and held-out error at each ridge."""
    return pd.DataFrame(
        {
            "ridge": found.ridges,
            "training": to_numpy(found.path.reconstruction_error()).mean(axis=1),
            "held_out": found.errors.mean(axis=1),
            "chosen": found.ridges == found.ridge,
        }
    )


def _power(path: RidgePath, sample: Sample) -> Array:
    return np.sum(to_numpy(path.weighted) ** 2, axis=0).mean() / sample.weights.sum()
