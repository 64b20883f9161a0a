"""Target power against error share.

The leave-one-out error on the real labels, split exactly among the eigenmodes.
"""

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import BLUE, RED, legend_below, panels, shade_noise

SECTION = "Beyond the paper"


def draw(attribution: DataFrame) -> Figure:
    figure, ((bands, running),) = panels(1, 2)
    banded = attribution.drop_duplicates("band")
    places = np.arange(len(banded))
    for name, label, colour, shift, dash in (
        ("power", "target power", BLUE, -0.2, "-"),
        ("error", "leave-one-out error", RED, 0.2, "--"),
    ):
        heights = 100 * banded[f"{name}_in_band"]
        bands.bar_label(
            bands.bar(places + shift, heights, 0.4, color=colour, label=label), fmt="{:z.0f}"
        )
        running.semilogx(
            attribution["rank"], 100 * attribution[f"{name}_so_far"], dash, color=colour
        )
    bands.set_xticks(places, banded.band, fontsize=7.5)
    bands.set(xlabel="Ranks", ylabel="Share (%)")
    shade_noise(running, attribution)
    running.set(xlabel="Rank", ylabel="Cumulative share (%)")
    legend_below(figure)
    return figure
