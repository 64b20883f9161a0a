"""Spectral analysis of kernel ridge regression. docs/library.md describes the public names."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that the command line and the pipeline's jobs start quickly.
_HOMES = {
    "errors": ["InputError"],
    "estimators": ["KernelRidgeCV", "KernelRidgeClassifierCV", "load"],
    "estimators.representations": ["compare_representations"],
    "kernels.kernel": ["Kernel"],
    "core.spectrum": ["Spectrum", "decompose"],
    "core.targets": [
        "eigenvector_targets",
        "label_targets",
        "running_mean_targets",
        "weighted_targets",
    ],
    "core.ridge": ["RidgePath", "fit_path"],
    "core.heldout": ["held_out_residuals", "split_error"],
    "core.resampling": ["resample"],
    "core.risk": ["alignment", "eigenlearning", "eigenvector_errors", "gcv", "noise_error"],
    "core.perturbation": ["Fit", "Perturbation"],
    "core.reference": ["compare_samples", "greedy_reference", "random_reference"],
    "core.rkhs": ["recentred_bound", "risk_bound", "rkhs_bound"],
    "core.certificate": ["certified_error"],
    "core.gap_free": ["eigenvector_error_bounds", "gap_closing_limit"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
