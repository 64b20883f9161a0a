"""Evaluate a kernel on all pairs of a sample's rows."""

from typing import Any

from eigenalign.core.arrays import to_device
from eigenalign.core.kernels import Kernel
from eigenalign.data.samples import Sample
from eigenalign.data.store import save_matrix
from eigenalign.pipeline.job import run


def main(output: str, *, sample: str, kernel: dict[str, Any], device: str) -> None:
    rows = Sample.load(sample)
    function = Kernel(**kernel).resolved(rows.features)
    save_matrix(output, function(to_device(rows.inputs_for(function, rows), device)))


run(main, globals())
