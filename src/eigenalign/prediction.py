"""Apply a stored study to the rows of another file."""

from pathlib import Path
from typing import Any

import numpy as np

from eigenalign.core.arrays import Array
from eigenalign.core.targets import class_places
from eigenalign.data.models import StoredModel
from eigenalign.data.store import writing
from eigenalign.data.tables.cells import Cells
from eigenalign.data.tables.files import read_table
from eigenalign.data.tables.reading import Reading
from eigenalign.data.tables.spelling import is_value
from eigenalign.data.tables.survey import survey
from eigenalign.data.tables.table import Table
from eigenalign.errors import InputError
from eigenalign.notices import Notice


def predict(
    study: Path, file: Path, out: Path, reading: Reading, coverage: float
) -> tuple[int, list[Notice]]:
    """Write the file's columns and the predictions as CSV. Returns the rows and any notices."""
    if not (study / "model.npz").is_file():
        raise InputError(f"{study} has no model.npz. Name the folder that a study wrote.")
    survey(file)
    if out.exists() and (out.samefile(file) or out.samefile(study / "model.npz")):
        raise InputError(f"--out would overwrite {out}. Name another file.")
    stored = StoredModel.load(study / "model.npz")
    table = read_table(file, reading, [column.name for column in stored.schema.used])
    cells = Cells(table.frame, table.reading)
    features, notices = stored.schema.encode(cells, _inputs(table, stored))
    added = _predictions(stored, features, coverage)
    if not all(np.isfinite(values).all() for values in added.values() if values.dtype == float):
        message = f"The study has too few rows for {coverage:.0%} intervals, so they are infinite."
        notices.append(Notice(code="few_rows", message=message))

    shown = table.frame.drop(columns=[name for block in table.blocks.values() for name in block])
    shown = shown.rename(columns={name: f"{name} (input)" for name in added}).assign(**added)
    for name in shown.select_dtypes(exclude="number"):
        shown[name] = shown[name].astype(object).map(_as_text)
    with writing(out) as stream:
        shown.rename(columns=_as_text).to_csv(stream, index=False)
    return len(shown), table.notices + notices


def _inputs(table: Table, stored: StoredModel) -> list[str]:
    """The table's column for each input: by name, or by position if it has no names."""
    wanted = [column.name for column in stored.schema.used]
    if not table.named:
        untargeted = [name for name in stored.names if name not in stored.targets]
        for order in (stored.names, untargeted, wanted):
            if len(order) == len(table.names):
                places = dict(zip(order, table.names, strict=True))
                return [places[name] for name in wanted]
        raise InputError(
            f"No line names the {len(table.names)} columns. Add a header, or give the study's "
            f"{len(stored.names)} columns in their order, with or without the target."
        )
    if stored.model.kernel.family == "precomputed":
        blocks = [names for names in table.blocks.values() if len(names) == len(wanted)]
        wanted = blocks[0] if len(blocks) == 1 else wanted
    found = table.matches(wanted)
    if absent := [name for name, match in zip(wanted, found, strict=True) if match is None]:
        listed = ", ".join(map(repr, absent[:5]))
        raise InputError(
            f"The study needs columns that are absent: {listed}. {table.hint(absent[0])}"
        )
    return [name for name in found if name]


def _predictions(stored: StoredModel, features: Array, coverage: float) -> dict[str, Array]:
    scores = stored.model.predict(features)
    if stored.classes:
        return {"prediction": np.array(stored.classes)[class_places(scores)]}
    lower, upper = stored.model.intervals(features, coverage)
    suffixes = [f"_{name}" for name in stored.targets] if len(stored.targets) > 1 else [""]
    return {
        part + suffix: values[:, place]
        for place, suffix in enumerate(suffixes)
        for part, values in (("prediction", scores), ("lower", lower), ("upper", upper))
    }


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
    return f"'{cell}" if risky and not is_value(cell) else cell
