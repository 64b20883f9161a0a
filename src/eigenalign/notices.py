"""What a user should know about a result that is not an error."""

from typing import TypedDict


class Notice(TypedDict):
    """The code is for programs; docs/studies.md lists them."""

    code: str
    message: str


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
