"""The fitted model that Python and the command line share, and its file."""

import re
import zipfile
from dataclasses import MISSING, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from eigenalign.core.arrays import Array, slices
from eigenalign.core.expansion import Expansion
from eigenalign.core.familiarity import Familiarity
from eigenalign.core.intervals import Intervals
from eigenalign.core.jackknife import Jackknife
from eigenalign.core.patches import Patches
from eigenalign.core.probabilities import Calibration
from eigenalign.core.targets import class_places
from eigenalign.data.migrations import migrated
from eigenalign.data.store import (
    File,
    described,
    load_arrays,
    load_description,
    reading,
    save_arrays,
)
from eigenalign.data.tables.table import Expected
from eigenalign.encoders.kinds.category import Category
from eigenalign.encoders.schema import Schema
from eigenalign.errors import InputError
from eigenalign.kernels.kernel import Kernel
from eigenalign.options import Reading

FORMAT_VERSION = 3
# The parts that are arrays: what their names start with in the file, and their type.
_PARTS: dict[str, tuple[str, Any]] = {
    "expansion": ("", Expansion),
    "jackknife": ("", Jackknife),
    "familiarity": ("familiarity_", Familiarity),
    "intervals": ("intervals_", Intervals),
    "calibration": ("calibration_", Calibration),
    "patches": ("patches_", Patches),
}


