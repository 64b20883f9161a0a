"""Search for a study's kernel."""

from typing import Any

from eigenalign.data.samples import load_sample
from eigenalign.data.store import save_json
from eigenalign.pipeline.job import run
from eigenalign.study.options import Options
from eigenalign.study.selection import select


def main(output: str, *, sample: str, options: dict[str, Any], device: str) -> None:
    save_json(output, select(load_sample(sample), Options(**options, device=device)).plain())


run(main, globals())
