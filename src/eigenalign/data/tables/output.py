"""Write a table for a user, in the format that its name asks for."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from eigenalign.data.store import writing
from eigenalign.data.tables.formats import PARQUET
from eigenalign.data.tables.survey import STUDY_FILES, WORK_FOLDER
from eigenalign.encoders.spelling import is_value
from eigenalign.errors import InputError

_SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
_COMPRESSIONS: dict[str, Any] = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz"}
_OTHERS = (*PARQUET, ".xlsx", ".jsonl")
_PLAIN_NUMBER = r"(-?(0|[1-9]\d*)(\.\d+)?)?"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_DIGITS = 1_048_575, 16_384, 15


def check_output(out: Path, *inputs: Path) -> None:
    """Refuse, before any work is done, a place where writing would fail or destroy something."""
    place = out.resolve()
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file, such as {out / 'predicted.csv'}.")
    if out.exists() and any(out.samefile(one) for one in inputs):
        raise InputError(f"--out would overwrite {out}, which is being read. Name another file.")
    for folder in place.parents:
        own = place.relative_to(folder).parts[0] in (*STUDY_FILES, WORK_FOLDER)
        if own and (folder / "model.npz").is_file() and (folder / "summary.json").is_file():
            raise InputError(f"{out} belongs to the study in {folder}. Name another file.")
    _format(out)


def write_table(out: Path, frame: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula stays text."""
    suffix, compression = _format(out)
    frame = frame if suffix in _SEPARATORS else _typed(frame)
    with _opened(out) as stream:
        if suffix in PARQUET:
            frame.to_parquet(stream, index=False)
        elif suffix == ".jsonl":
            how: Any = {"orient": "records", "lines": True, "date_format": "iso"}
            frame.to_json(stream, compression=compression, double_precision=15, **how)
        elif suffix == ".xlsx":
            _sheet(frame, stream)
        else:
            texts = frame.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
            safe = frame.assign(
                **{str(name): frame[name].astype(object).map(_as_text) for name in texts}
            )
            safe = safe.rename(columns=_as_text)
            safe.to_csv(stream, sep=_SEPARATORS[suffix], index=False, compression=compression)


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Text becomes numbers where no digit is lost by it, nor the difference of 1.1 from 1.10."""
    typed = frame.copy()
    for name in [name for name in frame.columns if frame[name].dtype == "str"]:
        if (
            frame[name].str.fullmatch(_PLAIN_NUMBER).all()
            and (frame[name].str.len() <= _SHEET_DIGITS).all()
        ):
            texts = frame[name].mask(frame[name] == "")
            numbers = pd.to_numeric(texts)
            typed[name] = numbers if numbers.nunique() == texts.nunique() else frame[name]
    return typed


def _format(out: Path) -> tuple[str, Any]:
    compression = _COMPRESSIONS.get(out.suffix.lower())
    suffix = (out.with_suffix("") if compression else out).suffix.lower()
    if not (suffix in (*_SEPARATORS, ".jsonl") or (suffix in _OTHERS and not compression)):
        raise InputError(
            f"Cannot write {out.name}. End its name in .csv, .tsv, .parquet, .xlsx or .jsonl."
        )
    return suffix, compression


@contextmanager
def _opened(out: Path) -> Iterator[IO[bytes]]:
    """A link is followed, a file keeps its mode, and a pipe or a device is written to as it is."""
    if out.exists() and not out.is_file():
        with out.open("wb") as stream:
            yield stream
        return
    with writing(out.resolve()) as stream:
        if out.exists():
            os.fchmod(stream.fileno(), stat.S_IMODE(out.stat().st_mode))
        yield stream


def _sheet(frame: pd.DataFrame, stream: IO[bytes]) -> None:
    if len(frame) > _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise InputError("The table is larger than a sheet can be. Write .csv or .parquet.")
    cells = frame.copy()
    for name in frame.select_dtypes(["integer", "datetimetz"]):
        if frame[name].dtype.kind == "M" or (frame[name].abs() >= 10**_SHEET_DIGITS).any():
            cells[name] = frame[name].astype("str")  # a sheet has no zones, and would round an id
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    cells.to_excel(stream, index=False, engine="xlsxwriter", engine_kwargs={"options": options})


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
    return f"'{cell}" if risky and not is_value(cell) else cell
