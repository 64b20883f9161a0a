"""Make learning targets from a spectrum or from a sample's labels."""

from typing import Any

from eigenalign.data.samples import load_sample
from eigenalign.data.spectra import load_spectrum
from eigenalign.data.store import save_arrays
from eigenalign.paper import recipes
from eigenalign.pipeline.job import run


def main(output: str, *, kind: str, **recipe: Any) -> None:
    if "spectrum" in recipe:
        recipe["spectrum"] = load_spectrum(recipe["spectrum"])
    if "sample" in recipe:
        recipe["sample"] = load_sample(recipe["sample"])
    save_arrays(output, **getattr(recipes, kind)(**recipe))


run(main, globals())
