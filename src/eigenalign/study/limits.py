"""Refuse a sample that cannot be studied, before any large matrix is made."""

import numpy as np

from eigenalign.core.arrays import dense_bytes, device_memory
from eigenalign.core.sample import Sample
from eigenalign.core.spectrum import check_symmetric
from eigenalign.errors import InputError
from eigenalign.study.options import Options

_LARGEST_VALUE = 1e100  # its square must stay finite


def check_sample(sample: Sample, options: Options) -> None:
    """Raise an InputError that names the cause and the cure, or do nothing."""
    if sample.groups.min() == sample.groups.max():
        raise InputError(
            "There is only one sample or group, so none can be held out. Add rows. Identical "
            "rows count as one, and groups that share one are joined."
        )
    for name, values in (("inputs", sample.features), ("targets", sample.targets)):
        if not max(values.max(), -values.min()) < _LARGEST_VALUE:
            raise InputError(f"The {name} must be finite and below 1e100. Rescale them.")
    needed, available = dense_bytes(len(sample), options.device), device_memory(options.device)
    if needed > available and not options.low_rank(len(sample)):
        raise InputError(
            f"The dense route needs {needed / 1e9:,.1f} GB for {len(sample):,} rows, and "
            f"{available / 1e9:,.1f} GB is free. Use the low-rank route, or fewer rows."
        )
    if options.precomputed:
        whole = sample.features.shape[1] == len(sample)
        check_symmetric(sample.features if whole else np.take(sample.features, sample.rows, axis=1))
