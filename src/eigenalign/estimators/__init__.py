"""A study behind scikit-learn's interface."""

from eigenalign.estimators.ridge import KernelRidgeClassifierCV, KernelRidgeCV, load

__all__ = ["KernelRidgeCV", "KernelRidgeClassifierCV", "load"]
