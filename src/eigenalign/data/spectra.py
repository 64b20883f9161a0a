"""A spectrum on disk: its small arrays as .npz, and its eigenvectors as a mappable .npy."""

from collections.abc import Sequence

from eigenalign.core.arrays import to_device
from eigenalign.core.spectrum import Spectrum
from eigenalign.data.store import File, load_arrays, load_matrix, save_arrays, save_matrix


def save_spectrum(files: Sequence[File], spectrum: Spectrum) -> None:
    """Write the two files."""
    small = dict(vars(spectrum))
    save_matrix(files[1], small.pop("eigenvectors"))
    save_arrays(files[0], **small)


def load_spectrum(files: Sequence[File], device: str = "cpu") -> Spectrum:
    """Read the two files. On the CPU the eigenvectors stay on disk until they are used."""
    arrays = load_arrays(files[0]) | {"eigenvectors": load_matrix(files[1])}
    tolerance = float(arrays.pop("tolerance"))
    moved = {name: to_device(array, device) for name, array in arrays.items()}
    return Spectrum(tolerance=tolerance, mean_row=moved.pop("mean_row", None), **moved)
