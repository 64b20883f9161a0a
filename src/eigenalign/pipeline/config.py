"""Check a whole config at once, and say what is wrong with it by key."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PrivateAttr, ValidationError, create_model
from pydantic_core import ErrorDetails

from eigenalign.errors import InputError
from eigenalign.paper.catalogue import RETIRED_CLAIMS, Experiment, experiments
from eigenalign.settings.base import DataSource, KernelSettings, Name, Number, Section, nearest
from eigenalign.settings.study import StudyEntry


def _distinct_names(studies: list[StudyEntry]) -> list[StudyEntry]:
    if len({study.name for study in studies}) < len(studies):
        raise ValueError("two studies have the same name; rename one")
    return studies


def _known_experiments(names: list[str]) -> list[str]:
    for name in names:
        if name not in experiments():
            raise ValueError(f"there is no experiment {name}; {nearest(name, experiments())}")
    return list(dict.fromkeys(names))


_SECTIONS: dict[str, Any] = {
    one.section: (one.settings, ...) for one in experiments().values() if one.section
}


class Paper(create_model("_Experiments", __base__=Section, **_SECTIONS)):  # type: ignore[misc]
    """Besides these keys, it has one for each experiment's settings."""

    experiments: Annotated[list[str], AfterValidator(_known_experiments)]
    claims: dict[str, Number]


class Config(Section):
    format_version: Literal[1]
    seed: Annotated[int, Field(ge=0)]
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?|torch)$")]
    cache: Annotated[str, Field(pattern=r"^[^{}]+$")]
    datasets: dict[Name, DataSource]
    kernels: dict[Name, KernelSettings]
    paper: Paper
    studies: Annotated[list[StudyEntry], AfterValidator(_distinct_names)]
    _changed: set[str] = PrivateAttr(default_factory=set)

    def differs(self, key: str) -> bool:
        """Whether a key such as "paper.figure1" or "kernels.K1" was changed from its default."""
        return key in self._changed

    def settings_of(self, experiment: Experiment) -> Section | None:
        return getattr(self.paper, experiment.section) if experiment.section else None


def load_config(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> Config:
    """The typed form of `values`, which are `defaults` with the user's settings merged in."""
    context = {
        "datasets": {name: _dataset(raw) for name, raw in _section(values, "datasets").items()},
        "kernels": _section(values, "kernels"),
    }
    mistakes = list(_mistaken_claims(values))
    try:
        config = Config.model_validate(values, context=context)
    except ValidationError as error:
        mistakes = [_explained(details, defaults) for details in error.errors()] + mistakes
    if mistakes:
        raise InputError("\n  ".join(["These settings need correcting:", *mistakes]))
    config._changed = {
        f"{part}.{key}"
        for part in ("paper", "datasets", "kernels")
        for key, default in defaults[part].items()
        if values[part].get(key) != default
    }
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


def _mistaken_claims(values: Mapping[str, Any]) -> Iterator[str]:
    known = [key for experiment in experiments().values() for key in experiment.claims]
    given = _section(_section(values, "paper"), "claims")
    for key in given:
        if key not in known and key not in RETIRED_CLAIMS:
            yield f"paper.claims.{key}: unknown key; {nearest(key, known)}"
    yield from (
        f"paper.claims.{key}: its threshold is missing" for key in known if key not in given
    )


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
