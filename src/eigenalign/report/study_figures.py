"""A study's figures. They hold none of the user's text, which a plot would read as markup."""

import numpy as np
from matplotlib.figure import Figure
from pandas import DataFrame

from eigenalign.report.style import BLUE, COLOURS, GREEN, GREY, MARKERS, RED, legend_below, panels


def forecast(learning_curve: DataFrame, forecast: DataFrame, mse: float) -> Figure:
    figure, ((axes,),) = panels(height=2.5)
    rows = learning_curve.rows
    axes.plot(rows, learning_curve.mse, "o-", color=BLUE, label="leave-one-out on subsets")
    axes.plot(rows.iloc[-1], mse, "D", color="black", label="expected now")
    if len(forecast):
        reach = [forecast.mse - forecast.low, forecast.high - forecast.mse]
        axes.plot([rows.iloc[-1], *forecast.rows], [mse, *forecast.mse], "--", color=RED)
        axes.errorbar(
            forecast.rows, forecast.mse, reach, fmt="s", color=RED, capsize=3, label="forecast"
        )
    axes.set(xscale="log", xlabel="Rows", ylabel="Mean squared error", ylim=(0, None))
    ticks = [*rows, *forecast.rows]
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks], fontsize=7.5)
    legend_below(figure)
    return figure


def spectrum(table: DataFrame, ridge: float) -> Figure:
    figure, ((values, gaps),) = panels(1, 2, 2.4, sharex=True)
    real = table[(table.eigenvalue > 0) & ~table.rounding_noise & np.isfinite(table.gap)]
    values.plot(real["rank"], real.eigenvalue, ".-", color=BLUE, markersize=2.5)
    if ridge:
        values.axhline(ridge, color=RED, linestyle="--", label="ridge")
        values.legend()
    gaps.plot(real["rank"], real.gap / real.eigenvalue, ".", color=BLUE, markersize=2.5)
    for axes, label in ((values, "Eigenvalue"), (gaps, "Gap over eigenvalue")):
        axes.set(xlabel="Rank", ylabel=label, **_logarithmic(len(real) > 0))
    return figure


def power(table: DataFrame) -> Figure:
    figure, ((axes,),) = panels(height=2.5)
    shown = table[table.power > 1e-12 * table.noise_power]
    means = shown.groupby(np.floor(3 * np.log2(shown["rank"])))[["rank", "power"]].mean()
    axes.plot(shown["rank"], shown.power, ".", color=BLUE, alpha=0.25, markersize=2.5, label="mode")
    axes.plot(means["rank"], means.power, color=BLUE, label="mean of neighbours")
    axes.plot(shown["rank"], shown.noise_power, "--", color=RED, label="a target of pure noise")
    axes.set(xlabel="Rank", ylabel="Target power", **_logarithmic(len(shown) > 0))
    if len(shown):
        axes.set_ylim(means.power.min() / 100, shown.power.max() * 3)
    legend_below(figure)
    return figure


def error_split(table: DataFrame) -> Figure:
    figure, ((axes,),) = panels(height=2.5)
    places = np.arange(len(table))
    for name, label, colour, shift in (
        ("power", "target power", BLUE, -0.2),
        ("error", "leave-one-out error", RED, 0.2),
    ):
        shares = 100 * table[name] / (table[name].sum() or 1)
        axes.bar_label(
            axes.bar(places + shift, shares, 0.4, color=colour, label=label), fmt="{:z.0f}"
        )
    spans = zip(table["first"], table["last"], strict=True)
    axes.set_xticks(places, [f"{first:,} to\n{last:,}" for first, last in spans], fontsize=7.5)
    axes.set(xlabel="Ranks", ylabel="Share (%)")
    legend_below(figure)
    return figure


def stability(table: DataFrame) -> Figure:
    figure, ((axes,),) = panels(height=2.1)
    axes.vlines(table["rank"], table.low, table.high, color=BLUE, alpha=0.35, linewidth=3)
    axes.plot(table["rank"], table.overlap, "o", color=BLUE)
    axes.axhline(0.9, color=GREY, linestyle="--", linewidth=1)
    axes.set(xlabel="Rank", ylabel="Overlap after resampling", ylim=(0, 1.04))
    axes.xaxis.get_major_locator().set_params(integer=True)
    return figure


def ridge_path(table: DataFrame, mean: float, linear: float | None) -> Figure:
    figure, ((axes,),) = panels(height=2.5)
    axes.plot(table.ridge, table.held_out, ".-", color=BLUE, label="held out")
    axes.plot(table.ridge, table.training, ".--", color=RED, label="training")
    chosen = table[table.chosen]
    axes.plot(chosen.ridge, chosen.held_out, "D", color="black", label="chosen")
    if linear is not None:
        axes.axhline(linear, color=GREEN, linestyle=":", label="linear model")
    axes.set(xlabel="Ridge", ylabel="Mean squared error")
    positive = table.ridge[table.ridge > 0]
    if len(positive) == len(table):
        axes.set_xscale("log")
    elif len(positive):
        axes.set_xscale("symlog", linthresh=positive.min())
    if (least := table.held_out.min()) > 0:
        axes.set(yscale="log", ylim=(least / 10, 2 * max(mean, least)))
    legend_below(figure)
    return figure


def kernels(table: DataFrame) -> Figure:
    first = table[table.rows == table.rows.iloc[0]].drop_duplicates(["kernel", "scaling"])
    names = first.kernel.unique().tolist()
    figure, ((axes,),) = panels(height=0.8 + 0.25 * len(names))
    for (scaling, rows), colour, marker in zip(
        first.groupby("scaling"), COLOURS, MARKERS, strict=False
    ):
        places = rows.kernel.map(names.index)
        axes.plot(100 * rows.score, places, marker, color=colour, label=f"scaling: {scaling}")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=f"Held-out error on {first.rows.iloc[0]:,} rows (% of the variance)")
    axes.set_ylim(len(names) - 0.5, -0.5)
    legend_below(figure)
    return figure


def _logarithmic(possible: bool) -> dict[str, str]:
    return {"xscale": "log", "yscale": "log"} if possible else {}
