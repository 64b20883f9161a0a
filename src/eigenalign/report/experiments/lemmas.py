"""Lemmas 1 and 2 against measurement.

Eigenvector overlaps between two random samples of n rows. Lemma 1 is a lower limit. Lemma 2 is an
upper one, which says nothing above 1 and is cut off at 10,000.
"""

from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import GREY, band, legend_below, ordered, panels, shade_noise

SECTION = "Bounds"


def draw(lemmas: DataFrame) -> Figure:
    datasets = lemmas.assign(lemma2=lemmas.lemma2.clip(upper=1e4)).groupby("dataset", sort=False)
    figure, grid = panels(2, len(datasets), 2.3, sharex=True)
    for (dataset, found), (own, leak) in zip(datasets, grid.T, strict=True):
        for train, rows, colour in ordered(found, "train"):
            medians = rows.groupby("rank")[["lemma1", "lemma2"]].median()
            band(own, rows, "rank", "overlap", color=colour, label=f"n = {train}")
            band(leak, rows, "rank", "leak", color=colour)
            own.plot(medians.lemma1, "--", color=colour)
            leak.plot(medians.lemma2, "--", color=colour)
        own.plot([], [], "--", color=GREY, label="the lemma's limit")
        shade_noise(own, found)
        shade_noise(leak, found)
        own.set_title(dataset)
        leak.set(yscale="log", xlabel="Rank i")
    grid[0, 0].set_ylabel("Lemma 1: |uᵢ · u*ᵢ|")
    grid[1, 0].set_ylabel("Lemma 2: |uᵢ · u*ᵢ₊₁|")
    legend_below(figure)
    return figure
