"""The ridge on real labels.

Reconstruction error and exact leave-one-out error along the ridge path, and the mean squared
difference between the predictions of two disjoint samples.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import MARKERS, legend_below, panels

SECTION = "Gaps and other controls"


def draw(ridge_on_labels: DataFrame) -> Figure:
    figure, ((train, test, apart),) = panels(1, 3)
    for place, (kernel, rows) in enumerate(ridge_on_labels.groupby("kernel", sort=False)):
        marker = MARKERS[place % len(MARKERS)]
        train.loglog(rows.ridge, rows.reconstruction, marker=marker, label=kernel)
        test.semilogx(rows.ridge, rows.leave_one_out, marker=marker)
        apart.loglog(rows.ridge, rows.disagreement, marker=marker)
    train.set(xlabel="Ridge z", title="Reconstruction error")
    test.set(xlabel="Ridge z", title="Leave-one-out error", ylim=(0, None))
    apart.set(xlabel="Ridge z", title="Two samples' difference")
    legend_below(figure)
    return figure
