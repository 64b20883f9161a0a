"""Figures of the control experiments."""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import MARKERS, legend_below, panels, shade_noise


def gaps(table: DataFrame) -> Figure:
    figure, ((axes,),) = panels()
    axes.plot(table["rank"], table.gap_closed / table.error, "o-", label="gap closed")
    axes.plot(
        table["rank"], table.eigenvalue_halved / table.error, "s--", label="eigenvalue halved"
    )
    shade_noise(axes, table)
    axes.set(xscale="log", xlabel="Rank of the target eigenvector", ylim=(0, None))
    axes.set_ylabel("Leave-one-out error, after over before")
    legend_below(figure)
    return figure


def bandwidth(table: DataFrame) -> Figure:
    figure, ((spectra, errors),) = panels(1, 2)
    for kernel, rows in table.groupby("kernel", sort=False):
        spectra.loglog(rows["rank"], rows.eigenvalue / rows.eigenvalue.mean(), label=kernel)
        errors.bar_label(errors.bar(kernel, rows.leave_one_out.iloc[0]), fmt="%.3f")
    spectra.set(xlabel="Rank", ylabel="Eigenvalue over the mean eigenvalue")
    errors.set(xlabel="Kernel", ylabel="Leave-one-out error on the labels")
    legend_below(figure)
    return figure


def ridge_on_labels(table: DataFrame) -> Figure:
    figure, ((train, test),) = panels(1, 2)
    for place, (kernel, rows) in enumerate(table.groupby("kernel", sort=False)):
        marker = MARKERS[place % len(MARKERS)]
        train.loglog(rows.ridge, rows.reconstruction, marker=marker, label=kernel)
        test.semilogx(rows.ridge, rows.leave_one_out, marker=marker)
    train.set(xlabel="Ridge z", ylabel="Reconstruction error")
    test.set(xlabel="Ridge z", ylabel="Leave-one-out error", ylim=(0, None))
    legend_below(figure)
    return figure
