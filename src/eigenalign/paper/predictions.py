"""Figure 4: predictions for a target on leading eigenvectors and one on trailing ones."""

import numpy as np
import pandas as pd

from eigenalign.paper.stored_pool import StoredPool


def figure4(case: StoredPool, sums: list[list[int]]) -> pd.DataFrame:
    """One row for each image and target in the first split, with the errors over all splits."""
    fit = case.fit
    rows = np.arange(len(fit["first_targets"]))[:, None]
    trained = np.isin(rows, fit["first_training_set"])
    train, test = (fit[f"{part}_error"][:, 0] / fit["target_power"] for part in ("train", "test"))
    formulas = [" ".join(f"{'+-'[r < 0]} u{abs(r)}" for r in ranks).lstrip("+ ") for ranks in sums]
    return case.table(
        target=["leading", "trailing"],
        formula=formulas,
        rounding_noise=fit["rounding_noise"],
        row=rows,
        part=np.where(trained, "train", "test"),
        truth=fit["first_targets"],
        prediction=fit["first_targets"] - fit["first_residuals"][0],
        relative_error=np.where(trained, train.mean(axis=0), test.mean(axis=0)),
        relative_error_sd=np.where(trained, train.std(axis=0), test.std(axis=0)),
    )
