import ast

import pytest
from workflows import ROOT

from eigenalign.pipeline.fingerprint import imported_names

PACKAGE = ROOT / "src/eigenalign"
# From the bottom up. Names on one line may import each other, unless they are kept APART.
LAYERS = [
    {"errors", "limits", "notices"},
    {"options", "extras", "memory"},
    {"core"},
    {"kernels"},
    {"encoders"},
    {"data"},
    {"settings"},
    {"paper", "study"},
    {"estimators"},
    {"report"},
    {"pipeline", "prediction", "suggestion", "comparison"},
    {"flags"},
    {"cli"},
    {"__init__", "__main__"},
]
APART = [("paper", "study"), ("study", "paper"), ("encoders", "kernels")]
HEIGHTS = {name: height for height, layer in enumerate(LAYERS) for name in layer}


@pytest.mark.parametrize("part", [p.stem for p in PACKAGE.iterdir() if p.name != "__pycache__"])
def test_imports_point_down(part):
    for file in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for name in imported_names(ast.parse(file.read_text())):
            other = name.partition(".")[0]
            assert HEIGHTS[other] <= HEIGHTS[part], f"{file.name} imports {name}"
            assert (part, other) not in APART, f"{file.name} imports {name}"


def test_the_core_knows_no_files_tables_or_plots():
    for file in PACKAGE.glob("core/*.py"):
        nodes = ast.walk(ast.parse(file.read_text()))
        imports = [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
        libraries = {statement.split()[1].partition(".")[0] for statement in imports}
        assert libraries.isdisjoint({"pandas", "pathlib", "matplotlib", "pyarrow"}), file.name


def test_the_paper_reads_no_files_and_its_drawings_see_only_tables():
    for folder, forbidden in (
        ("paper", {"data"}),
        ("report/experiments", {"core", "kernels", "paper"}),
    ):
        for file in PACKAGE.glob(f"{folder}/**/*.py"):
            names = imported_names(ast.parse(file.read_text()))
            assert forbidden.isdisjoint(name.partition(".")[0] for name in names), file.name
