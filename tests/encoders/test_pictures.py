import json

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from numpy.testing import assert_allclose

from eigenalign import InputError, KernelRidgeClassifierCV, load
from eigenalign.data.frames import as_table
from eigenalign.data.tables.roles import read_dataset
from eigenalign.encoders import pretrained
from eigenalign.encoders.kinds.embedded import Embedded
from eigenalign.options import Reading, Roles

pytestmark = [pytest.mark.filterwarnings("ignore:Read '"), pytest.mark.xdist_group("pictures")]


@pytest.fixture
def pictures(tmp_path):
    """Red and blue ones, of several sizes, in a subfolder for each colour."""
    rng, rows = np.random.default_rng(0), []
    for place in range(24):
        colour, shades = ["red", "blue"][place % 2], rng.integers(120, size=(20 + place, 30, 3))
        shades[..., 2 * (place % 2)] += 120
        (file := tmp_path / "pictures" / colour / f"{place}.png").parent.mkdir(
            exist_ok=True, parents=True
        )
        PIL.Image.fromarray(shades.astype(np.uint8)).save(file)
        rows.append((str(file), colour))
    return pd.DataFrame(rows, columns=["photo", "class"])


def dataset(path):
    return read_dataset(path, Roles(["class"]), Reading())


def test_a_folder_is_a_table_whose_paths_count_from_it(pictures, tmp_path):
    (tmp_path / "pictures/red/._0.png").write_text("what macOS leaves")
    relative = pictures.photo.str.removeprefix(f"{tmp_path}/").str.replace("/", "\\")
    pictures.assign(photo=relative).sort_values("photo").to_csv(tmp_path / "t.csv", index=False)
    folder, table = dataset(tmp_path / "pictures"), dataset(tmp_path / "t.csv")
    assert folder.classes == ["blue", "red"]
    assert_allclose(folder.sample.features, table.sample.features)
    channels = folder.sample.features[0].reshape(-1, 3).mean(axis=0)
    assert_allclose(channels, np.array([60, 60, 180]) / 255, atol=0.03)


def test_grey_at_16_bits_and_transparency(tmp_path):
    PIL.Image.fromarray(np.full((4, 4), 2**14, np.uint16)).save(tmp_path / "deep.png")
    PIL.Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    PIL.Image.new("L", (4, 4), 51).save(tmp_path / "grey.png")
    (tmp_path / "t.csv").write_text("photo,class\ndeep.png,a\nclear.png,b\ngrey.png,a\n")
    assert_allclose(dataset(tmp_path / "t.csv").sample.features[:, 0], [0.25, 1, 0.2], atol=0.01)


def test_a_broken_or_missing_image_is_named(pictures, tmp_path):
    pictures.to_csv(tmp_path / "t.csv", index=False)
    (file := tmp_path / "pictures/blue/3.png").write_bytes(file.read_bytes()[:200])
    with pytest.raises(InputError, match=r"blue/3.png' \(column 'photo', row 5\)"):
        dataset(tmp_path / "t.csv")
    file.unlink()
    with pytest.raises(InputError, match="row 5 is no file"):
        dataset(tmp_path / "t.csv")


def save_network(folder, seed):
    timm = pytest.importorskip("timm", reason="the images extra is not installed")
    pytest.importorskip("torch").manual_seed(seed)
    network = timm.create_model("test_resnet", zero_init_last=False)
    timm.models._hub.save_for_hf(network, folder, safe_serialization=True)
    pretrained.network.cache_clear()


def test_a_model_checks_that_its_network_is_the_same(pictures, tmp_path):
    save_network(tmp_path / "net", seed=0)
    model = KernelRidgeClassifierCV(embed=tmp_path / "net").fit(
        pictures[["photo"]], pictures["class"]
    )
    model.save(tmp_path / "m.npz")
    assert load(tmp_path / "m.npz").score(pictures, pictures["class"]) == 1
    assert model.diagnose().summary["blocks"] == ["photo: pixels", "photo: net"]
    save_network(tmp_path / "net", seed=1)
    with pytest.raises(InputError, match="no longer gives the features"):
        load(tmp_path / "m.npz").predict(pictures)


def test_pickled_weights_and_a_models_own_code_are_refused(tmp_path):
    save_network(folder := tmp_path / "net", seed=0)
    with pytest.raises(InputError, match=r"Name a sentence model|needs the 'text' extra"):
        pretrained.network(str(folder), "text", "cpu")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickled weights"):
        pretrained.network(str(folder), "image", "cpu")
    pytest.importorskip("sentence_transformers", reason="the text extra is not installed")
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").touch()
    (folder / "modules.json").write_text(json.dumps([{"type": "own.Module"}]))
    with pytest.raises(InputError, match=r"own\.Module, which is never run"):
        pretrained.network(str(folder), "text", "cpu")


def embedded(model, kind, cells):
    try:
        pretrained.network(model, kind, "cpu")
    except InputError as error:
        if "Hugging Face Hub" not in str(error) and "extra" not in str(error):
            raise
        pytest.skip(f"{model} cannot be had here")
    table = as_table(pd.DataFrame({"cell": cells}))
    return Embedded.featurise(table.cells, "cell", model, kind, "cpu").values


def test_a_sentence_model_by_name():
    texts = ["A dog runs in the park.", "The puppy is playing outside.", "Interest rates rose."]
    rows = embedded("sentence-transformers/all-MiniLM-L6-v2", "text", texts)
    assert rows.shape == (3, 384)
    assert rows[0] @ rows[1] > rows[0] @ rows[2] + 0.2


def test_an_image_model_by_name_gives_timms_features(pictures):
    rows = embedded("timm/resnet18.a1_in1k", "image", pictures.photo[:2])
    import timm

    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    prepared = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    expected = network(prepared(PIL.Image.open(pictures.photo[1]))[None]).detach()[0]
    assert_allclose(rows[1], expected, atol=1e-4)
