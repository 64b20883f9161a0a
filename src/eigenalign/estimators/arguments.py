"""The estimators' arguments, which are those of `eigenalign.options` under scikit-learn's names."""

import textwrap
from collections.abc import Mapping
from dataclasses import field, make_dataclass
from os import PathLike
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from eigenalign.kernels.kernel import Kernel
from eigenalign.options import NewRows, Reading, Roles, Search

_POSITIONAL = ("kernel", "gamma", "alphas", "fit_intercept")
_DECLARED = {
    option.argument: (name, option, default)
    for group in (Search, Roles, NewRows, Reading)
    for name, option, default in group.declared()
    if option.argument
}

Arguments: Any = make_dataclass(
    "Arguments",
    [
        (argument, "Any", field(default=default, kw_only=argument not in _POSITIONAL))
        for argument, (_, _, default) in _DECLARED.items()
    ],
    repr=False,
    eq=False,
)
"""The base class whose `__init__` takes and stores them."""


def described() -> str:
    """A list of the arguments, as Markdown for a docstring."""
    entries = []
    for argument, (_, option, default) in _DECLARED.items():
        choices = " or ".join(map(repr, option.choices))
        text = (option.argument_help or option.help) + (f" ({choices})" if choices else "")
        entry = f"- `{argument}={default!r}`: {text}"
        entries.append(textwrap.fill(entry, 96, subsequent_indent="  ", break_on_hyphens=False))
    return textwrap.indent("\n".join(entries), "    ")


def as_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments under their options' names. As in scikit-learn, None is a fresh seed."""
    options = {name: arguments[argument] for argument, (name, _, _) in _DECLARED.items()}
    if options["seed"] is None or isinstance(options["seed"], np.random.RandomState):
        options["seed"] = check_random_state(options["seed"]).randint(2**31)
    return options


def as_plain(arguments: Mapping[str, Any], columns: int) -> dict[str, Any]:
    """The arguments as JSON's values. Kernels that are code, and a random state, are left out.

    A slice becomes the positions that it takes among so many `columns`.
    """

    def plain(value: Any) -> Any:
        if isinstance(value, Kernel) and value.storable:
            return value.arguments()
        if callable(value) or isinstance(value, np.random.RandomState):
            return None
        if isinstance(value, Mapping):
            return {str(key): plain(item) for key, item in value.items()}
        if isinstance(value, slice):
            return plain(range(*value.indices(columns)))
        if isinstance(value, PathLike):
            return str(value)
        if np.iterable(value) and not isinstance(value, str):
            return [item for item in map(plain, value) if item is not None]
        return value.item() if isinstance(value, np.generic) else value

    return {argument: plain(arguments[argument]) for argument in _DECLARED}


def from_plain(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What `as_plain` was given."""

    def rebuilt(value: Any) -> Any:
        if isinstance(value, list):
            return [rebuilt(item) for item in value] if value else ()
        return Kernel(**value) if isinstance(value, dict) else value

    return {
        argument: value if isinstance(value, dict) and argument != "kernel" else rebuilt(value)
        for argument, value in arguments.items()
    }
