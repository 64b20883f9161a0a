"""The figures and notices of summary.json."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eigenalign.core.arrays import to_numpy
from eigenalign.core.targets import class_places
from eigenalign.notices import Notice, counted
from eigenalign.options import spelled
from eigenalign.study.baselines import estimate, linear_residuals, mean_residuals
from eigenalign.study.evidence import Evidence

_CLEAR = 2  # standard errors
_FEW_UNITS = 30


def summarise(evidence: Evidence) -> dict[str, Any]:
    """All of the summary but the forecast and the verdict."""
    dataset, sample, path = evidence.dataset, evidence.sample, evidence.path
    kernel, solver = evidence.choice.kernel, evidence.choice.solver
    summary = {
        "rows": len(sample),
        "groups": sample.validation.count,
        "targets": dataset.targets,
        "classes": dataset.classes,
        "kernel": kernel.family,
        "kernel_parameters": kernel.shown,
        "scaling": evidence.choice.proposal.winner.scaling,
        "ridge": evidence.scan.ridge,
        "degrees_of_freedom": float(to_numpy(path.kept).sum()) + int(solver.intercept),
        "route": solver.route,
        "trace_left_out": solver.trace_left_out(kernel, sample, path.modes),
        "audited": evidence.audited,
        "contest": evidence.choice.scores,
        "patches": evidence.local.count,
        "leave_one_out_mse": float(sample.mean(evidence.own_losses)),
        **_errors(evidence),
    }
    return summary | {"notices": [*_notices(summary, evidence), *dataset.notices]}


def _errors(evidence: Evidence) -> dict[str, Any]:
    """The error, and the gain over each baseline on the same rows."""
    dataset, sample, residuals = evidence.dataset, evidence.sample, evidence.residuals
    losses = np.mean(np.square(residuals), axis=1)
    mse, standard_error = estimate(losses, sample)
    by_target = sample.mean(residuals**2).tolist()
    right = class_places(sample.targets - residuals) == class_places(sample.targets)
    errors: dict[str, Any] = {
        "mse": mse,
        "standard_error": standard_error,
        "mse_by_target": dict(zip(dataset.outputs, by_target, strict=True)),
        "baselines": {"mean": None, "linear": None},
        "gains": {},
        "accuracy": float(sample.mean(right)) if dataset.classes else None,
    }
    baselines = {"mean": mean_residuals(sample)}
    if evidence.choice.kernel.form.takes_features:
        baselines["linear"] = linear_residuals(sample, evidence.search.seed)
    for name, theirs in baselines.items():
        gain, spread = estimate((other := np.mean(theirs**2, axis=1)) - losses, sample)
        errors["baselines"][name] = float(sample.mean(other))
        clear = gain > _CLEAR * spread + 1e-12 * float(sample.variances.mean())
        errors["gains"][name] = {"mse": gain, "standard_error": spread, "clear": clear}
    return errors


def _notices(summary: dict[str, Any], evidence: Evidence) -> Iterator[Notice]:
    def notice(code: str, message: str) -> Notice:
        return Notice(code=code, message=message)

    scan, choice = evidence.scan, evidence.choice
    if repeats := evidence.sample.validation.repeats:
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
    if choice.proposal.winner.on_edge:
        yield notice("edge", "The error was still falling at the last bandwidth that is tried.")
    given = evidence.search.ridges is not None and len(scan.ridges) > 1
    if given and scan.ridge and scan.place in (0, len(scan.ridges) - 1):
        yield notice("edge", f"The best ridge is at an end of {spelled('ridges')}. Give more.")
    if summary["groups"] < _FEW_UNITS:
        yield notice(
            "few_rows",
            f"With {summary['groups']} rows or groups to hold out, every figure here is rough.",
        )
    if not scan.path.modes.complete:
        count = len(choice.solver.centres(choice.kernel, evidence.sample))
        yield notice(
            "low_rank",
            f"Approximate: the low-rank route used {count:,} landmarks and left out "
            f"{100 * summary['trace_left_out']:.2g}% of the kernel's trace. Errors and the "
            f"forecast are those of this approximation; {spelled('landmarks')} sets its size."
            + (
                f" {summary['patches']:,} exact local fits add detail."
                if summary["patches"]
                else ""
            ),
        )
