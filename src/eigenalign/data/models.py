"""A study's fitted model as one .npz file: arrays, and JSON for the rest."""

from dataclasses import dataclass, fields
from typing import Self

from eigenalign.core.kernels import Kernel
from eigenalign.core.model import Jackknife, Model
from eigenalign.data.store import File, load_arrays, packed, reading, save_arrays, unpacked
from eigenalign.data.tables.schema import Schema
from eigenalign.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class StoredModel:
    """A model, and what it takes to apply it to a table."""

    model: Model
    schema: Schema
    names: list[str]
    """All columns of the study's file, in order."""
    targets: list[str]
    classes: list[str] | None

    def save(self, path: File) -> None:
        model = self.model
        plain = {"kernel": model.kernel.arguments(), "schema": self.schema.plain()}
        plain |= {name: getattr(self, name) for name in ("names", "targets", "classes")}
        save_arrays(
            path,
            description=packed({"format_version": FORMAT_VERSION} | plain),
            **{name: getattr(model, name) for name in ("centres", "slopes", "intercepts")},
            **(vars(model.jackknife) if model.jackknife else {}),
        )

    @classmethod
    def load(cls, path: File) -> Self:
        arrays = load_arrays(path)
        with reading(path):
            plain = unpacked(arrays["description"])
            newer = plain["format_version"] > FORMAT_VERSION
        if newer:
            raise InputError(f"A newer eigenalign wrote {path}. Upgrade to read it.")
        with reading(path):
            shifts = None if plain["classes"] else [arrays[f.name] for f in fields(Jackknife)]
            fit = (arrays["centres"], arrays["slopes"], arrays["intercepts"])
            model = Model(Kernel(**plain["kernel"]), *fit, Jackknife(*shifts) if shifts else None)
            schema = Schema.from_plain(plain["schema"])
            return cls(model, schema, plain["names"], plain["targets"], plain["classes"])
