"""Theorem 1, read four ways.

Eq. 5 may be taken as printed or with min for max, and the y of eq. 10 may be the training labels,
as Table 1 defines it, or the optimal sample's. The literal reading takes the first of each.
"""

from collections.abc import Iterator

from pandas import DataFrame

SECTION = "Bounds"


_HEADINGS = {
    "example": "Case",
    "reading": "Reading",
    "error": "Squared error",
    "stated": "Allowed",
    "broken": "Broken",
    "expected_error": "Expected error",
    "expected_stated": "Allowed in expectation",
    "broken_in_expectation": "Broken there",
    "valid": "Repaired bound",
}


def notes(counterexamples: DataFrame) -> Iterator[str | DataFrame]:
    yield (
        "In the first case the kernel is linear, z = 1, f is the first coordinate, and the points "
        "(1, 0) and (0, 1) are equally likely. A sample of (0, 1) alone has the label 0, so eq. 10 "
        "is 0 whatever Θ and Cⱼ are. The other cases each show a term that the proof drops."
    )
    table = counterexamples.assign(reading=counterexamples.reading.str.replace("_", " "))
    yield table[list(_HEADINGS)].rename(columns=_HEADINGS)
    yield (
        "The theorem is true, but vacuously, with Θ as printed, Cⱼ left free and the same labels "
        "in both samples: eq. 10 is then at least Cⱼ times the labels' length."
    )
