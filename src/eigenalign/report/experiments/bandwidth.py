"""The Gaussian kernel's bandwidth.

Each kernel's spectrum, and its leave-one-out error on the real labels.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import legend_below, panels

SECTION = "Gaps and other controls"


def draw(bandwidth: DataFrame) -> Figure:
    figure, ((spectra, errors),) = panels(1, 2)
    for kernel, rows in bandwidth.groupby("kernel", sort=False):
        spectra.loglog(rows["rank"], rows.relative_eigenvalue, label=kernel)
        errors.bar_label(errors.bar(kernel, rows.leave_one_out.iloc[0]), fmt="%.3f")
    spectra.set(xlabel="Rank", ylabel="Eigenvalue over the mean eigenvalue")
    errors.set(xlabel="Kernel", ylabel="Leave-one-out error on the labels")
    legend_below(figure)
    return figure
