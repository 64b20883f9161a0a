"""A claim of the paper as something that can be measured."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

Measure = Callable[..., Iterable[float]]


@dataclass(frozen=True)
class Claim:
    """The name of `measure` is the claim's key in the config, and its parameters name tables.

    It yields the statistic once for each case in which the claim can be tested.
    """

    measure: Measure
    where: str
    text: str
    statistic: str
    wanted: Literal["at least", "at most"]


def claim(
    where: str, text: str, statistic: str, wanted: Literal["at least", "at most"]
) -> Callable[[Measure], Claim]:
    """Turn a measuring function into a `Claim`."""
    return lambda measure: Claim(measure, where, text, statistic, wanted)


def curves(table: pd.DataFrame, *by: str) -> list[pd.DataFrame]:
    """For each case, the means over repeats by rank, without the ranks that are rounding noise."""
    groups = table[~table.rounding_noise].groupby(list(by), sort=False)
    means = (group.groupby("rank", as_index=False).mean(numeric_only=True) for _, group in groups)
    return [curve for curve in means if len(curve) > 2]
