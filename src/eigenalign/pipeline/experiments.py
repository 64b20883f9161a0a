"""The steps of one experiment: the pools that it needs, its tables and its figure."""

from collections.abc import Callable
from functools import cache
from typing import Any

from eigenalign.paper.catalogue import Experiment, experiments, parameters
from eigenalign.pipeline.config import Config
from eigenalign.pipeline.pools import PoolSteps
from eigenalign.pipeline.resources import READING, Cost
from eigenalign.pipeline.steps import Step
from eigenalign.report.outline import outline


def table_steps(config: Config) -> dict[str, Step]:
    """Every table of every experiment, by its name."""
    owners = {name: one for one in experiments().values() for name in one.tables}

    @cache
    def step(name: str) -> Step:
        return _table(config, owners[name], name, step)

    return {name: step(name) for name in owners}


def figure_steps(name: str, tables: dict[str, Step]) -> list[Step]:
    """The step that draws an experiment's figure, if it has one."""
    if not (drawn_from := outline(name).drawn_from):
        return []
    function = {"function": f"report.experiments.{name}:draw"}
    return [Step("draw_figure", [tables[drawn_from]], function, READING, name)]


def _table(config: Config, owner: Experiment, name: str, step_of: Callable[[str], Step]) -> Step:
    takes, settings = parameters(owner.tables[name]), config.settings_of(owner)
    arguments: dict[str, Any] = {
        "function": f"paper.experiments.{owner.name}:{name}",
        "tables": {one: step_of(one) for one in takes if one not in ("settings", "pools")},
    }
    if settings and "settings" in takes:
        arguments["settings"] = settings.model_dump(mode="json")
    pools = [PoolSteps(config, need) for need in owner.needs(settings) if "pools" in takes]
    if pools:
        arguments["pools"] = [pool.handed() for pool in pools]
    rows = max((pool.rows_read for pool in pools), default=0)
    cost = Cost(rows, squares=6, cubes=50, numbers=rows * 20_000, base_mb=900) if rows else READING
    return Step("tabulate", [], arguments, cost, name)
