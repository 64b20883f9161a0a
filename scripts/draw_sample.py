"""Take a pool's rows from an image set, or draw synthetic ones."""

from typing import Any

from eigenalign.data.samples import image_sample, save_sample, synthetic_sample
from eigenalign.data.store import load_arrays
from eigenalign.errors import InputError
from eigenalign.pipeline.job import run


def main(output: str, *, size: int, images: str | None = None, **how: Any) -> None:
    if images is None:
        sample = synthetic_sample(size, how["seed"], how.get("dimension", 1), how.get("span"))
    else:
        part = slice(how["start"], how["start"] + size)
        sample = image_sample(**load_arrays(images), classes=how["classes"], part=part)
        if len(sample) < size:
            raise InputError(
                f"The data set has fewer than {part.stop} images in the classes "
                f"{how['classes']}. Lower the size, or check that its files are complete."
            )
    save_sample(output, sample)


run(main, globals())
