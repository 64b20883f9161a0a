"""Check a whole config at once, and say what is wrong with it by key."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError
from pydantic_core import ErrorDetails

from eigenalign.errors import InputError
from eigenalign.settings.base import DataSource, KernelSettings, Name, Section, nearest
from eigenalign.settings.paper import Paper
from eigenalign.settings.study import StudyEntry


def _distinct_names(studies: list[StudyEntry]) -> list[StudyEntry]:
    if len({study.name for study in studies}) < len(studies):
        raise ValueError("two studies have the same name; rename one")
    return studies


class Config(Section):
    format_version: Literal[1]
    seed: Annotated[int, Field(ge=0)]
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?|torch)$")]
    cache: Annotated[str, Field(pattern=r"^[^{}]+$")]
    datasets: dict[Name, DataSource]
    kernels: dict[Name, KernelSettings]
    paper: Paper
    studies: Annotated[list[StudyEntry], AfterValidator(_distinct_names)]


def load_config(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> Config:
    """The typed form of `values`, which are `defaults` with the user's settings merged in."""
    context = {
        "datasets": {name: _dataset(raw) for name, raw in _section(values, "datasets").items()},
        "kernels": _section(values, "kernels"),
    }
    mistakes = list(_unknown_claims(values, defaults))
    try:
        config = Config.model_validate(values, context=context)
    except ValidationError as error:
        mistakes = [_explained(details, defaults) for details in error.errors()] + mistakes
    if mistakes:
        raise InputError("\n  ".join(["These settings need correcting:", *mistakes]))
    return config


def _section(values: Any, key: Any) -> dict[str, Any]:
    found = values.get(key) if isinstance(values, Mapping) else None
    return dict(found) if isinstance(found, Mapping) else {}


def _dataset(raw: Any) -> DataSource | None:
    """None for a faulty data set: it is reported once, and not again where it is used."""
    try:
        return DataSource.model_validate(raw)
    except ValidationError:
        return None


def _unknown_claims(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> Iterator[str]:
    known = defaults["paper"]["claims"]
    for name in _section(_section(values, "paper"), "claims"):
        if name not in known:
            yield f"paper.claims.{name}: unknown key; {nearest(name, known)}"


def _explained(details: ErrorDetails, defaults: Mapping[str, Any]) -> str:
    *parents, last = place = details["loc"]
    message = details["msg"].removeprefix("Value error, ")
    if details["type"] == "extra_forbidden":
        siblings: Any = defaults
        for key in parents:
            siblings = _section(siblings, key)
        entries: dict[Any, type[Section]] = {
            "datasets": DataSource,
            "kernels": KernelSettings,
            "studies": StudyEntry,
        }
        known = entries[place[0]].model_fields if place[0] in entries else siblings
        message = f"unknown key; {nearest(last, known)}" if known else "unknown key; remove it"
    elif details["type"] not in ("value_error", "missing"):
        message = f"{message[0].lower()}{message[1:]} (found {str(details['input'])[:40]})"
    return f"{'.'.join(map(str, place))}: {message}"
