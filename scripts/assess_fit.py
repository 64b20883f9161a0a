"""Fit a study's kernel at every ridge; store the best model, and diagnose it."""

from pathlib import Path
from typing import Any

from eigenalign.core.model import Jackknife, Model
from eigenalign.data.models import StoredModel
from eigenalign.data.parquet import save_table
from eigenalign.data.samples import load_sample
from eigenalign.data.spectra import load_modes
from eigenalign.data.store import load_json, load_matrix, save_json
from eigenalign.data.studies import column_table, load_description
from eigenalign.data.tables.schema import Schema
from eigenalign.pipeline.job import progress, run
from eigenalign.study.assessment import assess
from eigenalign.study.labels import Labels
from eigenalign.study.options import Options
from eigenalign.study.scoring import sweep
from eigenalign.study.selection import Choice


def main(model: str, summary: str, *tables: str, device: str, **given: Any) -> None:
    options = Options(**given["options"], device=device)
    sample, (lines, about) = load_sample(given["sample"]), load_description(given["sample"])
    choice = Choice.from_plain(load_json(given["choice"]), device)
    schema = Schema.from_plain(about["schema"])
    labels = Labels(lines, about["targets"], about["classes"])

    progress("choosing the ridge")
    found = sweep(
        sample, choice.route, options, load_modes(given["spectrum"], choice.route, sample)
    )
    jackknife = None if labels.classes else Jackknife.of(found.best, sample, options.seed)
    fitted = Model.of(found.best, choice.route, sample, jackknife)
    StoredModel(fitted, schema, about["names"], labels.targets, labels.classes).save(model)

    findings = assess(sample, options, choice, found, [*map(load_matrix, given["audits"])], labels)
    findings.summary["notices"] += about["notices"]
    findings.tables["columns"] = column_table(schema, about["roles"])
    save_json(summary, findings.summary)
    for file in tables:
        save_table(file, findings.tables[Path(file).stem])


run(main, globals())
