"""Figure 2: the reconstruction error vanishes once the kernel's rank reaches the target."""

import numpy as np
import pandas as pd

from eigenalign.paper.stored_pool import StoredPool


def figure2(cases: list[StoredPool], highest_rank: int) -> pd.DataFrame:
    """The targets have length 1, so dividing by their mean square gives the summed error."""
    return pd.concat(
        case.table(
            highest_rank=highest_rank,
            ridge=case.fit["ridge"][:, None],
            repeat=np.arange(len(case.fit["target_power"])),
            squared_error_sum=case.fit["reconstruction"] / case.fit["target_power"],
        )
        for case in cases
    )
