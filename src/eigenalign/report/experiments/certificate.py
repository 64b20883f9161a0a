"""A certificate from training labels alone.

Some rows are held out, the fit on the others is clipped to the labels' range, and its error on the
held-out rows gives a limit on its expected error. More of them tighten it, and weaken the fit.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import BLUE, RED, band, legend_below, panels

SECTION = "Bounds"


def draw(certificate: DataFrame) -> Figure:
    figure, ((axes,),) = panels()
    label = f"certified with {100 * certificate.confidence.iloc[0]:g}% confidence"
    band(axes, certificate, "held_out", "certified", color=RED, marker="s", label=label)
    band(axes, certificate, "held_out", "observed", color=BLUE, marker="o", label="observed")
    axes.set(xlabel="Rows held out", ylabel="Mean squared error on the labels", ylim=(0, None))
    legend_below(figure)
    return figure
