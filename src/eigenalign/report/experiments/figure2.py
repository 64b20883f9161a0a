"""Figure 2. Reconstruction error by input dimension.

The target is a random unit-length mix of a few eigenvectors. While the dimension is below the
highest of their ranks, part of it lies in the null space. Lines are medians over the mixes. They
have no bands, since a mix moves all ridges together.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import MARKERS, legend_below, ordered, panels

SECTION = "The paper's figures"


def draw(figure2: DataFrame) -> Figure:
    figure, ((linear, logarithmic),) = panels(1, 2)
    for axes in (linear, logarithmic):
        for place, (ridge, rows, colour) in enumerate(ordered(figure2, "ridge")):
            look = {"color": colour, "marker": MARKERS[place % len(MARKERS)]}
            medians = rows.groupby("dimension").squared_error_sum.median()
            axes.plot(medians, label=f"z = {ridge:g}", **look)
        axes.set_xlabel("Input dimension p")
    linear.set(title="Linear scale", ylabel="Summed squared reconstruction error")
    logarithmic.set(title="Logarithmic scale", yscale="log")
    legend_below(figure, 7)
    return figure
