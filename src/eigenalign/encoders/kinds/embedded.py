"""A column of sentences or images, as a pretrained network sees it."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from eigenalign.core.arrays import Array, slices
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import Encoder, Part
from eigenalign.encoders.featuriser import Featurised, each_distinct
from eigenalign.encoders.kinds import image
from eigenalign.encoders.pretrained import Network, network
from eigenalign.errors import InputError
from eigenalign.notices import Notice

_SAME = 0.01  # a relative distance between probes; GPUs round far more coarsely than CPUs
_IMAGES_AT_ONCE = 16


@dataclass(frozen=True)
class Embedded(Encoder, kind="embedded"):
    model: str
    holds: str
    """The column's kind: text or image."""
    probe: list[float]
    """The features of one fixed input. Other weights or other preprocessing would change them."""

    @classmethod
    def featurise(cls, cells: Cells, name: str, model: str, holds: str, device: str) -> Featurised:
        """Embed the column on `device`."""
        loaded = network(model, holds, device)
        encoder = cls(name, model, holds, _probe(loaded, holds).tolist())
        return Featurised(encoder, *encoder._embedded(cells, name, loaded))

    def read(self, cells: Cells, name: str) -> tuple[Array, list[Notice]]:
        probe = _probe(loaded := network(self.model, self.holds, "cpu"), self.holds)
        limit = _SAME * np.linalg.norm(self.probe)
        if len(probe) != self.width or not np.linalg.norm(probe - self.probe) <= limit:
            raise InputError(
                f"{self.model} no longer gives the features that this model was fitted on. Restore "
                "that version of it, or fit again."
            )
        return self._embedded(cells, name, loaded)

    def transform(self, values: Array) -> Array:
        return values

    @property
    def width(self) -> int:
        return len(self.probe)

    @property
    def parts(self) -> list[Part]:
        return [Part(PurePath(self.model).name, self.width, "scaled")]

    @property
    def treatment(self) -> str:
        return f"the features of {self.model}"

    def _embedded(self, cells: Cells, name: str, loaded: Network) -> tuple[Array, list[Notice]]:
        def pictures(paths: list[str]) -> Array:
            batches = (paths[part] for part in slices(len(paths), _IMAGES_AT_ONCE))
            return np.vstack([loaded(image.opened(cells, name, p) for p in b) for b in batches])

        if self.holds == "image":
            image.check_present(cells, name)
        embed = pictures if self.holds == "image" else loaded
        return each_distinct(cells, name, embed, self.width, doing="embedding the cells", batch=256)


def _probe(loaded: Network, holds: str) -> Array:
    if holds == "text":
        return loaded(["A kernel that aligns with its target learns it from few rows."])[0]
    import PIL.Image

    shades = np.arange(64 * 64 * 3).reshape(64, 64, 3) * [1, 2, 3] % 251
    return loaded([PIL.Image.fromarray(shades.astype(np.uint8))])[0]
