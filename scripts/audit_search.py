"""Score one fold of a study under a search that has not seen it."""

import logging
from typing import Any

from eigenalign.data.dataset import Dataset
from eigenalign.data.store import (
    save_matrix,
)
from eigenalign.options import Search
from eigenalign.pipeline.script import Files, run
from eigenalign.study.audit import audit


def main(read: Files, write: Files, *, fold: int, **options: Any) -> None:
    logging.getLogger("eigenalign.study.fixed_kernels").setLevel(logging.WARNING)
    save_matrix(write.residuals, audit(Dataset.load(read.dataset), Search(**options), fold))


run(main, globals())
