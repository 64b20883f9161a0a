"""Fit all targets at all ridges, on the whole pool and on random training sets."""

from eigenalign.core.resampling import training_sets
from eigenalign.data.spectra import load_spectrum
from eigenalign.data.store import load_arrays, load_matrix, save_arrays
from eigenalign.paper.fits import pool_errors, split_errors
from eigenalign.pipeline.job import run


def main(
    output: str,
    *,
    matrix: str,
    spectrum: list[str],
    targets: str,
    ridges: list[float],
    device: str,
    **splits: int,
) -> None:
    modes, described = load_spectrum(spectrum, device), load_arrays(targets)
    values = described.pop("values")
    errors = pool_errors(modes, values, ridges)
    if splits:
        sets = training_sets(modes.size, splits["train"], splits["repeats"], splits["seed"])
        errors |= split_errors(load_matrix(matrix), modes, values, ridges, sets)
    save_arrays(output, **described, **errors)


run(main, globals())
