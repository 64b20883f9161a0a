"""Eigendecompose a kernel matrix. A study's choice brings weights, an intercept and a route."""

from eigenalign.core.arrays import to_device
from eigenalign.core.spectrum import decompose
from eigenalign.data.samples import load_sample
from eigenalign.data.spectra import load_route, save_modes
from eigenalign.data.store import load_matrix
from eigenalign.pipeline.job import progress, run


def main(*outputs: str, matrix: str, device: str, choice: str = "", sample: str = "") -> None:
    loaded = to_device(load_matrix(matrix, mapped=False), device)
    if choice:
        progress("decomposing the kernel")
        save_modes(outputs, load_route(choice, device).modes(load_sample(sample), loaded))
    else:
        save_modes(outputs, decompose(loaded, overwrite=True))


run(main, globals())
