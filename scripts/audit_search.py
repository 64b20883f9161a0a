"""Score one fold of a study under a search that has not seen it."""

import logging
from typing import Any

from eigenalign.data.samples import load_sample
from eigenalign.data.store import save_matrix
from eigenalign.pipeline.job import run
from eigenalign.study.audit import audit
from eigenalign.study.options import Options


def main(output: str, *, sample: str, options: dict[str, Any], device: str, fold: int) -> None:
    logging.getLogger("eigenalign.study.selection").setLevel(logging.WARNING)
    save_matrix(output, audit(load_sample(sample), Options(**options, device=device), fold))


run(main, globals())