@dataclass(frozen=True, eq=False)
class FittedModel:
    """All that it takes to predict from a user's columns."""

    schema: Schema
    kernel: Kernel
    expansion: Expansion
    header: list[str]
    """All columns of the file or DataFrame that it was fitted on, in order. Empty for an array."""
    targets: list[str]
    classes: list[str] | None
    record: dict[str, Any]
    """How it was fitted, in plain values."""
    calibration: Calibration | None = None
    """For the probabilities of classes."""
    patches: Patches | None = None
    familiarity: Familiarity | None = None
    intervals: Intervals | None = None
    """None for classes. An estimator makes these two when they are first needed."""
    jackknife: Jackknife | None = None
    """What a model of format 1 has in their place."""

    def scores(self, features: Array) -> Array:
        """The predicted targets, shape (rows, t)."""
        return self.expansion.predict(self.kernel, features) + self._local(features)

    def probabilities(self, features: Array) -> Array:
        """Shape (rows, classes)."""
        if self.calibration is None:
            raise InputError("A model of format 1 has no probabilities. Run its study again.")
        return self.calibration(self.scores(features))

    def class_places(self, features: Array) -> Array:
        """Each row's place among the classes."""
        return class_places(self.scores(features))

    def unfamiliar(self, features: Array) -> Array:
        """Whether each row lies beyond what training covered."""
        if self.familiarity is None:
            raise InputError(
                "A model of format 1 cannot tell unfamiliar rows. Run its study again."
            )
        return self.familiarity.marks(self.kernel, features)

    def ends(self, features: Array, coverage: float) -> Array:
        """The lower and upper ends of the intervals, shape (2, rows, t)."""
        if not 0.5 <= coverage < 1:
            raise InputError(f"The coverage must be from 0.5 to below 1, not {coverage}.")
        scores = self.scores(features)
        parts = slices(len(features), 1024)
        return np.concatenate([self._ends(features[p], scores[p], coverage) for p in parts], axis=1)

    def _ends(self, features: Array, scores: Array, coverage: float) -> Array:
        if self.jackknife:
            rows = self.kernel.against(features, self.expansion.centres)
            return self.jackknife.ends(rows, scores, coverage)
        if not (self.intervals and self.familiarity):
            raise InputError("A model of class labels has no intervals.")
        rows = self.kernel.against(features, self.familiarity.centres)
        doubts = self.familiarity.doubts(self.kernel, features, rows)
        return self.intervals.widened(
            self.intervals.ends(rows, doubts, scores, coverage),
            scores,
            self.familiarity.unfamiliar(features, doubts),
            self.familiarity.excesses(features),
        )

    def _local(self, features: Array) -> Array:
        return self.patches.predict(self.kernel, features) if self.patches else 0.0

    def reading(self, given: Reading) -> Reading:
        """How to read new rows: as the user says, or else as the training table was."""
        trained = self.record.get("reading", {})
        missing = trained.get("missing") if given.missing is None else given.missing
        return replace(given, missing=missing, skip=given.skip and trained.get("skip", True))

    @property
    def expected(self) -> Expected:
        """What helps to find the table in a new file."""
        trained = self.record.get("reading", {})
        names = [column.name for column in self.schema.used]
        categories = (column for column in self.schema.used if isinstance(column, Category))
        labels = frozenset(level.casefold() for column in categories for level in column.levels)
        return Expected(names, True, trained.get("separator"), trained.get("header") == 0, labels)

    def check_storable(self) -> None:
        """Refuse a model that holds code."""
        if not self.kernel.storable:
            raise InputError(
                "This model's kernel is a Python function. A model file holds numbers and never "
                "code, so that it is safe to open. Build the kernel from named families, or fit "
                "on its matrix with kernel='precomputed'."
            )

    def save(self, path: File) -> None:
        """Write one .npz file: arrays, and JSON for the rest."""
        self.check_storable()
        description = {
            "format_version": FORMAT_VERSION,
            "kernel": self.kernel.arguments(),
            "schema": self.schema.state(),
            "header": self.header,
            "targets": self.targets,
            "classes": self.classes,
            "record": self.record,
        }
        arrays = {
            prefix + name: array
            for part, (prefix, _) in _PARTS.items()
            if getattr(self, part)
            for name, array in vars(getattr(self, part)).items()
        }
        save_arrays(Path(path).expanduser(), **described(description), **arrays)

    @classmethod
    def load(cls, path: File) -> Self:
        """Read a model's file, of any format so far, or the one in a study's folder."""
        file = model_file(path)
        arrays = load_arrays(file)
        if "description" not in arrays:
            raise InputError(f"{file} is not a model. Name a saved model, or a study's folder.")
        plain = load_description(file)
        with reading(file):
            newer = plain["format_version"] > FORMAT_VERSION
        if newer:
            raise InputError(f"A newer eigenalign wrote {file}. Upgrade to read it.")
        with reading(file):
            plain = migrated(plain)
            return cls(
                Schema.from_state(plain["schema"]),
                Kernel(**plain["kernel"]),
                **_parts(arrays),
                **{name: plain[name] for name in ("header", "targets", "classes", "record")},
            )

    def labels(self) -> Array:
        """The classes as a program holds them: as they were given, or whole numbers from a file."""
        names = self.classes or []
        whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in names)
        guess = int if whole else bool if sorted(names) == ["False", "True"] else object
        kind = np.dtype(self.record.get("label_type", guess))
        return np.array(names) == "True" if kind.kind == "b" else np.array(names, kind)


def model_file(path: File) -> Path:
    """`path` itself, or the model in it if it is a study's folder."""
    path = Path(path).expanduser()
    file = path / "model.npz" if path.is_dir() else path
    if not file.is_file():
        lacking = f"{path} has no model.npz" if path.is_dir() else f"There is no {path}"
        raise InputError(f"{lacking}. Name a saved model, or the folder that a study wrote.")
    if not zipfile.is_zipfile(file):
        raise InputError(
            f"{file} is damaged, or not a model. Name a saved model, or a study's folder."
        )
    return file


def _parts(arrays: dict[str, Array]) -> dict[str, Any]:
    """Each part, or None for one that the file lacks altogether. The expansion must be there."""
    parts = {}
    for part, (prefix, kind) in _PARTS.items():
        given = (
            one for one in fields(kind) if one.default is MISSING or prefix + one.name in arrays
        )
        names = [prefix + field.name for field in given]
        present = kind is Expansion or any(name in arrays for name in names)
        parts[part] = kind(*(arrays[name] for name in names)) if present else None
    return parts
