"""The sentences of a verdict that say what error to expect, and of which rows."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from eigenalign.options import spelled
from eigenalign.study.wording import figure, listed, share

_NEW_ROWS = {
    "row": "an independent draw from the same source",
    "setting": "one with new inputs, and no copy of a known row",
    "replicate": "a further measurement, at a known setting as often as these rows are",
    "group": "one from a new group",
    "later": "a later one, up to {horizon} after the last",
    "later group": "a later one from a new group, up to {horizon} after the last",
}
_RIVALS = {
    "mean": "predicting the mean",
    "linear": "a linear model",
    "last": '"same as last"',
    "season": '"same as a season ago"',
}
_CLEAR, _SLIGHT = 2, 0.1  # standard errors; a share of an error
_DIFFERENT = 1.5  # a ratio of errors
_SELDOM, _NAMED_TARGETS = 0.1, 6


def promise(summary: dict[str, Any], targets: pd.DataFrame) -> Iterator[str]:
    yield _error(summary)
    if summary["classes"]:
        yield from _classes(summary)
    yield from _comparison(summary)
    if (
        not summary["classes"]
        and len(ranked := targets.dropna().sort_values("r2", kind="stable")) > 1
    ):
        worst, best = (
            f"{one.r2:z.3f} for {one.target!r}" for one in ranked.iloc[[0, -1]].itertuples()
        )
        yield f"R² runs from {worst} to {best}, with a median of {ranked.r2.median():z.3f}."
    yield _new_row(summary["validation"])
    if summary["certificate"]:
        yield " ".join(_certified(summary))


def _error(summary: dict[str, Any]) -> str:
    mse, each = summary["mse"], summary["mse_by_target"]
    error = f"a mean squared error of {figure(mse)} ± {figure(summary['standard_error'], 2)}"
    origins = summary["validation"].get("by_origin")
    if summary["classes"]:
        expected = f"{summary['accuracy']:.1%} accuracy, and {error} on labels of +1 and -1"
    elif len(each) == 1:
        expected = f"{error} on new rows: a root mean square of {figure(mse**0.5)}"
    elif len(each) <= _NAMED_TARGETS:
        named = [f"{name}: {figure(value)}" for name, value in each.items()]
        expected = f"{error}, averaged over the targets ({listed(named)})"
    else:
        least, most = figure(min(each.values())), figure(max(each.values()))
        expected = f"{error}, averaged over {len(each):,} targets (from {least} to {most})"
    low, high = summary["range"]
    if not origins and high > _DIFFERENT * mse:
        reach = f"from {figure(low, 2)} to {figure(high, 2)}"
        return f"Expect {expected}. That is rough: the real one may lie anywhere {reach}."
    if not origins:
        return f"Expect {expected}."
    span = f"from {figure(min(origins))} to {figure(max(origins))}"
    if not summary["validation"]["steady"]:
        return (
            f"Cannot promise one figure: over the origins of the forward tests, the mean squared "
            f"error ranged {span}, and a later stretch may lie outside that. Together they gave "
            f"{expected.replace(' on new rows', '')}."
        )
    return f"Expect {expected}. Over the origins of the forward tests, it ranged {span}."


def _classes(summary: dict[str, Any]) -> Iterator[str]:
    majority, auc = summary["majority"], summary["auc"]
    yield (
        f"The log loss is {figure(summary['log_loss'])}"
        + ("." if auc is None else f" and the AUC {auc:.3f}.")
        + f" Always answering {majority['class']!r} gives {majority['accuracy']:.1%} accuracy, and "
        f"the classes' shares alone a log loss of {figure(majority['log_loss'])}."
    )
    recalls = sorted(summary["recall"].items(), key=lambda pair: pair[1])
    sentence = f"Recall: {listed([f'{value:.1%} of {name!r}' for name, value in recalls], 12)}."
    if recalls[0][1] < _SELDOM:
        sentence += (
            f" The likeliest class is {'seldom' if recalls[0][1] else 'never'} rightly "
            f"{recalls[0][0]!r}; to find such rows, rank them by its probability."
        )
    yield sentence


def _comparison(summary: dict[str, Any]) -> Iterator[str]:
    subject = "The squared error" if summary["classes"] else "That"
    for name, rival in _RIVALS.items():
        if gain := summary["gains"].get(name):
            theirs = summary["baselines"][name]
            against = f"than {rival} ({figure(theirs)})"
            if gain["clear"]:
                yield f"{subject} is {share(gain['mse'] / theirs)} less {against}."
            elif gain["mse"] < -_CLEAR * gain["standard_error"] - _SLIGHT * theirs:
                yield f"{subject} is worse {against}."
            else:
                yield f"{subject} is no better {against}, allowing for chance."
            subject = "That"


def _certified(summary: dict[str, Any]) -> Iterator[str]:
    certificate = summary["certificate"]
    limit, bounds = certificate["limit"], certificate["bounds"]
    step = 10 ** (math.floor(math.log10(limit)) - 2)
    limit = math.ceil(limit / step) * step  # rounding down would claim too much
    amount = (
        f"{figure(limit)} in mean square" if bounds else f"{figure(100 * limit)}% (wrong classes)"
    )
    if certificate["by_unit"]:
        unit = "group" if summary["validation"]["new_row"] == "group" else "set of copies"
        amount += f", if each {unit} counts once"
    yield (
        f"With {certificate['confidence']:.0%} confidence the error is below {amount}, for a model "
        f"that was fitted to {certificate['fitted_rows']:,} rows and never saw the "
        f"{certificate['held_rows']:,} that tested it."
    )
    if limit >= (summary["baselines"]["mean"] if bounds else 1 - summary["majority"]["accuracy"]):
        yield "That guarantees no more than one answer for all rows would give."
    if bounds:
        yield (
            f"It takes the target to stay between {bounds[0]:g} and {bounds[1]:g}, and clips "
            f"predictions to those. For other limits, pass {spelled('bounds')}."
        )


def _new_row(validation: dict[str, Any]) -> str:
    unit = " days" if validation.get("horizon_in_days") else ""
    horizon = figure(validation.get("horizon", 0), 4) + unit
    kind = _NEW_ROWS[validation["new_row"]].format(horizon=horizon)
    known, new = (validation.get(key, 0) for key in ("known_setting", "new_setting"))
    if new <= _DIFFERENT * known:
        return f"A new row is taken to be {kind}."
    return (
        f"A new row is taken to be {kind}. The error is about {figure(known)} at a known setting, "
        f"and {figure(new)} at a new one."
    )
