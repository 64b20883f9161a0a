"""Figures of the bounds, the lemmas, the rival estimates and the error's split by mode."""

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import (
    BLUE,
    GREY,
    MARKERS,
    RED,
    band,
    legend_below,
    ordered,
    panels,
    shade_noise,
)


def bounds(table: DataFrame) -> Figure:
    names = list(table.loc[:, "theorem1":].columns)
    datasets = table[table.target != "labels"].groupby("dataset", sort=False)
    figure, (row,) = panels(1, len(datasets), sharey=True)
    for axes, (dataset, points) in zip(row, datasets, strict=True):
        ratios = points[names].div(points.error, axis=0)
        low, middle, high = ratios.quantile([0.1, 0.5, 0.9], interpolation="higher").to_numpy()
        shown = np.isfinite(high) & (high < 1e12)
        places = np.arange(len(names))
        axes.hlines(places[shown], low[shown], high[shown], color=BLUE, alpha=0.4, linewidth=4)
        axes.plot(middle[shown], places[shown], "o", color=BLUE)
        for place, value, inside in zip(places, middle, shown, strict=True):
            text, x = (f"{value:.3g}", value) if inside else (f"{value:.0e}, off the scale", 1e9)
            axes.annotate(text, (x, place), (0, 5), textcoords="offset points", ha="center")
        axes.axvline(1, color=RED, linestyle="--", linewidth=1)
        axes.set(title=dataset, xscale="log", xlim=(0.1, 1e12), xlabel="Bound over error")
        axes.set_yticks(places, names)
        axes.set_ylim(len(names) - 0.5, -0.8)
    return figure


def lemmas(table: DataFrame) -> Figure:
    datasets = table.assign(lemma2=table.lemma2.clip(upper=1e4)).groupby("dataset", sort=False)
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
    grid[0, 0].set_ylabel(r"Lemma 1: $|u_i \cdot u^*_i|$")
    grid[1, 0].set_ylabel(r"Lemma 2: $|u_i \cdot u^*_{i+1}|$")
    legend_below(figure)
    return figure


def rivals(table: DataFrame) -> Figure:
    names = ["leave_one_out", "gcv", "eigenlearning", "training", "rkhs"]
    datasets = table.groupby("dataset", sort=False)
    figure, grid = panels(2, len(datasets), 2.4)
    for (dataset, runs), (top, bottom) in zip(datasets, grid.T, strict=True):
        means = runs.groupby("target")[["test_error", "alignment", *names]].mean()
        for name, marker in zip(names, MARKERS, strict=False):
            top.loglog(means.test_error, means[name] / means.test_error, marker, label=name)
        top.axhline(1, color=GREY, linestyle="--", linewidth=1)
        top.set(title=dataset, ylabel="Estimate over test error")
        bottom.semilogx(means.test_error, means.alignment, "o", color=GREY)
        bottom.set(xlabel="Test error, one point for each target", ylabel="Kernel-target alignment")
    legend_below(figure)
    return figure


def attribution(table: DataFrame) -> Figure:
    figure, ((bands, running),) = panels(1, 2)
    shares = table[["power", "error"]] / table[["power", "error"]].sum()
    ends = [end for p in range(1, 7) for end in (10**p, 3 * 10**p) if end < len(table)]
    banded = shares.groupby(np.searchsorted(ends, table["rank"])).sum()
    places = np.arange(len(banded))
    for name, label, colour, shift, dash in (
        ("power", "target power", BLUE, -0.2, "-"),
        ("error", "leave-one-out error", RED, 0.2, "--"),
    ):
        bars = bands.bar(places + shift, 100 * banded[name], 0.4, color=colour, label=label)
        bands.bar_label(bars, fmt="{:z.0f}")
        running.semilogx(table["rank"], 100 * shares[name].cumsum(), dash, color=colour)
    spans = zip([0, *ends], [*ends, len(table)], strict=True)
    bands.set_xticks(places, [f"{start + 1}-{stop}" for start, stop in spans], fontsize=7.5)
    bands.set(xlabel="Ranks", ylabel="Share (%)")
    shade_noise(running, table)
    running.set(xlabel="Rank", ylabel="Cumulative share (%)")
    legend_below(figure)
    return figure
