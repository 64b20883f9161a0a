"""Missing inputs.

Training inputs are lost at random and filled in by the column's mean or by five neighbours. Dashed
lines are the residual bound on the change in a prediction.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import COLOURS, band, legend_below, panels

SECTION = "Beyond the paper"


def draw(missing: DataFrame) -> Figure:
    figure, ((norm, change, error),) = panels(1, 3)
    for (imputer, rows), colour in zip(missing.groupby("imputer"), COLOURS, strict=False):
        holed = rows[rows.fraction > 0]
        band(norm, holed, "fraction", "relative_norm", color=colour, marker="o", label=imputer)
        band(change, holed, "fraction", "change", color=colour, marker="o")
        band(change, holed, "fraction", "bound", color=colour, ls="--", label=f"bound, {imputer}")
        band(error, rows, "fraction", "test_error", color=colour, marker="o")
    norm.set(ylabel="‖ΔK‖ / ‖K‖", xlabel="Share missing")
    change.set(ylabel="Mean change in a prediction", xlabel="Share missing")
    error.set(ylabel="Test error", xlabel="Share missing")
    for axes in (norm, change) if missing.fraction.any() else ():
        axes.set(xscale="log", yscale="log")
    legend_below(figure)
    return figure
