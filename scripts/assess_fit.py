"""Fit a study's kernel at every ridge; store the best model, and diagnose it."""

from pathlib import Path
from typing import Any

from eigenalign.data.dataset import Dataset
from eigenalign.data.parquet import save_table
from eigenalign.data.spectra import load_modes
from eigenalign.data.store import load_json, load_matrix, save_json
from eigenalign.options import Search
from eigenalign.pipeline.script import Files, run
from eigenalign.study.choice import Choice
from eigenalign.study.run import run_study


def main(read: Files, write: Files, **options: Any) -> None:
    dataset, search = Dataset.load(read.dataset), Search(**options)
    choice = Choice.from_state(load_json(read.choice), search.device)
    stored = load_modes(read.eigenvalues, read.eigenvectors, search.device)
    modes = choice.solver.restore(choice.kernel, dataset.sample, **stored)
    audits = [load_matrix(file) for file in read.audits]

    study = run_study(dataset, search, choice=choice, modes=modes, audits=audits)
    study.model().save(write.model)
    findings = study.assess()
    save_json(write.assessment, findings.summary)
    for file in write.tables:
        save_table(file, findings.tables[Path(file).stem])


run(main, globals())
