"""The steps of a study, from a user's file to its report."""

from dataclasses import fields, replace
from typing import Any

from eigenalign.data.tables.reading import Reading
from eigenalign.data.tables.survey import Survey, survey
from eigenalign.errors import InputError
from eigenalign.pipeline.pools import cached_checksum, provenance_step
from eigenalign.pipeline.resources import READING, SMALL, Cost
from eigenalign.pipeline.steps import Step
from eigenalign.settings.config import Config
from eigenalign.settings.study import Study
from eigenalign.study.options import AUDITED_GROUPS, FOLDS, Options

_ROLES = {"target", "weight", "group", "drop", "keep", "task"}
_SEARCH_OPERATIONS = 1e12
STUDY_TABLES = (
    *("columns", "kernels", "spectrum", "error_split", "stability", "ridge_path"),
    *("predictions", "worst_rows", "learning_curve"),
)


def study_steps(config: Config, study: Study) -> list[Step]:
    """The steps whose outputs make up results/studies/NAME."""
    size = survey(study.file)
    chosen = study.model_dump(include={field.name for field in fields(Options)})
    chosen |= {"seed": config.seed}
    if size.kernel and study.kernel == ["auto"]:
        chosen["kernel"] = ["precomputed"]
    options = Options(**chosen, device=config.device)
    costs = _costs(size, options)

    sample = Step(
        "read_table",
        {
            "source": study.file.suffix.lower(),
            "checksums": [cached_checksum(study.file)],
            "reading": study.model_dump(include={field.name for field in fields(Reading)}),
            "roles": study.model_dump(include=_ROLES) | {"precomputed": options.precomputed},
        },
        costs["reading"],
        hints={"path": str(study.file)},
    )
    shared: dict[str, Any] = {"sample": sample, "device": config.device}
    choice = Step("select_kernel", shared | {"options": chosen}, costs["search"])
    matrix = Step("build_kernel", shared | {"kernel": choice}, costs["fit"])
    spectrum = Step("decompose_kernel", shared | {"choice": choice, "matrix": matrix}, costs["fit"])
    audits = [
        Step("audit_search", shared | {"options": chosen, "fold": fold}, costs["audit"])
        for fold in range(0 if _low_rank(size, options) else FOLDS)
    ]
    found = {"options": chosen, "choice": choice, "spectrum": spectrum, "audits": audits}
    fit = Step("assess_fit", shared | found, costs["fit"], study.name)
    verdict = Step("give_verdict", {"fit": fit, "wanted": study.wanted}, READING, study.name)
    page = {"fit": fit, "verdict": verdict, "title": study.file.name}
    steps = [fit, verdict, Step("write_study_report", page, READING, study.name)]

    resolved = config.model_dump(mode="json", include={"format_version", "seed", "device"})
    resolved["studies"] = [study.model_dump(mode="json")]
    return [*steps, provenance_step(f"results/studies/{study.name}/provenance", resolved, steps)]


def study_targets(config: Config) -> dict[str, list[Step]]:
    """What the target "studies" builds."""
    steps = []
    for study in config.studies:
        try:
            steps += study_steps(config, study)
        except InputError as error:
            raise InputError(f"Study {study.name}: {error}") from None
    return {"studies": steps}


def _costs(size: Survey, options: Options) -> dict[str, Cost]:
    """What the jobs may need. Categories can widen a table beyond this; a retry asks for more."""
    numbers, base = 4 * size.cells + 40 * size.rows, 1000 if options.device == "cpu" else 3000
    rows, squares, operations = size.rows, 4.0, 20.0 * size.rows**3
    if options.low_rank(size.rows):
        # Empty lines count as rows here, so near the limit the dense route is allowed for.
        rows = max(options.landmarks, SMALL + 1) if _low_rank(size, options) else options.dense_rows
        squares = 4 + 16 * (options.landmarks / rows) ** 2
        operations = 20.0 * rows**3 + 30 * size.rows * options.landmarks**2
    fit = Cost(rows, squares, (operations + _SEARCH_OPERATIONS) / rows**3, numbers, base)
    reading = Cost(rows, 0, 5000 * size.cells / rows**3, numbers + size.text_bytes / 2, 700, True)
    return {
        "reading": reading,
        "search": replace(fit, serial=size.rows <= AUDITED_GROUPS),  # to run beside its audits
        "audit": replace(fit, cubes=3 * fit.cubes, serial=True),
        "fit": fit,
    }


def _low_rank(size: Survey, options: Options) -> bool:
    """Whether the low-rank route is taken even if half of the rows turn out to be unusable."""
    return options.low_rank(size.rows // 2)
