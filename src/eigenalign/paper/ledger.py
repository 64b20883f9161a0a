"""Judge every claim against its threshold."""

import inspect

import numpy as np
import pandas as pd

from eigenalign.paper import claims_figures, claims_labels, claims_theory
from eigenalign.paper.claim import Claim

CLAIMS = {
    name: value
    for module in (claims_figures, claims_labels, claims_theory)
    for name, value in vars(module).items()
    if isinstance(value, Claim)
}
_COLUMNS = [
    *("key", "where", "claim", "statistic", "wanted", "threshold"),
    *("measured", "best", "cases", "passed", "verdict"),
]


def claims(thresholds: dict[str, float], **tables: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim that the tables can test. `measured` is its least favourable case."""
    rows = []
    for key, claim in CLAIMS.items():
        needed = inspect.signature(claim.measure).parameters
        if not set(needed) <= set(tables):
            continue
        values = np.fromiter(claim.measure(*(tables[name] for name in needed)), float)
        if not len(values):
            continue
        sign = 1 if claim.wanted == "at least" else -1
        worst, best = sign * np.min(sign * values), sign * np.max(sign * values)
        passed = int(np.sum(sign * values >= sign * thresholds[key]))
        verdict = (
            "holds" if passed == len(values) else "holds in part" if passed else "does not hold"
        )
        described = (key, claim.where, claim.text, claim.statistic, claim.wanted, thresholds[key])
        rows.append((*described, worst, best, len(values), passed, verdict))
    return pd.DataFrame(rows, columns=_COLUMNS)
