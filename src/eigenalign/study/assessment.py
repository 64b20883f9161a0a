"""Measure and diagnose the chosen fit."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eigenalign.core.arrays import EPSILON, Array, to_numpy
from eigenalign.core.heldout import split_error
from eigenalign.core.routes import Route
from eigenalign.core.sample import Sample
from eigenalign.core.targets import class_places
from eigenalign.notices import Notice, counted
from eigenalign.study import diagnosis
from eigenalign.study.baselines import estimate, linear_residuals, mean_residuals
from eigenalign.study.labels import Labels
from eigenalign.study.learning import learning_curve
from eigenalign.study.options import Options
from eigenalign.study.scoring import Sweep
from eigenalign.study.selection import Choice

_log = logging.getLogger(__name__)
_CLEAR = 2  # standard errors
_FEW_GROUPS = 30


@dataclass(frozen=True, eq=False)
class Findings:
    """What a study writes to summary.json and to tables/; docs/tables.md describes both."""

    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]


def assess(
    sample: Sample,
    options: Options,
    choice: Choice,
    found: Sweep,
    audits: Sequence[Array],
    labels: Labels,
) -> Findings:
    """All but the forecast. `found` is the winner's sweep, and `audits` come from `audit`."""
    modes, route = found.path.modes, choice.route
    singular = modes.rank < len(modes.eigenvalues)
    path = found.path.at(found.ridge or singular * (modes.tolerance or EPSILON))
    _log.info("splitting the error among the eigenmodes")
    split = split_error(path, sample.groups)
    plain = to_numpy(split.residuals)
    residuals = sum(audits) if (audited := any(map(len, audits))) else plain
    losses = np.mean(plain**2, axis=1)

    spectrum = diagnosis.spectrum_table(path, split, sample)
    tables = {
        "kernels": pd.DataFrame([one.record() for one in choice.compared or [choice.winner]]),
        "spectrum": spectrum,
        "error_split": diagnosis.band_table(spectrum, path, split, sample),
        "stability": diagnosis.stability_table(modes, sample, options.seed),
        "ridge_path": diagnosis.ridge_table(found),
        "predictions": labels.predictions(sample, residuals),
        "worst_rows": labels.worst_rows(sample, residuals),
        "learning_curve": learning_curve(sample, route, options, found, losses),
    }
    if not choice.compared:
        tables["kernels"][["rows", "ridge", "score"]] = [len(sample), found.ridge, found.score]
    summary = {
        "rows": len(sample),
        "groups": len(np.unique(sample.groups)),
        "targets": labels.targets,
        "classes": labels.classes,
        "kernel": route.kernel.family,
        "kernel_parameters": route.kernel.parameters,
        "scaling": choice.winner.scaling,
        "ridge": found.ridge,
        "degrees_of_freedom": float(spectrum.kept.sum()) + route.intercept,
        "route": "dense" if route.landmarks is None else "low-rank",
        "trace_left_out": _trace_left_out(sample, route, found),
        "audited": audited,
        "leave_one_out_mse": float(sample.mean(losses)),
        **_errors(sample, options, residuals, labels),
    }
    summary["notices"] = list(_notices(summary, sample, options, choice, found))
    return Findings(summary, tables)


def _errors(sample: Sample, options: Options, residuals: Array, labels: Labels) -> dict[str, Any]:
    """The error, and the gain over each baseline on the same rows."""
    losses = np.mean(np.square(residuals), axis=1)
    rivals = {"mean": mean_residuals(sample)}
    if not options.precomputed:
        rivals["linear"] = linear_residuals(sample, options.seed)
    errors: dict[str, Any] = dict(
        zip(("mse", "standard_error"), estimate(losses, sample), strict=True)
    )
    errors["mse_by_target"] = dict(
        zip(labels.columns, sample.mean(residuals**2).tolist(), strict=True)
    )
    errors |= {"baselines": {"mean": None, "linear": None}, "gains": {}}
    for name, theirs in rivals.items():
        gain, spread = estimate((other := np.mean(theirs**2, axis=1)) - losses, sample)
        errors["baselines"][name] = float(sample.mean(other))
        clear = gain > _CLEAR * spread + 1e-12 * float(sample.variances.mean())
        errors["gains"][name] = {"mse": gain, "standard_error": spread, "clear": clear}
    right = class_places(sample.targets - residuals) == class_places(sample.targets)
    return errors | {"accuracy": labels.classes and float(sample.mean(right))}


def _trace_left_out(sample: Sample, route: Route, found: Sweep) -> float:
    if route.landmarks is None:
        return 0.0
    modes = found.path.modes
    spanned = float(modes.eigenvalues.sum())
    if modes.mean_row is not None:  # the intercept took the mean of the features with it
        row, own = to_numpy(modes.mean_row), route.kernel(sample.features[route.landmarks])
        spanned += sample.weights.sum() * row @ np.linalg.solve(own, row)
    return max(0.0, float(1 - spanned / route.trace(sample)))


def _notices(
    summary: dict[str, Any], sample: Sample, options: Options, choice: Choice, found: Sweep
) -> Iterator[Notice]:
    def notice(code: str, message: str) -> Notice:
        return Notice(code=code, message=message)

    if repeats := sample.repeats:
        yield notice(
            "repeated_rows",
            f"Repeated inputs: {counted(repeats, 'row')} with those of an earlier row. Such rows "
            "are held out together, so the error is that for new inputs.",
        )
    if not summary["gains"]["mean"]["clear"]:
        yield notice(
            "no_signal", "No better than the mean: these inputs do not predict the target."
        )
    if not summary["gains"].get("linear", {"clear": True})["clear"]:
        yield notice("no_gain", "No better than a linear model: the kernel gains nothing clear.")
    if choice.winner.on_edge:
        yield notice("edge", "The error was still falling at the last bandwidth that is tried.")
    given = options.ridges is not None and len(found.ridges) > 1
    if given and found.ridge and found.place in (0, len(found.ridges) - 1):
        yield notice("edge", "The best ridge is at an end of the given ones. Give more.")
    if summary["groups"] < _FEW_GROUPS:
        yield notice(
            "few_rows",
            f"With {summary['groups']} rows or groups to hold out, every figure here is rough.",
        )
    if choice.route.landmarks is not None:
        yield notice(
            "low_rank",
            f"Approximate: the low-rank route used {len(choice.route.landmarks):,} landmarks "
            f"and left out {100 * summary['trace_left_out']:.2g}% of the kernel's trace. Errors "
            "and the forecast are those of this approximation; --landmarks sets its size.",
        )
