"""Section 2.4.1: the test kernel's modes against the training kernel's.

The overlap is the squared product of the i-th right singular vector of the test kernel with the
i-th eigenvector of the training kernel, averaged over the modes that the target lies on.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import BLUE, band, panels, shade_noise
from eigenalign.report.sweeps import RANK

SECTION = "Gaps and other controls"


def draw(cross_kernel: DataFrame) -> Figure:
    figure, ((overlaps, errors),) = panels(1, 2)
    for axes, y in ((overlaps, "overlap"), (errors, "relative_error")):
        band(axes, cross_kernel, "rank", y, color=BLUE)
        shade_noise(axes, cross_kernel)
        axes.set(xscale="log", xlabel=RANK, ylim=(0, None))
    overlaps.set_ylabel("Overlap")
    errors.set_ylabel("Test error over the target's mean square")
    return figure
