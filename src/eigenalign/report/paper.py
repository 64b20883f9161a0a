"""The page that reports the paper's rebuild."""

from typing import Any

from pandas import DataFrame

from eigenalign.report.captions import CAPTIONS
from eigenalign.report.page import fill, number

SHOWN_TABLES = ("claims", "table2", "counterexamples", "bounds", "references", "rival_scores")
_SECTIONS = {
    "Figures": [f"figure{number}" for number in range(1, 8)],
    "Controls": ["gaps", "bandwidth", "ridge_on_labels"],
    "Bounds": ["bounds", "lemmas", "rivals", "attribution"],
    "Open questions": ["noise", "missing", "shrinkage"],
}


def paper_page(
    tables: dict[str, DataFrame],
    pictures: dict[str, bytes],
    settings: dict[str, dict[str, Any]],
    lacking: list[str],
) -> str:
    """One page that needs no other file. `lacking` names the data sets that Figure 5 is without."""
    if "references" in tables:
        columns = ["sample_error", "reference_error", "norm_low", "norm_high"]
        medians = tables["references"].groupby(["dataset", "search"], sort=False)[columns].median()
        tables = tables | {"references": medians.reset_index()}
    return fill(
        "paper.html",
        tables=tables,
        pictures=pictures,
        captions=CAPTIONS,
        sections=_SECTIONS,
        settings={name: _described(values) for name, values in settings.items()},
        lacking=lacking,
    )


def _described(value: Any) -> str:
    """Settings on one line, with long lists cut short."""
    if isinstance(value, dict):
        return "; ".join(
            f"{key} ({_described(item)})" if isinstance(item, dict) else f"{key} {_described(item)}"
            for key, item in value.items()
        )
    if not isinstance(value, list):
        return number(value)
    items = [f"({_described(v)})" if isinstance(v, dict) else _described(v) for v in value]
    return ", ".join(items if len(items) < 13 else [*items[:2], f"... {items[-1]} ({len(items)})"])
