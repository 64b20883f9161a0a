"""Missing inputs, which the paper leaves open: imputation as a perturbation of the kernel."""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer, SimpleImputer

from eigenalign.core.perturbation import Fit, Perturbation
from eigenalign.core.resampling import complement, training_sets
from eigenalign.core.streams import Stream
from eigenalign.errors import InputError
from eigenalign.paper.stored_pool import StoredPool

_IMPUTERS = {"mean": SimpleImputer, "neighbours": KNNImputer}


def missing(
    case: StoredPool, train: int, ridge: float, fractions: list[float], repeats: int, seed: int
) -> pd.DataFrame:
    """The fit on imputed training inputs, with the fit on the complete ones as its reference."""
    if not case.kernel.form.takes_features:
        raise InputError("A precomputed kernel has no inputs to lose. Change paper.missing.kernel.")
    features, labels, tables = case.sample.features, case.sample.targets[:, 0], []
    for repeat, rows in enumerate(training_sets(len(labels), train, repeats, seed)):
        test, complete = complement(len(labels), rows), features[rows]
        chance = Stream.MISSING_CELLS.generator(seed, repeat).random(complete.shape)
        reference = Fit(
            case.kernel(complete), labels[rows], case.kernel(features[test], complete), ridge
        )
        for (name, imputer), fraction in product(_IMPUTERS.items(), fractions):
            holed = np.where(chance < fraction, np.nan, complete)
            filled = np.ascontiguousarray(imputer(keep_empty_features=True).fit_transform(holed))
            actual = Fit(
                case.kernel(filled), labels[rows], case.kernel(features[test], filled), ridge
            )
            pair = Perturbation(actual, reference)
            change, bound = np.abs(actual.predictions - reference.predictions), pair.residual()
            table = case.table(
                imputer=[name],
                fraction=fraction,
                repeat=repeat,
                relative_norm=pair.norm / reference.values[0],
                change=change.mean(),
                bound=bound.mean(),
                violations=np.sum(change > bound + 1e-9),
                test_error=np.mean((actual.predictions - labels[test]) ** 2),
            )
            tables.append(table)
    return pd.concat(tables)
