"""A column of paths to images: their pixels, from Pillow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import Part
from eigenalign.encoders.featuriser import Featurised, Featuriser, each_distinct, refuse_rows
from eigenalign.errors import InputError
from eigenalign.limits import IMAGE_SUFFIXES
from eigenalign.notices import Notice

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")  # none starts another program
_SIDE = 32


@dataclass(frozen=True)
class Image(Featuriser, kind="image"):
    side: int = _SIDE

    @classmethod
    def resembles(cls, texts: Sequence[str], name: str, folder: Path) -> bool:
        """Names of files that are nowhere to be found are identifiers."""
        named = [text for text in texts if text.lower().endswith(IMAGE_SUFFIXES)]
        return len(named) >= 0.8 * len(texts) and any(_exists(folder, text) for text in named)

    @classmethod
    def featurise(cls, cells: Cells, name: str) -> Featurised:
        encoder = cls(name)
        return Featurised(encoder, *encoder.read(cells, name))

    def read(self, cells: Cells, name: str) -> tuple[Array, list[Notice]]:
        check_present(cells, name)
        pixels = partial(self._pixels, cells, name)
        return each_distinct(cells, name, pixels, self.width, doing="reading the images")

    @property
    def parts(self) -> list[Part]:
        return [Part("pixels", 3 * self.side**2, "scaled")]

    @property
    def treatment(self) -> str:
        return f"red, green and blue at {self.side} by {self.side} pixels"

    def _pixels(self, cells: Cells, name: str, paths: list[str]) -> Array:
        small = (opened(cells, name, path).resize((self.side, self.side)) for path in paths)
        return np.array([np.ravel(image) for image in small]) / 255


def located(folder: Path, path: str) -> Path:
    """A table's path, as Windows may have written it too, from the table's `folder`."""
    return folder / path.replace("\\", "/")


def check_present(cells: Cells, name: str) -> None:
    """Refuse paths that lead to no file, before any is opened."""
    absent = np.array(
        [bool(path) and not _exists(cells.folder, path) for path in cells.texts(name)]
    )
    cure = f"Correct the path, which counts from {cells.folder.absolute()}."
    refuse_rows(cells, name, absent, "is no file", cure)


def opened(cells: Cells, name: str, path: str) -> Any:
    """The image in RGB, upright, and on white where it is transparent."""
    import PIL.Image
    import PIL.ImageOps

    try:
        with PIL.Image.open(located(cells.folder, path), formats=_FORMATS) as stored:
            image = PIL.ImageOps.exif_transpose(stored)
        if image.mode.startswith("I;16"):  # Pillow would clip it, and not scale it
            image = PIL.Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.mode in ("I", "F"):
            raise ValueError("32-bit pixels have no known range")
        white = PIL.Image.new("RGBA", image.size, "white")
        return PIL.Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        row = cells.frame.index[cells.texts(name) == path][0]
        raise InputError(
            f"The image {path!r} (column {name!r}, row {row}) cannot be read: {error}. Save it "
            "again as PNG or JPEG, or remove it."
        ) from None


def _exists(folder: Path, path: str) -> bool:
    try:
        return located(folder, path).is_file()
    except OSError:  # too long for a name
        return False
