"""How people write numbers, dates and nothing. The patterns suit both Python's re and RE2."""

import re
from unicodedata import normalize

EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "?", "<na>", "nat", "\\n")
# These stand for nothing among numbers, but can be the name of a class or a category.
NO_NUMBER = (*EMPTY, "none", "missing", "-", "--", ".", "n.a.", "\N{EN DASH}", "\N{EM DASH}")

_EXPONENT = r"(?:[eE][-+]?\d+)?"
WITH_POINT = rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d\d\d?)*,\d{{3}})(?:\.\d*)?|\.\d+){_EXPONENT}"
WITH_COMMA = rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d+)?|,\d+){_EXPONENT}"

# Applied in order, these leave a sign, digits and marks.
_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
DECORATIONS = (
    ("[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (f"[{_GAPS}]*[$€£¥₹%][{_GAPS}]*|^'", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    *[(rf"(\d)[{_GAPS}](\d{{3}})\b", r"\1\2")] * 2,
)

YEAR_LAST = r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?:\d{4}|\d\d)(?:[ T,].*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    rf"(?i:\d{{4}}[-/.]\d\d?[-/.]\d\d?(?:[ T].*)?|\d{{4}}-\d\d|{YEAR_LAST}"
    rf"|(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[- ]?)?{_MONTH}[-., ]*\d.*)"
)

_VALUE = re.compile(f"{WITH_POINT}|{WITH_COMMA}|{DATE}")


def is_value(cell: str) -> bool:
    """Whether a cell reads as a number or a date in some convention."""
    if _VALUE.fullmatch(cell):
        return True
    for pattern, replacement in DECORATIONS:
        cell = re.sub(pattern, replacement, cell)
    return bool(_VALUE.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a value nor a way to write nothing."""
    return cell.lower() not in NO_NUMBER and not is_value(cell)


def folded(name: str) -> str:
    """A name without the differences of case and spacing that people do not mean."""
    return " ".join(normalize("NFKC", name).replace("_", " ").split()).casefold()
