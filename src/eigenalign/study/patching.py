"""Lay a large table out in patches, find whether local fits help, and gather those fits."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from eigenalign.core.arrays import Array, threads_for
from eigenalign.core.patches import Cells, Patch, Patches, shared_fit
from eigenalign.core.sample import Sample
from eigenalign.core.streams import Stream
from eigenalign.kernels.kernel import Kernel
from eigenalign.options import Search
from eigenalign.study.ridges import RidgeScan

_log = logging.getLogger(__name__)
PATCH_ROWS, _CELL_ROWS = 1500, 600
_AXES, _ROWS_PER_HUB, _LLOYD_STEPS = 32, 40, 10
_NEIGHBOURING_CELLS = 16
_PILOT_PATCHES, _PILOT_FACTORS = 5, (1 / 16, 1 / 4, 1, 4)
_WORTHWHILE = 0.01  # a relative gain


@dataclass(frozen=True, eq=False)
class Tiling(Cells):
    """The patches before they are fitted."""

    members: Array
    """Each patch's places in the sample, with those in its own cell first; shape (P, m)."""
    own: Array
    """How many of them those are, shape (P,)."""
    ridge: float = 0.0
    fitted: Array = ()
    """See `shared_fit`."""

    @classmethod
    def among(cls, arrays: dict[str, Array]) -> Self | None:
        """The tiling whose fields are among the stored `arrays`, if there is one."""
        names = [field.name for field in fields(cls)]
        return cls(*(arrays[name] for name in names)) if "hubs" in arrays else None

    def patch(self, kernel: Kernel, sample: Sample, scan: RidgeScan, place: int) -> Patch:
        members, own = self.members[place], int(self.own[place])
        return Patch(kernel, sample, scan.best, members, own, self.fitted)


@dataclass(frozen=True, eq=False)
class LocalFits:
    patches: Patches | None
    """None where there are none."""
    rows: Array
    """The places of the rows that a patch scored."""
    residuals: Array
    """Their held-out residuals, shape (len(rows), t)."""

    @property
    def count(self) -> int:
        return len(self.patches.hubs) if self.patches else 0

    def applied(self, rows: Array, residuals: Array) -> Array:
        """The global fit's held-out `residuals` of some rows, after the local fits."""
        patched, residuals = np.isin(rows, self.rows), residuals.copy()
        residuals[patched] = self.residuals[np.searchsorted(self.rows, rows[patched])]
        return residuals


def tile(kernel: Kernel, sample: Sample, scan: RidgeScan, search: Search) -> Tiling | None:
    """The patches, or None where a few of them show no clear gain.

    A group reaches beyond any patch, so its held-out error could not be exact: there are none then.
    Nor are there where fewer landmarks than allowed have left nothing over.
    """
    validation, modes = sample.validation, scan.path.modes
    grouped = validation.count < len(sample) - validation.repeats
    spanned = modes.complete or modes.basis.shape[0] < search.landmarks
    if spanned or grouped or len(sample) < 2 * PATCH_ROWS or not search.patches:
        return None
    _log.info("trying local fits")
    rng = Stream.PATCHES.generator(search.seed)
    tiling = _divided(kernel, sample, rng)
    ridges = scan.ridge * np.array(_PILOT_FACTORS if search.ridges is None else [1])
    pilots = rng.permutation(len(tiling.own))[:_PILOT_PATCHES].tolist()
    with threads_for(PATCH_ROWS):
        losses = np.hstack([_losses(kernel, sample, scan, tiling, one, ridges) for one in pilots])
    best = int(losses[1:].sum(axis=1).argmin())
    gains = losses[0] - losses[1 + best]
    needed = max(_WORTHWHILE * losses[0].sum(), np.sqrt(len(gains)) * gains.std())
    if not gains.sum() > needed:
        return None
    return replace(tiling, ridge=float(ridges[best]), fitted=shared_fit(scan.best))


