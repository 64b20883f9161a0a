"""What the reports share: escaping, the page's frame, and embedded pictures."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def fill(template: str, **values: Any) -> str:
    """The page from a template of this folder. Every value is escaped."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    environment.filters["png"] = lambda png: (
        "data:image/png;base64," + base64.b64encode(png).decode()
    )
    return environment.get_template(template).render(**values)


def number(value: Any, digits: int = 4) -> str:
    """A table's cell: floats to a few significant digits, and the rest as it is."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if value != value:
        return "none"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e7 else f"{value:z.{digits}g}"
