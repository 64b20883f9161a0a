"""The paper's rebuild as named targets: each experiment alone, and the whole with its report."""

from typing import Any

from eigenalign.data.catalogue import IMAGE_SETS
from eigenalign.pipeline.experiments import experiment_tables, table
from eigenalign.pipeline.pools import provenance_step
from eigenalign.pipeline.resources import READING
from eigenalign.pipeline.steps import Step
from eigenalign.settings.config import Config

_PAPERS_PANELS = ("CIFAR10", "FashionMNIST", "SVHN")
# The modules of `eigenalign.report`, and the figures that each draws.
_FIGURES = {
    "figures": [f"figure{number}" for number in range(1, 8)],
    "controls": ["gaps", "bandwidth", "ridge_on_labels"],
    "theory": ["bounds", "lemmas", "rivals", "attribution"],
    "extensions": ["noise", "missing", "shrinkage"],
}


def paper_targets(config: Config) -> dict[str, list[Step]]:
    """What each experiment's name builds, and what "paper" does."""
    built = experiment_tables(config)
    tables = {step.name: step for steps in built.values() for step in steps}
    for module, names in _FIGURES.items():
        for name in names:
            source = tables["bound_points" if name == "bounds" else name]
            arguments = {"function": f"report.{module}:{name}"}
            built[name].append(Step("draw_figure", [source], arguments, READING, name))
    built["table2"].append(Step("typeset_table", [tables["table2"]], {}, name="table2"))

    chosen = [step for name in config.paper.experiments for step in built[name]]
    evidence = {step.name: step for step in chosen if step.rule == "tabulate"}
    claims = table("claims", "ledger", tables=evidence, thresholds=config.paper.claims)
    report = Step(
        "write_report",
        [*evidence.values(), claims, *(step for step in chosen if step.rule == "draw_figure")],
        {
            "settings": {name: _settings(config, name) for name in config.paper.experiments},
            "lacking": _lacking_panels(config),
        },
        READING,
        name="",
    )
    built["paper"] = [*chosen, claims, report]

    resolved = config.model_dump(mode="json", exclude={"studies"})
    return {
        name: [*steps, provenance_step(_provenance_file(name), resolved, steps)]
        for name, steps in built.items()
    }


def _provenance_file(target: str) -> str:
    return "results/paper/provenance" + ("" if target == "paper" else f".{target}")


def _settings(config: Config, experiment: str) -> dict[str, Any]:
    """An experiment's settings, with the data sets and kernels that they name."""
    section = getattr(config.paper, "bounds" if experiment == "rivals" else experiment, None)
    if section is None:
        return {}
    settings: dict[str, Any] = section.model_dump(mode="json") | {"seed": config.seed}
    for place in [dict(settings), *settings.get("pools", [])]:
        for name in filter(None, [place.get("dataset"), *place.get("datasets", [])]):
            dataset = config.datasets[name]
            shown = dataset.model_dump(mode="json", exclude_unset=True, exclude_none=True)
            settings[name] = shown | ({"path": dataset.path.name} if dataset.path else {})
        for name in filter(None, [place.get("kernel"), *place.get("kernels", [])]):
            settings[name] = config.kernels[name].model_dump(exclude_none=True)
    return settings


def _lacking_panels(config: Config) -> list[str]:
    built = config.paper.figure5.datasets if "figure5" in config.paper.experiments else []
    present = {config.datasets[name].source for name in built}
    return [IMAGE_SETS[source].title for source in _PAPERS_PANELS if source not in present]
