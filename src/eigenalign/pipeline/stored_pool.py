"""Hand an experiment a pool whose parts are read from the cache."""

from typing import Any

from eigenalign.data.samples import load_sample
from eigenalign.data.spectra import load_spectrum
from eigenalign.data.store import load_arrays, load_matrix
from eigenalign.paper.pool import Pool


def stored_pool(files: dict[str, Any], **described: Any) -> Pool:
    """The pool that `PoolSteps.handed` describes."""

    def fetch(part: str) -> Any:
        match part:
            case "held_out":
                return load_sample(files[part]) if part in files else None
            case "sample":
                return load_sample(files[part])
            case "matrix":
                return load_matrix(files[part])
            case "spectrum":
                return load_spectrum(**files[part])
        return load_arrays(files[part])

    return Pool(**described, fetch=fetch)
