"""Table 2 for a LaTeX document that loads booktabs."""

import math

from pandas import DataFrame

_ROWS = {
    "reconstruction": "Reconstruction error",
    "paper_reconstruction": r"\quad in the paper",
    "generalization": "Generalization error",
    "paper_generalization": r"\quad in the paper",
}


def table2(table: DataFrame) -> str:
    """A table environment with a column for each kernel."""
    methods = table.drop_duplicates("method")
    notes = [f"{row.kernel}: {row.method}." for row in methods.iloc[1:].itertuples()]
    caption = " ".join(
        [f"Errors on {table.dataset[0]}. Generalization: {table.method[0]}.", *notes]
    )
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_text(caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * len(table)}}}",
        r"\toprule",
        " & ".join(["", *map(_text, table.kernel)]) + r" \\",
        r"\midrule",
        *(" & ".join([title, *map(_number, table[row])]) + r" \\" for row, title in _ROWS.items()),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _text(words: str) -> str:
    return words.replace("_", r"\_")  # the one special character that a name may hold


def _number(value: float) -> str:
    if math.isnan(value):
        return "--"
    digits, _, exponent = f"{value:.4g}".partition("e")
    return rf"${digits} \times 10^{{{int(exponent)}}}$" if exponent else f"${digits}$"
