"""A statement as something that can be measured."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["paper", "control", "extension"]
Wanted = Literal["at least", "at most"]


class Case(NamedTuple):
    """A statistic for one ridge, kernel or data set."""

    label: str
    value: float
    counted: bool = True
    """False for a case that the statement is not about. It is shown beside the verdict."""


Cases = Iterator[Case]


@dataclass(frozen=True)
class Claim:
    """The name of `measure` is the claim's key in the config, and its parameters name tables.

    A parameter with a default names a table that the claim can do without.
    """

    measure: Callable[..., Iterable[Case]]
    kind: Kind
    where: str
    text: str
    statistic: str
    wanted: Wanted
    note: str


@dataclass(frozen=True)
class Finding:
    """A line for the report's opening. `word` takes the counted cases, and then tables."""

    word: Callable[..., str]
    claim: Claim


def claim(
    kind: Kind, where: str, text: str, *, statistic: str, wanted: Wanted, note: str = ""
) -> Callable[[Callable[..., Iterable[Case]]], Claim]:
    """Turn a measuring function into a `Claim`.

    One of the paper's is restated with its qualifiers, and `where` has its section and paragraph.
    """
    return lambda measure: Claim(measure, kind, where, text, statistic, wanted, note)


def finding(of: Claim) -> Callable[[Callable[..., str]], Finding]:
    """Word a claim's result. The line gives figures, and the verdict decides where it stands."""
    return lambda word: Finding(word, of)


def span(cases: Iterable[Case], form: str = ".2f") -> str:
    """The lowest and the highest value, or one where they read the same."""
    values = [case.value for case in cases]
    return " to ".join(dict.fromkeys(format(end, form) for end in (min(values), max(values))))
