"""What a table's builder knows about one pool. Each part is loaded when it is first used."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.sample import Sample
from eigenalign.core.spectrum import Spectrum
from eigenalign.data.samples import load_sample
from eigenalign.data.spectra import load_spectrum
from eigenalign.data.store import load_arrays, load_matrix
from eigenalign.kernels.kernel import Kernel


@dataclass(frozen=True)
class StoredPool:
    """A pool under one kernel, as the cache holds it. Each is one case of an experiment."""

    labels: dict[str, Any]
    """The columns that tell this case's rows from others', such as dataset and kernel."""
    settings: dict[str, Any]
    files: dict[str, Any]

    @cached_property
    def sample(self) -> Sample:
        return load_sample(self.files["sample"])

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel(**self.settings).resolved(self.sample.features)

    @cached_property
    def matrix(self) -> Array:
        return load_matrix(self.files["matrix"])

    @cached_property
    def spectrum(self) -> Spectrum:
        return load_spectrum(**self.files["spectrum"])

    @cached_property
    def fit(self) -> dict[str, Array]:
        """The arrays of `eigenalign.paper.fits`, and those that describe the targets."""
        return self.arrays("fit")

    def arrays(self, part: str) -> dict[str, Array]:
        return load_arrays(self.files[part])

    def table(self, **columns: Any) -> pd.DataFrame:
        """The labels and `columns`, broadcast against each other and flattened."""
        every = self.labels | columns
        arrays = np.broadcast_arrays(*every.values())
        return pd.DataFrame(dict(zip(every, (array.ravel() for array in arrays), strict=True)))
