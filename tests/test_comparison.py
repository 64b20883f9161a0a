import numpy as np
import pandas as pd
import pytest

from eigenalign.cli import main
from eigenalign.data.parquet import save_table

TABLE = pd.DataFrame(
    {"name": ["a", "b", "c"], "error": [1, 4e-8, np.inf], "rounding_noise": [False, False, True]}
)


@pytest.mark.parametrize(
    ("other", "status", "said"),
    [
        (TABLE.assign(error=[1 + 1e-9, 4e-8, 7]), 0, "agree"),
        (TABLE.assign(error=[1, 5e-8, np.inf]), 1, "error differs in 1 of 2 rows, first in row 1"),
        (TABLE.assign(name=["a", "x", "c"]), 1, "b against x"),
        (TABLE[:2], 1, "3 rows against 2"),
        (TABLE.assign(more=1), 1, "the columns differ (more)"),
    ],
)
def test_compare(other, status, said, tmp_path, capsys):
    save_table(tmp_path / "a/results/t.parquet", TABLE)
    save_table(tmp_path / "b/t.parquet", other)
    assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b")]) == status
    assert said in capsys.readouterr().out


def test_empty_folders_do_not_agree(tmp_path):
    assert main(["compare", str(tmp_path), str(tmp_path)]) == 2
