"""Forecast a study's error, and sum the study up."""

from eigenalign.data.parquet import load_tables, save_table
from eigenalign.data.store import load_json, save_json
from eigenalign.pipeline.job import run
from eigenalign.study.assessment import Findings
from eigenalign.study.verdict import conclude


def main(summary: str, forecast: str, *, fit: list[str], wanted: float | None) -> None:
    _, assessment, *tables = fit
    findings = conclude(Findings(load_json(assessment), load_tables(tables)), wanted)
    save_json(summary, findings.summary)
    save_table(forecast, findings.tables["forecast"])


run(main, globals())
