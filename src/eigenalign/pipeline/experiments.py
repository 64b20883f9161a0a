"""The tables of each experiment, as steps. Each names its builder in `eigenalign.paper`."""

from collections.abc import Iterator
from typing import Any

from eigenalign.pipeline.pools import Pool
from eigenalign.pipeline.resources import READING, Cost
from eigenalign.pipeline.steps import Step
from eigenalign.settings import paper as settings
from eigenalign.settings.config import Config


def experiment_tables(config: Config) -> dict[str, list[Step]]:
    """For each experiment its tables, the one that bears its name first."""
    singles = [*_figures(config), *_controls(config), *_open_questions(config)]
    return {str(step.name): [step] for step in singles} | _bounds(config)


def table(name: str, module: str, rows: int = 0, **arguments: Any) -> Step:
    """A table made by paper.`module`.`name`, which loads matrices of so many `rows`."""
    cost = Cost(rows, squares=6, cubes=50, numbers=rows * 20_000, base_mb=900) if rows else READING
    return Step("tabulate", [], {"function": f"paper.{module}:{name}", **arguments}, cost, name)


def _pool(config: Config, section: Any) -> Pool:
    return Pool(config, section.dataset, section.size, section.kernel)


def _pools(config: Config, section: Any) -> list[Pool]:
    return [Pool(config, section.dataset, section.size, kernel) for kernel in section.kernels]


def _sweep(pool: Pool, section: Any, kind: str = "eigenvectors", **recipe: Any) -> dict[str, Any]:
    ridges = section.ridges if hasattr(section, "ridges") else [section.ridge]
    targets = pool.targets(kind, **(recipe or {"ranks": section.ranks}))
    return pool.case(fit=pool.fit(targets, ridges, section.train, section.repeats))


def _on_labels(pool: Pool, ridges: list[float], *parts: str) -> dict[str, Any]:
    return pool.case(*parts, fit=pool.fit(pool.targets("labels"), ridges))


def _figures(config: Config) -> Iterator[Step]:
    paper = config.paper
    yield table("figure1", "sweeps", cases=[_sweep(_pool(config, paper.figure1), paper.figure1)])
    yield _figure2(config, paper.figure2)
    cases = [_sweep(pool, paper.figure3) for pool in _pools(config, paper.figure3)]
    yield table("figure3", "sweeps", cases=cases)

    sums = [paper.figure4.leading, paper.figure4.trailing]
    case = _sweep(_pool(config, paper.figure4), paper.figure4, "sums", sums=sums)
    yield table("figure4", "predictions", case=case, sums=sums)

    yield _figure5(config, paper.figure5)
    case = _sweep(_pool(config, paper.figure6), paper.figure6, "running_means")
    yield table("figure6", "sweeps", cases=[case])
    yield table("figure7", "sweeps", cases=[_sweep(_pool(config, paper.figure7), paper.figure7)])
    yield _table2(config, paper.table2)


def _figure2(config: Config, section: settings.Figure2) -> Step:
    pools = [Pool(config, p, section.size, section.kernel) for p in sorted(section.dimensions)]
    recipe = {"ranks": section.ranks, "repeats": section.repeats, "seed": config.seed}
    fits = [pool.fit(pool.targets("mixtures", **recipe), section.ridges) for pool in pools]
    cases = [pool.case(fit=fit) for pool, fit in zip(pools, fits, strict=True)]
    return table("figure2", "reconstruction", cases=cases, highest_rank=section.ranks[-1])


def _figure5(config: Config, section: settings.Figure5) -> Step:
    step = (section.size - 1) / (section.targets - 1)
    ranks = [1 + round(place * step) for place in range(section.targets)]
    pools = [Pool(config, d, section.size, k) for d in section.datasets for k in section.kernels]
    cases = [_sweep(pool, section, ranks=ranks, magnitude=section.magnitude) for pool in pools]
    return table("figure5", "sweeps", cases=cases)


