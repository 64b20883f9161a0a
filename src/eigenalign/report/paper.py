"""The page that reports the paper's rebuild.

Each experiment has a module in `eigenalign.report.experiments`. Its docstring is its title and
caption, SECTION says where it stands, `draw` makes its figure from one table, and `notes` yields
paragraphs and tables to follow it. Both are optional, and their parameters name tables.
"""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from pandas import DataFrame

from eigenalign.paper.catalogue import parameters
from eigenalign.paper.claim import Claim
from eigenalign.report import experiments
from eigenalign.report.outline import outline
from eigenalign.report.page import fill, number


def shown_tables(order: Sequence[str]) -> list[str]:
    """The tables that the page of these experiments needs."""
    noted = [module.notes for module in map(_module, order) if hasattr(module, "notes")]
    return ["claims", *(name for notes in noted for name in parameters(notes))]


def paper_page(
    order: Sequence[str],
    tables: dict[str, DataFrame],
    pictures: dict[str, bytes],
    opening: list[tuple[str, str]],
    untested: list[Claim],
    settings: dict[str, dict[str, Any]],
    lacking: list[str],
) -> str:
    """One page that needs no other file. `lacking` names the data sets that Figure 5 is without."""
    sections: dict[str, list[dict[str, Any]]] = {}
    for name, module in zip(order, map(_module, order), strict=True):
        notes = getattr(module, "notes", lambda: ())
        part = {
            "name": name,
            "outline": outline(name),
            "picture": pictures.get(name),
            "settings": _described(settings[name]),
            "notes": list(notes(*(tables[table] for table in parameters(notes)))),
        }
        sections.setdefault(module.SECTION, []).append(part)
    return fill(
        "paper.html",
        claims=tables["claims"].to_dict("records"),
        opening=opening,
        untested=untested,
        sections=sections,
        lacking=lacking,
    )


def _module(name: str) -> ModuleType:
    return import_module(f"{experiments.__name__}.{name}")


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
