"""What a section may put on a page. All text stays text, whoever wrote it."""

from typing import Any, Protocol

from pandas import DataFrame

BLUE, RED, GREEN, GREY = "C0", "C1", "C2", "0.4"  # the first three are the page's own colours


class Page(Protocol):
    def heading(self, text: str) -> None: ...

    def paragraph(self, text: str) -> None: ...

    def grid(self, table: DataFrame, folded_under: str | None = None) -> None: ...

    def figure(self, title: str, caption: str, *, height: float = 2.5, panels: int = 1) -> Any:
        """Matplotlib's axes to draw on, one for each panel. Labelled lines get a legend."""


def as_text(name: str, length: int = 24) -> str:
    """A user's name for something, cut short and kept from being read as a formula in a plot."""
    shown = "".join(letter if letter.isprintable() else " " for letter in name)
    return (shown if len(shown) <= length else shown[: length - 1] + "…").replace("$", r"\$")
