"""The commands and their flags. A flag that is not given takes the default of its config key."""

from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Any

import eigenalign

_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}


def parser() -> ArgumentParser:
    """The parser of every command but `run`, whose flags are Snakemake's."""
    top = ArgumentParser("eigenalign", description="Spectral analysis of kernel ridge regression.")
    top.add_argument("--version", action="version", version=f"eigenalign {eigenalign.__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, **texts: Any) -> ArgumentParser:
        return commands.add_parser(
            name, help=purpose, description=purpose, argument_default=SUPPRESS, **texts
        )

    _study(
        command(
            "study",
            "choose a kernel and ridge for a table, and explain the error",
            usage="%(prog)s FILE --target COL --out DIR [options] [-- SNAKEMAKE FLAGS]",
            epilog="A column is a name, a position from 1, first or last.",
        )
    )

    predict = command("predict", "apply a study to new rows")
    predict.add_argument("study", type=Path, metavar="DIR", help="the folder that a study wrote")
    predict.add_argument("file", type=Path, metavar="FILE", help="the new rows")
    predict.add_argument("--out", type=Path, required=True, metavar="CSV", help="where to write")
    predict.add_argument("--coverage", type=float, default=0.9, help="of the intervals (0.9)")
    _reading(predict)

    command(
        "run",
        "rebuild the paper and the studies in config.yaml",
        usage="%(prog)s --cores N [TARGET ...] [SNAKEMAKE FLAGS]",
        epilog="Every flag goes to Snakemake; 'snakemake --help' lists them. A target is paper, "
        "studies, or an experiment such as figure4.",
    )

    init = command("init", "write a commented config.yaml and the cluster profiles")
    init.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR")

    compare = command("compare", "say whether two runs' tables agree within rounding")
    compare.add_argument("first", type=Path, metavar="DIR_A")
    compare.add_argument("second", type=Path, metavar="DIR_B")
    compare.add_argument("--tolerance", type=float, default=1e-6, help="relative (1e-6)")
    return top


def _study(study: ArgumentParser) -> None:
    study.add_argument("file", metavar="FILE", help="delimited text, a workbook, Parquet or .npz")
    study.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    study.add_argument("--wanted", metavar="MSE", help="estimate the rows that this error takes")

    add = study.add_argument_group("columns").add_argument
    add("--target", required=True, metavar="COL", help="what to predict", **_SEVERAL)
    add("--group", metavar="COL", help="rows with one value here are held out together")
    add("--weight", metavar="COL", help="how much each row counts")
    add("--drop", metavar="COL", help="never use as an input", **_SEVERAL)
    add("--keep", metavar="COL", help="use though it looks like an identifier", **_SEVERAL)
    add("--task", choices=["auto", "regression", "classes"], help="what the target holds")
    _reading(study)

    add = study.add_argument_group("search").add_argument
    add("--kernel", metavar="NAME", help="families to compare, or precomputed", **_SEVERAL)
    add("--gamma", help="fix the bandwidth")
    add("--ridges", metavar="Z", help="try only these ridges", **_SEVERAL)
    add("--no-intercept", dest="intercept", action="store_false", help="fit no constant term")
    add("--scaling", choices=["auto", "standard", "none"], help="of the inputs")
    add("--seed", metavar="N", help="fixes every random draw (0)")

    add = study.add_argument_group("computing").add_argument
    add("--route", choices=["auto", "dense", "low-rank"], help="auto is dense to 10,000 rows")
    add("--landmarks", metavar="N", help="the size of the low-rank route (2000)")
    add("--device", help="cpu or cuda")
    add("--cores", metavar="N", help="how many to use (all)")


def _reading(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading the file, where it is ambiguous").add_argument
    add("--header", type=int, metavar="LINE", help="the line that names the columns; 0 for none")
    add("--separator", metavar="CHAR", help="a character, tab or space")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--dates", choices=["dmy", "mdy"], help="whether the day or the month comes first")
    add("--encoding", metavar="NAME", help="of a text file that is not UTF-8")
    add("--sheet", metavar="NAME", help="of a workbook")
