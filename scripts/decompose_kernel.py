"""Eigendecompose a kernel matrix."""

from eigenalign.core.arrays import to_device
from eigenalign.core.spectrum import decompose
from eigenalign.data.spectra import save_spectrum
from eigenalign.data.store import load_matrix
from eigenalign.pipeline.job import run


def main(*outputs: str, matrix: str, device: str) -> None:
    loaded = to_device(load_matrix(matrix, mapped=False), device)
    save_spectrum(outputs, decompose(loaded, overwrite=True))


run(main, globals())
