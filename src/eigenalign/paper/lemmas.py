"""Lemmas 1 and 2 against the overlaps measured between two random samples."""

import numpy as np
import pandas as pd

from eigenalign.core.reference import compare_samples
from eigenalign.core.resampling import training_sets
from eigenalign.paper.stored_pool import StoredPool


def lemmas(
    cases: list[StoredPool], trains: list[int], ranks: list[int], repeats: int, seed: int
) -> pd.DataFrame:
    """Lemma 1 limits |u_i.u*_i| from below, and Lemma 2 limits |u_i.u*_(i+1)| from above."""
    tables, index = [], np.array(ranks) - 1
    for case in cases:
        # Only the kernel matrices matter here, so any target and positive ridge will do.
        target, ridge = np.zeros(len(case.matrix)), np.trace(case.matrix) + 1
        for train in trains:
            samples = training_sets(len(target), train, 2 * repeats, seed)
            for repeat in range(repeats):
                sample, reference = samples[2 * repeat : 2 * repeat + 2]
                pair = compare_samples(case.matrix, target, sample, reference, ridge)
                noise = pair.actual.spectrum.is_noise | pair.reference.spectrum.is_noise
                table = case.table(
                    train=train,
                    repeat=repeat,
                    rank=ranks,
                    rounding_noise=noise[index] | noise[index + 1],
                    overlap=np.abs(pair.overlaps[index, index]),
                    lemma1=pair.thetas[index],
                    leak=np.abs(pair.overlaps[index, index + 1]),
                    lemma2=pair.leaks[index, index + 1],
                )
                tables.append(table)
    return pd.concat(tables)
