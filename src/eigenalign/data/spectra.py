"""Modes on disk: their small arrays as .npz, and their one large matrix as a mappable .npy."""

from collections.abc import Sequence
from typing import Any

from eigenalign.core.arrays import to_device
from eigenalign.core.nystrom import LowRank
from eigenalign.core.routes import Route
from eigenalign.core.sample import Sample
from eigenalign.core.spectrum import Modes, Spectrum
from eigenalign.data.store import (
    File,
    load_arrays,
    load_json,
    load_matrix,
    save_arrays,
    save_matrix,
)


def save_modes(files: Sequence[File], modes: Modes) -> None:
    """Write the two files."""
    small = {name: value for name, value in vars(modes).items() if name != "sketch"}
    save_matrix(files[1], small.pop("eigenvectors" if modes.complete else "transform"))
    save_arrays(files[0], **small)


def load_spectrum(files: Sequence[File], device: str = "cpu") -> Spectrum:
    """Read a full decomposition. On the CPU the eigenvectors stay on disk until they are used."""
    return Spectrum(**_fields(files, "eigenvectors", device))


def load_modes(files: Sequence[File], route: Route, sample: Sample) -> Modes:
    """Read what `route` made of `sample`."""
    if route.landmarks is None:
        return load_spectrum(files, route.device)
    return LowRank(**_fields(files, "transform", route.device), sketch=route.sketch(sample))


def load_route(choice: File, device: str) -> Route:
    """The route in the file of a study's choice."""
    return Route.from_arguments(load_json(choice)["route"], device)


def _fields(files: Sequence[File], large: str, device: str) -> dict[str, Any]:
    arrays = load_arrays(files[0]) | {large: load_matrix(files[1])}
    plain = {"tolerance": float(arrays.pop("tolerance")), "mean_row": None}
    return plain | {name: to_device(array, device) for name, array in arrays.items()}
