"""Evaluate a kernel on all pairs of a sample's rows, or against a study's landmarks."""

from typing import Any

from eigenalign.core.kernels import Kernel
from eigenalign.core.routes import Route
from eigenalign.data.samples import load_sample
from eigenalign.data.spectra import load_route
from eigenalign.data.store import save_matrix
from eigenalign.pipeline.job import progress, run


def main(output: str, *, sample: str, kernel: dict[str, Any] | str, device: str) -> None:
    """`kernel` is a kernel's arguments, or the file of a study's choice."""
    rows = load_sample(sample)
    if isinstance(kernel, str):
        progress(f"building the kernel on {len(rows):,} rows")
        route = load_route(kernel, device)
    else:
        route = Route(Kernel(**kernel).resolved(rows.features), device=device)
    save_matrix(output, route.matrix(rows))


run(main, globals())
