"""Label noise, which the paper leaves open: the exact term against simulation."""

from itertools import product

import numpy as np
import pandas as pd

from eigenalign.core.resampling import complement, training_sets
from eigenalign.core.ridge import fit_path
from eigenalign.core.risk import noise_error
from eigenalign.core.spectrum import decompose
from eigenalign.core.streams import Stream
from eigenalign.paper.stored_pool import StoredPool


def noise(
    case: StoredPool, train: int, ridges: list[float], levels: list[float], repeats: int, seed: int
) -> pd.DataFrame:
    """The test error against clean labels after training on noisy ones, for one training set.

    Unequal noise has the same mean variance, in proportion to each row's k(x, x)^2.
    """
    (rows,) = training_sets(len(case.matrix), train, 1, seed)
    test, labels = complement(len(case.matrix), rows), case.sample.targets[:, :1]
    spectrum, across = decompose(case.matrix[np.ix_(rows, rows)]), case.matrix[np.ix_(test, rows)]
    heights = np.diagonal(case.matrix)[rows] ** 2
    patterns = {"equal": np.ones(train), "unequal": heights / (heights.mean() or 1)}
    draws = Stream.LABEL_NOISE.generator(seed, 0).standard_normal((repeats, train)).T

    tables = []
    for (kind, pattern), ridge in product(patterns.items(), ridges):
        added = noise_error(spectrum, across, ridge, pattern).mean()
        for level in levels:
            noisy = labels[rows] + level * np.sqrt(pattern)[:, None] * draws
            path = fit_path(spectrum, np.hstack([labels[rows], noisy]), ridge)
            clean, *simulated = np.mean((path.predict(across)[0] - labels[test]) ** 2, axis=0)
            table = case.table(
                kind=[kind],
                ridge=ridge,
                level=level,
                clean_error=clean,
                exact=clean + level**2 * added,
                simulated=np.mean(simulated),
                standard_error=np.std(simulated, ddof=1) / np.sqrt(repeats),
            )
            tables.append(table)
    return pd.concat(tables)
