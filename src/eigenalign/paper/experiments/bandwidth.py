"""Is the Gaussian kernel's flat spectrum due to the dimension, or to its bandwidth?"""

from itertools import product

import numpy as np
import pandas as pd
from pandas import DataFrame

from eigenalign.paper.claim import Case, Cases, claim
from eigenalign.paper.pool import Need, Pool
from eigenalign.paper.statistics import ratio
from eigenalign.paper.sweeps import DISTANCE_BASED, INNER_PRODUCT
from eigenalign.settings.base import KernelName, Many, Ridge, Some
from eigenalign.settings.paper import LabelledPool


class Settings(LabelledPool):
    kernels: Some[KernelName]
    added: Many[KernelName]
    ridge: Ridge


def needs(settings: Settings) -> list[Need]:
    pool, labels = (settings.dataset, settings.size), {"kind": "labels"}
    return [
        Need(*pool, kernel, reads=["spectrum"], targets=labels, ridges=[settings.ridge])
        for kernel in settings.kernels
    ]


def bandwidth(settings: Settings, pools: list[Pool]) -> DataFrame:
    """Each kernel's spectrum, with its leave-one-out error on the real labels."""
    tables = []
    for pool in pools:
        eigenvalues = np.maximum(pool.spectrum.eigenvalues, pool.spectrum.tolerance)
        table = pool.table(
            family=pool.kernel_settings["family"],
            rank=1 + np.arange(settings.size),
            eigenvalue=eigenvalues,
            leave_one_out=pool.fit["leave_one_out"].mean(),
            relative_eigenvalue=ratio(eigenvalues, eigenvalues.mean()),
            added=pool.labels["kernel"] in settings.added,
        )
        tables.append(table)
    return pd.concat(tables)


@claim(
    "paper",
    "Section 4.1.2, paragraph 4",
    "On images, the eigenvalues of the Gaussian kernel in use are almost uniform.",
    statistic="eigenvalue at 1% of the ranks over that at 99%, for each bandwidth",
    wanted="at most",
    note="This turns on the bandwidth, which the paper leaves out. The median bandwidth, which we "
    "added, is shown aside.",
)
def gaussian_is_flat(bandwidth: DataFrame) -> Cases:
    for kernel, rows in bandwidth[bandwidth.family.isin(DISTANCE_BASED)].groupby("kernel"):
        high, low = rows.eigenvalue.quantile([0.99, 0.01])
        yield Case(str(kernel), float(ratio(high, low)), not rows.added.any())


@claim(
    "paper",
    "Section 1.1, paragraph 2",
    "In high dimension, as the cited work has it, inner-product kernels are more effective than "
    "Gaussian ones.",
    statistic="leave-one-out error on the labels, inner product over Gaussian, for each bandwidth",
    wanted="at most",
    note="This turns on the bandwidth. The sentence is about the two families, so both count.",
)
def inner_product_beats_gaussian(bandwidth: DataFrame) -> Cases:
    errors = bandwidth.drop_duplicates("kernel").set_index("kernel")
    sides = (errors[errors.family.isin(kind)] for kind in (INNER_PRODUCT, DISTANCE_BASED))
    for (inner, ours), (gaussian, theirs) in product(*(s.leave_one_out.items() for s in sides)):
        yield Case(f"{inner} over {gaussian}", float(ratio(ours, theirs)))
