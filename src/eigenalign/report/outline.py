"""What the pipeline must know of a drawing. It is read from the source, which spares matplotlib."""

import ast
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Outline(NamedTuple):
    title: str
    caption: str
    """The first line of the module's docstring, and the rest."""
    drawn_from: str | None
    """The table that the parameter of `draw` names, or None if there is no figure."""


@cache
def outline(experiment: str) -> Outline:
    module = ast.parse((Path(__file__).parent / "experiments" / f"{experiment}.py").read_bytes())
    title, _, caption = (ast.get_docstring(module) or "").partition("\n")
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    table = functions["draw"].args.args[0].arg if "draw" in functions else None
    return Outline(title, " ".join(caption.split()), table)
