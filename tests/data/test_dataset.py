import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from eigenalign.data.dataset import Dataset
from eigenalign.data.frames import as_table
from eigenalign.data.tables.roles import to_dataset
from eigenalign.options import Roles


def test_a_stored_data_set_can_be_encoded_without_a_fold(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5, None, 90, 99], "wood": [*"aabbc"], "y": np.arange(5) / 3})
    to_dataset(as_table(frame), Roles(["y"], keep=["wood"])).save(tmp_path / "d.npz")
    dataset = Dataset.load(tmp_path / "d.npz")
    assert dataset.sample.features[2, 0] == 46.25
    features = dataset.encoded_from(np.arange(5) < 3).sample.features
    assert features[2, :2].tolist() == [2, 1], "the median of the other rows, and the mark"
    assert_array_equal(features[4, 2:], [2 / 3, 1 / 3, 0], "a value that those never saw")
