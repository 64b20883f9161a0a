"""Table 2: reconstruction against generalization for four kernels on the real labels."""

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.ridge import fit_path
from eigenalign.data.samples import load_sample
from eigenalign.paper.stored_pool import StoredPool

_PRINTED = {"K1": (0.08, 0.382), "K2": (0.106, 0.279), "K3": (4.6e-6, 0.193), "K4": (4.0e-8, 1.99)}


def table2(cases: list[StoredPool]) -> pd.DataFrame:
    """A delta kernel gets a second row, for the reading that explains the paper's 1.99."""
    rows = []
    for case in cases:
        name, labels = case.labels["kernel"], case.sample.targets
        path = fit_path(case.spectrum, labels, case.fit["ridge"])
        if "held_out" in case.files:
            test = load_sample(case.files["held_out"])
            across = case.kernel.against(test.features, case.kernel.centres(case.sample))
            error = np.mean((path.predict(across)[0] - test.targets) ** 2)
            method, truth = f"{len(test)} held-out images", test.targets
        else:
            error, method, truth = case.fit["leave_one_out"].mean(), "leave-one-out", labels
        printed = _PRINTED.get(name, (np.nan, np.nan))
        row = case.labels | {
            "reconstruction": case.fit["reconstruction"].mean(),
            "generalization": error,
            "method": method,
            "paper_reconstruction": printed[0],
            "paper_generalization": printed[1],
        }
        rows.append(row)
        if case.kernel.family == "delta":
            shuffled = _shuffled_error(path.fitted()[0], truth)
            method = "test row j takes training row j's fit, averaged over orders"
            rows.append(
                row | {"kernel": f"{name} by index", "generalization": shuffled, "method": method}
            )
    return pd.DataFrame(rows)


def _shuffled_error(fitted: Array, truth: Array) -> float:
    """The mean of (fitted_i - truth_j)^2 over all pairs i, j."""
    bias = fitted.mean(axis=0) - truth.mean(axis=0)
    return float(np.mean(fitted.var(axis=0) + truth.var(axis=0) + bias**2))
