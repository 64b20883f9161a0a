"""Apply a stored model to the rows of another file."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.targets import class_places
from eigenalign.data.model import FittedModel, model_file
from eigenalign.data.store import writing
from eigenalign.data.tables.files import read_table
from eigenalign.data.tables.matching import inputs
from eigenalign.data.tables.survey import survey
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.spelling import is_value
from eigenalign.errors import InputError
from eigenalign.notices import Notice, counted
from eigenalign.options import Reading


def predict(
    source: Path, file: Path, out: Path, reading: Reading, coverage: float
) -> tuple[int, list[Notice]]:
    """Write the file's columns and the predictions as CSV. Returns the rows and any notices."""
    stored = model_file(source)
    survey(file)
    if out.exists() and (out.samefile(file) or out.samefile(stored)):
        raise InputError(f"--out would overwrite {out}. Name another file.")
    model = FittedModel.load(stored)
    table = read_table(file, reading, [column.name for column in model.schema.used])
    features, _, notices = model.schema.encode(
        Cells(table.frame, table.reading), inputs(table, model)
    )
    added = _predictions(model, features, coverage)
    if not all(np.isfinite(values).all() for values in added.values() if values.dtype == float):
        message = f"The study has too few rows for {coverage:.0%} intervals, so they are infinite."
        notices.append(Notice(code="few_rows", message=message))

    if model.familiarity:
        added["unfamiliar"] = model.unfamiliar(features)
        notices += _unfamiliar(added["unfamiliar"], model)

    shown = table.frame.drop(columns=[name for block in table.blocks.values() for name in block])
    shown = shown.rename(columns={name: f"{name} (input)" for name in added})
    shown = pd.concat([shown, pd.DataFrame(added, shown.index)], axis=1)
    for name in shown.select_dtypes(exclude="number"):
        shown[name] = shown[name].astype(object).map(_as_text)
    with writing(out) as stream:
        shown.rename(columns=_as_text).to_csv(stream, index=False)
    return len(shown), table.notices + notices


def _predictions(model: FittedModel, features: Array, coverage: float) -> dict[str, Array]:
    if model.classes:
        scores = model.scores(features)
        added = {"prediction": np.array(model.classes)[class_places(scores)]}
        if model.calibration:
            names = (f"probability_{name}" for name in model.classes)
            added.update(zip(names, model.calibration(scores).T, strict=True))
        return added
    scores, (lower, upper) = model.scores(features), model.ends(features, coverage)
    suffixes = [f"_{name}" for name in model.targets] if len(model.targets) > 1 else [""]
    return {
        part + suffix: values[:, place]
        for place, suffix in enumerate(suffixes)
        for part, values in (("prediction", scores), ("lower", lower), ("upper", upper))
    }


def _unfamiliar(marks: Array, model: FittedModel) -> list[Notice]:
    if not marks.any():
        return []
    doubt = "may not hold there" if model.classes else "are widened there, and still may not hold"
    message = (
        f"Marked {marks.sum():,} of {counted(len(marks), 'row')} as unfamiliar: beyond what "
        f"training covered. About 2% of rows from the same source are. The "
        f"{'probabilities' if model.classes else 'intervals'} {doubt}."
    )
    return [Notice(code="unfamiliar", message=message)]


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
    return f"'{cell}" if risky and not is_value(cell) else cell
