"""Figure 3. Error and eigengaps.

Figure 1's experiment above the pool's spectrum, for each kernel. A panel ends soon after its last
rank above rounding noise.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import legend_below, panels
from eigenalign.report.sweeps import RANK, by_ridge, spectrum

SECTION = "The paper's figures"


def draw(figure3: DataFrame) -> Figure:
    kernels = figure3.groupby("kernel", sort=False)
    figure, axes = panels(2, len(kernels), 2.3, sharex="col")
    for (kernel, rows), (top, bottom) in zip(kernels, axes.T, strict=True):
        by_ridge(top, rows, "pool_error")
        spectrum(bottom, rows)
        top.set_title(f"Kernel: {kernel}")
        bottom.set_xlabel(RANK)
        real = rows["rank"][~rows.rounding_noise]
        if len(real):
            bottom.set_xlim(0, min(1.4 * real.max(), rows["rank"].max() + 1))
    axes[0, 0].set_ylabel("Mean squared error on the pool")
    axes[1, 0].set_ylabel("Eigenvalue and eigengap")
    legend_below(figure, 4)
    return figure
