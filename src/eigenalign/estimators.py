"""A study's selection and diagnosis behind scikit-learn's interface."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from eigenalign.core.arrays import Array
from eigenalign.core.kernels import Kernel
from eigenalign.core.model import Jackknife, Model
from eigenalign.core.sample import Sample
from eigenalign.core.targets import class_places, label_targets
from eigenalign.data.studies import column_table
from eigenalign.data.tables.cells import Cells
from eigenalign.data.tables.reading import Reading
from eigenalign.data.tables.schema import Schema
from eigenalign.data.tables.table import Table
from eigenalign.errors import InputError
from eigenalign.study.assessment import Findings, assess
from eigenalign.study.audit import audit
from eigenalign.study.labels import Labels
from eigenalign.study.options import FOLDS, LANDMARKS, Options
from eigenalign.study.scoring import Sweep, sweep
from eigenalign.study.selection import Choice, select
from eigenalign.study.verdict import conclude


@dataclass(frozen=True, eq=False)
class _Fit:
    """What a fit keeps. Its n^2 eigenvectors are not kept, so intervals decompose once more."""

    sample: Sample
    options: Options
    choice: Choice
    labels: Labels
    schema: Schema | None

    def sweep(self) -> Sweep:
        return sweep(self.sample, self.choice.route, self.options)

    @cached_property
    def calibrated(self) -> Model:
        path = self.sweep().best
        jackknife = Jackknife.of(path, self.sample, self.options.seed)
        return Model.of(path, self.choice.route, self.sample, jackknife)


class _KernelRidge(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        kernel: str | Sequence[str] | Kernel = "auto",
        gamma: float | None = None,
        alphas: Sequence[float] | None = None,
        fit_intercept: bool = True,
        *,
        scaling: str = "auto",
        route: str = "auto",
        landmarks: int = LANDMARKS,
        device: str = "cpu",
        random_state: int = 0,
    ) -> None:
        self.kernel, self.gamma, self.alphas = kernel, gamma, alphas
        self.fit_intercept, self.scaling = fit_intercept, scaling
        self.route, self.landmarks = route, landmarks
        self.device, self.random_state = device, random_state

    def diagnose(self, wanted: float | None = None) -> Findings:
        """A study's summary and tables. This repeats the search five times, to audit its error."""
        check_is_fitted(self)
        fit = self._fit
        audits = [audit(fit.sample, fit.options, fold) for fold in range(FOLDS)]
        findings = assess(fit.sample, fit.options, fit.choice, fit.sweep(), audits, fit.labels)
        if fit.schema:
            findings.tables["columns"] = column_table(fit.schema, {})
            findings.summary["notices"] += fit.schema.set_aside()
        return conclude(findings, wanted)

    def _select(self, X: Any, targets: Array, weights: Any, groups: Any, *names: list[str]) -> Self:
        options = Options(
            *(self.kernel, self.gamma, self.alphas, bool(self.fit_intercept), self.scaling),
            *(self.route, self.landmarks, self.device, self.random_state),
        )
        schema = None
        if isinstance(X, pd.DataFrame) and not options.precomputed:
            cells = _cells(X)
            schema = Schema.of(cells, cells.frame.columns.tolist())
            for notice in schema.set_aside():
                message = notice["message"].replace("--keep", "an array of numbers")
                warnings.warn(message, stacklevel=3)
        features = self._features(X, schema, reset=True)
        check_consistent_length(features, targets)
        if options.precomputed and features.shape[0] != features.shape[1]:
            raise InputError(f"A kernel matrix must be square, but has shape {features.shape}.")
        codes = None if groups is None else pd.factorize(column_or_1d(groups))[0]
        sample = Sample.of(features, targets, weights, codes)
        choice = select(sample, options)
        self._fit = _Fit(sample, options, choice, Labels(sample.rows, *names), schema)
        found = self._fit.sweep()
        self._model = Model.of(found.best, choice.route, sample, None)
        self.kernel_, self.alpha_ = choice.route.kernel, found.ridge
        self.alphas_, self.mse_path_ = found.ridges, found.errors
        self.mse_ = float(found.errors[found.place].mean())
        self.dual_coef_, self.intercept_ = self._model.slopes, self._model.intercepts
        return self

    def _features(self, X: Any, schema: Schema | None, *, reset: bool = False) -> Array:
        if schema is None or not isinstance(X, pd.DataFrame):
            features = validate_data(self, X, dtype=np.float64, reset=reset)
            return features if schema is None else self._encoded(pd.DataFrame(features), schema)
        return self._encoded(validate_data(self, X, skip_check_array=True, reset=reset), schema)

    def _encoded(self, frame: pd.DataFrame, schema: Schema) -> Array:
        names = [column.name for column in schema.columns]
        features, notices = schema.encode(_cells(frame.set_axis(names, axis=1)))
        for notice in notices:
            warnings.warn(notice["message"], stacklevel=4)
        return features

    def _new_rows(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._features(X, self._fit.schema)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags


class KernelRidgeCV(MultiOutputMixin, RegressorMixin, _KernelRidge):  # type: ignore[misc]
    """Kernel ridge regression that picks its kernel, bandwidth and ridge by exact leave-one-out.

    kernel
        "auto", a family such as "rbf", several of them, "precomputed", or a `Kernel`.
    gamma, alphas
        A fixed bandwidth, and the ridges to try. None leaves each to the search.
    fit_intercept
        Whether to add a constant that is not penalised.
    scaling
        "standard", "none", or "auto", which compares them and a length scale for each column.
        A given gamma or `Kernel` applies to the inputs as they are.
    route, landmarks
        "dense", "low-rank" with so many landmarks, or "auto", which is dense to 10,000 rows.
    device, random_state
        "cpu" or "cuda", and the seed of the subsamples.

    A fit sets `kernel_`, `alpha_`, `dual_coef_` (m, t), `intercept_` (t,), the leave-one-out
    errors `mse_path_` (R, t) at `alphas_`, and `mse_` at `alpha_`. The search flatters `mse_` a
    little; `diagnose` gives an error that it does not.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """X is an array or a DataFrame of mixed columns. Each group is held out as a whole."""
        targets = _checked(y, np.float64)
        self._flat = targets.ndim == 1
        count = 1 if self._flat else targets.shape[1]
        given = y.columns if isinstance(y, pd.DataFrame) else range(count)
        return self._select(X, targets, sample_weight, groups, [str(name) for name in given])

    def predict(self, X: Any) -> Array:
        """Shape (rows,) or (rows, t), as y had."""
        features = self._new_rows(X)
        predictions = self._model.predict(features)
        return predictions[:, 0] if self._flat else predictions

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper ends of jackknife+ intervals, each shaped as `predict`'s result."""
        features = self._new_rows(X)
        ends = self._fit.calibrated.intervals(features, coverage)
        lower, upper = ends[..., 0] if self._flat else ends
        return lower, upper


class KernelRidgeClassifierCV(ClassifierMixin, _KernelRidge):  # type: ignore[misc]
    """`KernelRidgeCV` on +1 for each class and -1 for the rest. It takes the same arguments."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """y holds one label for each row, as numbers or text."""
        y = column_or_1d(_checked(y, None), warn=True)
        check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class. A classifier needs two.")
        targets = label_targets(places, range(len(self.classes_)))
        names = [str(label) for label in self.classes_]
        return self._select(X, targets, sample_weight, groups, ["class"], names)

    def decision_function(self, X: Any) -> Array:
        """Shape (rows, classes); for two classes (rows,), positive for the second."""
        features = self._new_rows(X)
        scores = self._model.predict(features)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        features = self._new_rows(X)
        return self.classes_[class_places(self._model.predict(features))]


def _cells(frame: pd.DataFrame) -> Cells:
    return Cells(Table.of(frame, list(frame.columns)).frame, Reading())


def _checked(y: Any, dtype: Any) -> Array:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    return check_array(y, dtype=dtype, ensure_2d=False, input_name="y")