def _table2(config: Config, section: settings.Table2) -> Step:
    pools = _pools(config, section)
    spare = min(section.held_out, (config.datasets[section.dataset].available or 0) - section.size)
    cases = [_on_labels(pool, [section.ridge], "sample", "spectrum") for pool in pools]
    for case in cases if spare else []:
        case["files"]["held_out"] = pools[0].rows(section.size, spare)
    return table("table2", "kernels_compared", section.size + spare // 4, cases=cases)


def _controls(config: Config) -> Iterator[Step]:
    gaps, bandwidth, ridge = config.paper.gaps, config.paper.bandwidth, config.paper.ridge_on_labels
    pool = _pool(config, gaps)
    case = pool.case("spectrum")
    yield table("gaps", "controls", pool.size, case=case, ranks=gaps.ranks, ridge=gaps.ridge)
    cases = [_on_labels(one, [bandwidth.ridge], "spectrum") for one in _pools(config, bandwidth)]
    yield table("bandwidth", "controls", cases=cases)
    cases = [_on_labels(one, ridge.ridges) for one in _pools(config, ridge)]
    yield table("ridge_on_labels", "controls", cases=cases)


def _bounds(config: Config) -> dict[str, list[Step]]:
    section = config.paper.bounds
    search = section.model_dump(include={"train", "swaps", "draws"}) | {"seed": config.seed}
    cases = []
    for pairing in section.pools:
        pool = Pool(config, pairing.dataset, section.size, pairing.kernel)
        targets = pool.targets("eigenvectors_and_labels", ranks=section.ranks)
        found = {"ridge": pairing.ridge, **search}
        scans = 20 * (len(section.ranks) + 1) * (section.train + section.swaps)
        cost = pool.cost(2.5, scans / pool.size, 1000)
        references = Step("search_references", [pool.matrix, targets], found, cost)
        case = pool.case("matrix", "spectrum", targets=targets, references=references)
        cases.append(case | {"labels": case["labels"] | {"ridge": pairing.ridge}})

    runs = {"cases": cases, "train": section.train, "repeats": section.repeats, "seed": config.seed}
    method = {"reference": section.reference}
    points = table(
        "bound_points", "bounds", pool.size, **runs, **method, smoothness=section.smoothness
    )
    rivals = table("rivals", "rivals", pool.size, **runs, tables={"points": points})
    return {
        "bounds": [
            table("bounds", "bounds", tables={"points": points}),
            points,
            table("bound_modes", "bounds", pool.size, **runs, **method),
            table("references", "bounds", pool.size, **runs),
        ],
        "rivals": [rivals, table("rival_scores", "rivals", tables={"estimates": rivals})],
    }


def _open_questions(config: Config) -> Iterator[Step]:
    def others(section: Any) -> dict[str, Any]:
        pool_keys = {"dataset", "size", "kernel", "kernels", "pools"}
        return {**section.model_dump(exclude=pool_keys), "seed": config.seed}

    paper = config.paper
    yield table("counterexamples", "counterexamples")

    pools = [Pool(config, p.dataset, paper.lemmas.size, p.kernel) for p in paper.lemmas.pools]
    cases = [pool.case("matrix") for pool in pools]
    yield table("lemmas", "lemmas", pools[0].size, cases=cases, **others(paper.lemmas))

    pool = _pool(config, paper.attribution)
    case = pool.case("sample", "spectrum")
    yield table("attribution", "attribution", pool.size, case=case, ridge=paper.attribution.ridge)

    pool = _pool(config, paper.noise)
    yield table(
        "noise", "noise", pool.size, case=pool.case("sample", "matrix"), **others(paper.noise)
    )

    pool = _pool(config, paper.missing)
    yield table("missing", "missing", pool.size, case=pool.case("sample"), **others(paper.missing))

    pools = _pools(config, paper.shrinkage)
    cases = [pool.case("sample", "matrix") for pool in pools]
    yield table("shrinkage", "shrinkage", pools[0].size, cases=cases, **others(paper.shrinkage))
