"""Figure 1: the error by the rank of the target, and where a large ridge starts to win."""

from pandas import DataFrame

from eigenalign.paper.claim import Case, Cases, claim, finding, span
from eigenalign.paper.pool import Need, Pool
from eigenalign.paper.statistics import ratio, spearman
from eigenalign.paper.sweeps import curves, pool_error, resampled, sweep
from eigenalign.settings.paper import RankSweep


class Settings(RankSweep):
    pass


def needs(settings: Settings) -> list[Need]:
    pool = (settings.dataset, settings.kernel)
    return [resampled(settings, *pool, settings.ridges, ranks=settings.ranks)]


def figure1(pools: list[Pool]) -> DataFrame:
    (pool,) = pools
    errors = pool_error(pool)
    return sweep(pool, pool_error=errors, over_smallest_ridge=ratio(errors, errors[:, :1]))


@claim(
    "paper",
    "Section 1, paragraph 3",
    "The error rises with the rank of the eigenvector that serves as the target.",
    statistic="Spearman(rank, error), for each ridge",
    wanted="at least",
    note="The paper gives no bandwidth. Figure 3's other kernel is shown aside: a wide one has few "
    "ranks above rounding noise, and its error levels off among them.",
)
def rank_orders_error(figure1: DataFrame, figure3: DataFrame | None = None) -> Cases:
    for name, curve in curves(figure1, "kernel", "ridge"):
        yield Case(name, spearman(curve["rank"], curve.pool_error))
    if figure3 is not None:
        for name, curve in curves(figure3[~figure3.kernel.isin(figure1.kernel)], "kernel", "ridge"):
            yield Case(name, spearman(curve["rank"], curve.pool_error), counted=False)


@finding(rank_orders_error)
def _central(cases: list[Case], figure7: DataFrame | None = None) -> str:
    line = (
        "The central claim, that a target on later eigenvectors is predicted worse: the rank "
        f"correlation of rank and error is {span(cases)} in Figure 1"
    )
    for _, curve in () if figure7 is None else curves(figure7, "ridge"):
        line += f", and {spearman(curve['rank'], curve.test_error):.2f} in Figure 7"
    return line + "."
