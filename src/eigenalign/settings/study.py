"""An entry under "studies" in the config. It has a key for each of `eigenalign.options`."""

from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, create_model

from eigenalign.options import GROUPS, SHARED, Option, listed
from eigenalign.settings.base import Many, Name, Number, Section, Some, WholeNumber

# The types that are put together below exist only when the program runs.
_LITERAL: Any = Literal
_MANY: Any = Many
_SOME: Any = Some


class _NamedFile(Section):
    model_config = Section.model_config | ConfigDict(
        coerce_numbers_to_str=True, validate_default=True
    )

    name: Name
    file: Annotated[Path, AfterValidator(Path.expanduser)]


def _as_pairs(value: Any) -> Any:
    """A mapping as its flags would give it."""
    if not isinstance(value, dict):
        return value
    return [f"{key}={one}" for key, values in value.items() for one in listed(values)]


def _key(option: Option, default: Any) -> tuple[Any, Any]:
    """The type and the default of an option's key."""
    kind: Any = {int: WholeNumber, float: Number}.get(option.kind, option.kind)
    kind = Annotated[kind, Field(gt=option.above, ge=option.least, le=option.most)]
    if option.choices:
        kind = _LITERAL[option.choices]
    if option.several:
        kind = _MANY[kind] if default == () else _SOME[kind]
    if option.paired:
        kind = Annotated[kind, BeforeValidator(_as_pairs)]
    return kind | None if default is None else kind, ... if default is MISSING else default


_KEYS: dict[str, Any] = {
    name: _key(option, default)
    for group in GROUPS
    for name, option, default in group.declared()
    if name not in SHARED
}


class StudyEntry(create_model("_Options", __base__=_NamedFile, **_KEYS)):  # type: ignore[misc]
    """A table, and the options for its study."""
