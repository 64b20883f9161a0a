"""Which rows are held out together. Groups are NumPy integers, wherever the kernel lives."""

from collections.abc import Iterator

import numpy as np

from eigenalign.core.arrays import Array, slices


def batches(groups: Array, rows: Array, length: int) -> Iterator[Array]:
    """Arrange `rows` as matrices (count, size), one whole group a line, of about `length` rows."""
    rows = rows[np.argsort(groups[rows], kind="stable")]
    _, starts, sizes = np.unique(groups[rows], return_index=True, return_counts=True)
    for size in np.unique(sizes):
        members = rows[starts[sizes == size, None] + np.arange(size)]
        for part in slices(len(members), max(1, length // size)):
            yield members[part]


def shuffled(groups: Array, rng: np.random.Generator) -> Array:
    """All rows, with the groups in random order and each group's rows side by side."""
    return np.argsort(rng.permutation(groups.max() + 1)[groups], kind="stable")


def whole_groups(groups: Array, limit: int, rng: np.random.Generator) -> Array:
    """The sorted rows of randomly drawn groups: about `limit` rows, and at least five groups."""
    order = groups[shuffled(groups, rng)]
    firsts = np.flatnonzero(np.diff(order, prepend=-1))
    return np.flatnonzero(np.isin(groups, order[firsts[: max(5, (firsts < limit).sum())]]))


def subsample(groups: Array, limit: int, rng: np.random.Generator) -> Array:
    """At most `limit` sorted rows that keep groups whole if the groups are small."""
    if len(groups) / len(np.unique(groups)) > limit / 50:
        return np.sort(rng.permutation(len(groups))[:limit])
    # A single huge group must not crowd out the rest.
    order = shuffled(groups, rng)
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    place = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    return np.sort(order[np.argsort(place > limit // 10, kind="stable")][:limit])


def joined(features: Array, groups: Array | None = None) -> Array:
    """Groups numbered from 0 in which identical rows, and rows of one given group, stay together."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(features)
    seen: dict[int, int] = {}
    twins = np.arange(count)
    for index, row in enumerate(features):
        first = seen.setdefault(hash((row + 0.0).tobytes()), index)  # + 0.0 turns -0.0 into 0.0
        if first != index and np.array_equal(features[first], row):
            twins[index] = first
    if groups is not None:
        _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
        ends = (np.tile(np.arange(count), 2), np.concatenate([twins, firsts[codes]]))
        twins = connected_components(coo_array((np.ones(2 * count), ends), (count, count)))[1]
    return np.unique(twins, return_inverse=True)[1]
