"""The held-out prediction of each row and target."""

import numpy as np
import pandas as pd

from eigenalign.study.evidence import Evidence
from eigenalign.study.findings import Findings
from eigenalign.study.page import Page


def table(evidence: Evidence) -> pd.DataFrame:
    dataset, targets = evidence.dataset, evidence.sample.targets
    count = len(dataset.outputs)
    codes = np.tile(np.arange(count), len(targets))
    return pd.DataFrame(
        {
            "row": np.repeat(dataset.ids, count),
            "target": pd.Categorical.from_codes(codes, pd.Index(dataset.outputs)),
            "actual": targets.ravel(),
            "predicted": (targets - evidence.residuals).ravel(),
        }
    )


def show(page: Page, findings: Findings) -> None:
    page.heading("Single rows")
    page.paragraph(
        "Each row's held-out prediction is in tables/predictions.parquet. A row's number is its "
        "line in a text file or a sheet, and otherwise counts from 1."
    )
