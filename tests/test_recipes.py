"""The three recipes of docs/architecture.md, followed in a copy of the source."""

import re
import subprocess

import numpy as np
import pandas as pd
from workflows import ROOT, Project

IMPORTS = """
from dataclasses import dataclass
import numpy as np
import pandas as pd
Array = Cells = Notice = Evidence = Findings = Page = object
"""
RECIPES = [
    ("kernels/families/cauchy.py", '"given"', "kernels.families.stationary import Stationary"),
    ("encoders/kinds/colour.py", '"category"', "encoders.encoder import Encoder"),
    ("study/sections/bias.py", '"columns"', "study.page import Page"),
]


def test_each_takes_one_file_and_one_line(tmp_path):
    project = Project(tmp_path / "project")
    package = project.own_code() / "src/eigenalign"
    page = (ROOT / "docs/architecture.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    for (name, neighbour, base), block in zip(RECIPES, blocks, strict=True):
        (file := package / name).write_text(f"{IMPORTS}from eigenalign.{base}\n{block}")
        listing = file.with_name("__init__.py")
        listing.write_text(listing.read_text().replace(neighbour, f'"{file.stem}", {neighbour}'))

    shades = np.random.default_rng(0).integers(256, size=(40, 3))
    table = pd.DataFrame({"paint": ["#" + bytes(list(row)).hex() for row in shades]})
    table.assign(y=shades[:, 0]).to_csv(project.folder / "t.csv", index=False)
    for words in ("study t.csv --target y --kernel cauchy --out s", "predict s t.csv --out p.csv"):
        command = [*project.command, *words.split()]
        subprocess.run(command, cwd=project.folder, env=project.environment, check=True)

    assert np.allclose(pd.read_csv(project.folder / "p.csv").prediction, shades[:, 0], atol=1)
    assert len(pd.read_parquet(project.folder / "s/tables/bias.parquet")) == 1
    report = (project.folder / "s/report.html").read_text()
    assert all(text in report for text in ("cauchy kernel", "red, green and blue", "<h2>Bias"))
