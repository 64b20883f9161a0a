"""Judge each claim against its threshold, and sum the verdicts up."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from eigenalign.paper import catalogue
from eigenalign.paper.claim import Case, Claim

HOLDS, IN_PART, FAILS = "holds", "holds in part", "does not hold"
_COLUMNS = [
    *("key", "where", "claim", "statistic", "wanted", "threshold"),
    *("measured", "best", "cases", "passed", "verdict"),
    *("kind", "note", "met", "missed", "aside", "finding"),
]


def claims(
    experiments: list[str], thresholds: dict[str, float], **tables: pd.DataFrame
) -> pd.DataFrame:
    """A row for each claim that the tables can test. `measured` is its least favourable case."""
    rows = []
    for experiment in (catalogue.experiments()[name] for name in experiments):
        for key, claim in experiment.claims.items():
            found = _called(claim.measure, tables) or ()
            cases = [case for case in found if not np.isnan(case.value)]
            if counted := [case for case in cases if case.counted]:
                words = (one.word for one in experiment.findings if one.claim is claim)
                lines = (_called(word, tables | {"cases": counted}) for word in words)
                own = {"key": key, "finding": " ".join(filter(None, lines))}
                rows.append(judged(claim, cases, thresholds[key]) | own)
    return pd.DataFrame(rows, columns=_COLUMNS)


def judged(claim: Claim, cases: list[Case], threshold: float) -> dict[str, Any]:
    """The claim's row: it holds if all counted cases meet the threshold, and in part if some do."""
    sign = 1 if claim.wanted == "at least" else -1
    counted = [case for case in cases if case.counted]
    met = [case for case in counted if sign * case.value >= sign * threshold]
    missed = [case for case in counted if case not in met]
    values = sorted((float(case.value) for case in counted), key=lambda value: sign * value)
    return {
        "kind": claim.kind,
        "where": claim.where,
        "claim": claim.text,
        "statistic": claim.statistic,
        "wanted": claim.wanted,
        "note": claim.note,
        "threshold": threshold,
        "measured": values[0],
        "best": values[-1],
        "cases": len(counted),
        "passed": len(met),
        "verdict": FAILS if not met else IN_PART if missed else HOLDS,
        "met": _listed(met),
        "missed": _listed(missed),
        "aside": _listed(case for case in cases if not case.counted),
    }


def opening(ledger: pd.DataFrame, changed: list[str]) -> list[tuple[str, str]]:
    """The lines that open the report, each under its heading. Only the paper's claims count.

    `changed` are the keys of the config that differ from the defaults.
    """
    theirs, ours = ledger[ledger.kind == "paper"], ledger[ledger.kind != "paper"]
    holding, in_part, failing = (theirs[theirs.verdict == one] for one in (HOLDS, IN_PART, FAILS))
    count = (
        f"Of the paper's {len(theirs)} claims that were tested: {_so_many(holding, 'hold')}, "
        f"{_so_many(in_part, 'hold')} in part and {_so_many(failing, 'fail')}. Our own controls "
        "and extensions are not counted."
    )
    if changed:
        count += (
            f" This run has settings of its own ({', '.join(changed)}), so its verdicts are about "
            "those, and may not be fair to the paper."
        )
    others = "; ".join(
        f"{row['claim'][:-1]} ({row['where']})"
        for row in failing[failing.finding == ""].to_dict("records")
    )
    lines: dict[str, Iterable[str]] = {
        "Verdict": [count],
        "Reproduces": holding.finding,
        "Reproduces in part": in_part.finding,
        "Does not reproduce": [*failing.finding, others and f"These claims fail: {others}."],
        "New here": ours.finding,
    }
    return [(heading, line) for heading, found in lines.items() for line in found if line]


def untested(experiments: list[str], ledger: pd.DataFrame) -> list[Claim]:
    """The claims of these experiments that have no row, for want of a table or of a case."""
    every = (catalogue.experiments()[name].claims for name in experiments)
    return [claim for found in every for key, claim in found.items() if key not in set(ledger.key)]


def _called(function: Callable[..., Any], given: dict[str, Any]) -> Any:
    """Its result, or None if it needs the table of an experiment that was not run."""
    if not set(catalogue.parameters(function, required=True)) <= set(given):
        return None
    return function(**{key: given[key] for key in catalogue.parameters(function) if key in given})


def _so_many(rows: pd.DataFrame, verb: str) -> str:
    return f"1 {verb}s" if len(rows) == 1 else f"{len(rows)} {verb}"


def _listed(cases: Iterable[Case]) -> str:
    return "; ".join(f"{case.label}: {case.value:z.3g}" for case in cases)
