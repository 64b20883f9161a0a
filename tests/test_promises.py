"""What was written for the first release, or by it, must keep working.

tests/released holds a config, and the studies and predictions that release made from made-up rows.
Nothing there is ever regenerated.
"""

import runpy
import shutil

import pandas as pd
import pytest
import yaml
from workflows import ROOT, Project

from eigenalign.cli import main
from eigenalign.data.parquet import load_table

RELEASED = ROOT / "tests/released"
STUDIES = ["dense", "low-rank", "classes", "precomputed"]


def test_a_program_for_the_release_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert runpy.run_path(RELEASED / "program.py")["model"].alpha_ == 0.01


@pytest.mark.parametrize("name", STUDIES)
def test_a_stored_study_predicts_as_it_did(name, tmp_path):
    new = RELEASED / ("new.npz" if name == "precomputed" else "new.csv")
    assert main(["predict", str(RELEASED / name), str(new), "--out", str(tmp_path / "p.csv")]) == 0
    then = pd.read_csv(RELEASED / name / "predicted.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "p.csv")[list(then)], then, rtol=1e-9)


@pytest.mark.xdist_group("released")
def test_the_released_config_gives_every_key_table_and_column_that_it_gave(tmp_path):
    project = Project(shutil.copytree(RELEASED, tmp_path / "project"))
    project.config = yaml.safe_load((RELEASED / "config.yaml").read_text())
    project.run("studies")
    for name in STUDIES:
        now = project.folder / "results/studies" / name
        for file in ("summary.json", "provenance.json"):
            keys = [set(yaml.safe_load((at / file).read_text())) for at in (RELEASED / name, now)]
            assert keys[0] <= keys[1]
    tables = list(RELEASED.glob("dense/tables/*"))
    assert len(tables) == 10
    for file in tables:
        rebuilt = load_table(project.folder / "results/studies/dense/tables" / file.name)
        assert set(load_table(file)) <= set(rebuilt)
