"""The regressor, the classifier, and the way back to them from a file."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from eigenalign.core.arrays import Array
from eigenalign.core.targets import label_targets
from eigenalign.data.frames import as_table
from eigenalign.data.model import FittedModel
from eigenalign.data.store import File
from eigenalign.errors import InputError
from eigenalign.estimators import arguments
from eigenalign.estimators.base import KernelEstimator, checked_target


class KernelRidgeCV(MultiOutputMixin, RegressorMixin, KernelEstimator):  # type: ignore[misc]
    __doc__ = f"""Kernel ridge regression that learns or picks its kernel, by exact held-out errors.

{arguments.described()}

    A given gamma or `Kernel` applies to the inputs as they are, unless scaling is "standard".

    A fit sets `kernel_`, `alpha_`, `dual_coef_` (m, t), `intercept_` (t,), the leave-one-out
    errors `mse_path_` (R, t) at `alphas_`, and the fit's own, `mse_`. The search flatters `mse_`;
    `diagnose` gives an error that it does not. `alpha_` is the best ridge for all targets together,
    and `alpha_per_target_` (t,) those of the fit. `feature_importances_` is measured on first use.
    """

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """X is an array or a DataFrame of mixed columns. Each group is held out as a whole.

        `time` names a column of X, or holds a date or a number for each row. Errors and intervals
        are then those of later rows.
        """
        with self._fitting():
            targets = checked_target(y, np.float64)
            named = y if isinstance(y, pd.DataFrame) else pd.DataFrame(targets[:1])
            self._fit(
                X,
                targets,
                sample_weight,
                groups,
                time,
                as_table(named).names,
                flat=targets.ndim == 1,
            )
        return self

    def predict(self, X: Any) -> Array:
        """Shape (rows,) or (rows, t), as y had."""
        features = self._features(X)
        return self._shaped(self._model.scores(features))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper ends of conformal intervals, each shaped as `predict`'s result."""
        features = self._features(X)
        lower, upper = self._shaped(self._completed().ends(features, coverage))
        return lower, upper

    def _shaped(self, values: Array) -> Array:
        return values[..., 0] if self._model.record.get("flat", values.shape[-1] == 1) else values


class KernelRidgeClassifierCV(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    """`KernelRidgeCV` on +1 for each class and -1 for the rest. It takes the same arguments."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """y holds one label for each row, as numbers or text."""
        with self._fitting():
            y = column_or_1d(checked_target(y, None), warn=True)
            check_classification_targets(y)
            labels, places = np.unique(y, return_inverse=True)
            if len(labels) < 2:
                raise InputError("y has only one class. A classifier needs two.")
            targets, classes = label_targets(places, range(len(labels))), [*map(str, labels)]
            self._fit(
                X, targets, sample_weight, groups, time, ["class"], classes, label_type=y.dtype.str
            )
            self.classes_ = labels
        return self

    def decision_function(self, X: Any) -> Array:
        """Shape (rows, classes); for two classes (rows,), positive for the second."""
        features = self._features(X)
        scores = self._model.scores(features)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        features = self._features(X)
        return self.classes_[self._model.class_places(features)]

    def predict_proba(self, X: Any) -> Array:
        """Shape (rows, classes): the scores, calibrated on held-out rows."""
        features = self._features(X)
        return self._model.probabilities(features)


def load(path: File) -> KernelRidgeCV | KernelRidgeClassifierCV:
    """The fitted estimator in a file from `save`, or in a study's folder or its model.npz.

    It finds its columns in a DataFrame by name, as `eigenalign predict` does in a file.
    """
    model = FittedModel.load(path)
    if not model.classes:
        return KernelRidgeCV.from_model(model)
    classifier = KernelRidgeClassifierCV.from_model(model)
    classifier.classes_ = model.labels()
    return classifier
