"""The page that reports a study."""

from typing import Any

from pandas import DataFrame

from eigenalign.report import study_figures as draw
from eigenalign.report.page import fill
from eigenalign.report.style import render, styled


def study_page(title: str, summary: dict[str, Any], tables: dict[str, DataFrame]) -> str:
    """One page that needs no other file."""
    with styled():
        figures = {
            "spectrum": draw.spectrum(tables["spectrum"], summary["ridge"]),
            "power": draw.power(tables["spectrum"]),
            "error_split": draw.error_split(tables["error_split"]),
            "stability": draw.stability(tables["stability"]),
            "ridge_path": draw.ridge_path(tables["ridge_path"], **summary["baselines"]),
            "kernels": draw.kernels(tables["kernels"]),
            "forecast": draw.forecast(tables["learning_curve"], tables["forecast"], summary["mse"]),
        }
        pictures = {name: render(figure, "png") for name, figure in figures.items()}
    return fill("study.html", title=title, summary=summary, tables=tables, pictures=pictures)
