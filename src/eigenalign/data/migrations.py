"""Bring the description in an older model file up to date. Its arrays have never changed."""

from typing import Any

_FIELDS_BY_KIND = {
    "number": ("fill", "empty"),
    "date": ("fill", "empty", "cycles"),
    "category": ("levels", "shares"),
    "kernel": (),
}


def migrated(description: dict[str, Any]) -> dict[str, Any]:
    """The description as the present format has it."""
    if description["format_version"] == 1:
        columns = [_column_from_1(column) for column in description["schema"]]
        return description | {"schema": columns, "header": description["names"], "record": {}}
    return description


def _column_from_1(column: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gave each column the fields of all kinds, and an unused one its reason as a kind."""
    if column["kind"] not in _FIELDS_BY_KIND:
        return {"name": column["name"], "kind": "unused", "reason": column["kind"]}
    return {key: column[key] for key in ("name", "kind", *_FIELDS_BY_KIND[column["kind"]])}
