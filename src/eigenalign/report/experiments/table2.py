"""Table 2. Reconstruction against generalization.

The paper's figures stand beside ours only where the images, the kernel and the ridge are its own.
"""

from collections.abc import Iterator

from pandas import DataFrame

SECTION = "The paper's figures"


_HEADINGS = {
    "kernel": "Kernel",
    "reconstruction": "Reconstruction",
    "paper_reconstruction": "Paper",
    "generalization": "Generalization",
    "paper_generalization": "The paper's",
    "method": "Measured by",
}


def notes(table2: DataFrame) -> Iterator[str | DataFrame]:
    yield table2[list(_HEADINGS)].rename(columns=_HEADINGS)
    if table2.by_index.any():
        yield (
            "A delta kernel of the images predicts 0 for a new one, and scores 1. The paper "
            "defines K4 by the indices of its rows, and its 1.99 appears if the test matrix is "
            "read in that way too."
        )