def fit_patches(
    kernel: Kernel, sample: Sample, scan: RidgeScan, tiling: Tiling | None, part: int, parts: int
) -> dict[str, Array]:
    """One of so many parts of the fits, for `gather`. The parts do not depend on each other."""
    if tiling is None:
        return {}
    places = np.arange(part, len(tiling.own), parts)
    slopes = np.zeros((len(places), tiling.members.shape[1], sample.targets.shape[1]))
    rows, residuals = [np.empty(0, int)], [sample.targets[:0]]
    with threads_for(PATCH_ROWS):
        for done, place in enumerate(places.tolist()):
            if done % 100 == 0:
                _log.info("fitting local patches (%d of %d)", done + 1, len(places))
            slopes[done], found = tiling.patch(kernel, sample, scan, place).fit(float(tiling.ridge))
            rows.append(tiling.members[place, : len(found)])
            residuals.append(found)
    return {
        "places": places,
        "slopes": slopes,
        "rows": np.concatenate(rows),
        "residuals": np.concatenate(residuals),
    }


def gather(sample: Sample, tiling: Tiling | None, parts: list[dict[str, Array]]) -> LocalFits:
    """All parts together. They are the same however many there were."""
    if tiling is None:
        return LocalFits(None, np.empty(0, int), sample.targets[:0])
    whole = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    slopes, order = whole["slopes"][np.argsort(whole["places"])], np.argsort(whole["rows"])
    cells = (tiling.origin, tiling.axes, tiling.hubs)
    patches = Patches(*cells, sample.features, tiling.members, slopes)
    return LocalFits(patches, whole["rows"][order], whole["residuals"][order])


def _losses(
    kernel: Kernel, sample: Sample, scan: RidgeScan, tiling: Tiling, place: int, ridges: Array
) -> Array:
    """The loss of each of a cell's rows: without its patch, and then at each ridge."""
    patch = tiling.patch(kernel, sample, scan, place)
    residuals = [patch.without_it()]
    for ridge in ridges:
        try:
            residuals.append(patch.fit(ridge)[1])
        except np.linalg.LinAlgError:  # the ridge is lost in rounding
            residuals.append(np.full_like(residuals[0], np.inf))
    weights = sample.weights[tiling.members[place, : tiling.own[place]]]
    return weights * np.mean(np.square(residuals) / scan.variances, axis=2)


def _divided(kernel: Kernel, sample: Sample, rng: np.random.Generator) -> Tiling:
    """Cells by k-means in the kernel's own metric, and a patch around each."""
    count = len(sample) // _CELL_ROWS
    drawn = sample.features[rng.permutation(len(sample))[: max(_ROWS_PER_HUB * count, 10_000)]]
    coordinates = kernel.coordinates(drawn[:2000])
    origin = coordinates.mean(axis=0)
    axes = np.linalg.svd(coordinates - origin, full_matrices=False)[2][:_AXES].T
    cells = Cells(origin, axes, hubs=np.empty(0))
    points = cells.points(kernel, drawn)
    cells = replace(cells, hubs=points[:count])
    for _ in range(_LLOYD_STEPS):
        owners, sums = cells.nearest(points), np.zeros_like(cells.hubs)
        np.add.at(sums, owners, points)
        sizes = np.bincount(owners, minlength=len(sums))
        cells = replace(cells, hubs=sums[sizes > 0] / sizes[sizes > 0, None])
    patches = list(_patches(cells, cells.points(kernel, sample.features), sample.validation.units))
    members, own = (np.array(values) for values in zip(*patches, strict=True))
    return Tiling(origin, axes, cells.hubs, members.astype(np.int32), own)


def _patches(cells: Cells, points: Array, units: Array) -> Iterator[tuple[Array, int]]:
    """Each hub's nearest rows, with its own cell's first, and how many of those are whole units."""
    owners = cells.nearest(points)
    sizes = np.bincount(owners, minlength=len(cells.hubs))
    rows_of = np.split(np.argsort(owners, kind="stable"), np.cumsum(sizes)[:-1])
    for place, hub in enumerate(cells.hubs):
        others = np.argsort(np.sum((cells.hubs - hub) ** 2, axis=1), kind="stable")
        reach = max(_NEIGHBOURING_CELLS, np.searchsorted(np.cumsum(sizes[others]), PATCH_ROWS) + 1)
        rows = np.concatenate([rows_of[other] for other in others[:reach]])
        distances = np.sum((points[rows] - hub) ** 2, axis=1)
        rows = rows[np.lexsort([units[rows], distances, owners[rows] != place])]
        cut = np.isin(units[rows[:PATCH_ROWS]], units[rows[PATCH_ROWS : sizes[place]]])
        yield rows[:PATCH_ROWS], min(sizes[place], PATCH_ROWS) - int(cut.sum())
