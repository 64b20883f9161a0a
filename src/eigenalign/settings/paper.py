"""The settings of each experiment. Fields are checked in order, against the ones before them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from eigenalign.settings.base import (
    Count,
    DatasetName,
    Fraction,
    KernelName,
    Number,
    Positive,
    Ranks,
    Ridge,
    Section,
    SignedRanks,
    Some,
    Train,
    nearest,
)


def _available(size: int, info: ValidationInfo) -> int:
    names = [info.data.get("dataset"), *info.data.get("datasets", [])]
    for name in names + [pool.dataset for pool in info.data.get("pools", [])]:
        dataset = (info.context or {})["datasets"].get(name)
        if dataset and size > (available := dataset.available or size):
            raise ValueError(
                f"{size} images were asked for, but {name} has {available} in the classes "
                f"{dataset.classes}; lower it or choose a larger data set"
            )
    return size


def _labelled(name: str, info: ValidationInfo) -> str:
    dataset = (info.context or {})["datasets"][name]
    if dataset and not dataset.classes:
        raise ValueError(f"this experiment needs labels, and {name} has none; choose an image set")
    return name


Size = Annotated[int, Field(ge=4), AfterValidator(_available)]
Labelled = Annotated[DatasetName, AfterValidator(_labelled)]


class Pool(Section):
    dataset: DatasetName
    size: Size


class LabelledPool(Section):
    dataset: Labelled
    size: Size


class Splits(Pool):
    train: Train
    repeats: Count


class LabelledSplits(LabelledPool):
    train: Train
    repeats: Count


class RankSweep(Splits):
    kernel: KernelName
    ranks: Ranks
    ridges: Some[Ridge]


class Figure2(Section):
    size: Size
    kernel: KernelName
    dimensions: Some[Count]
    ranks: Ranks
    ridges: Some[Ridge]
    repeats: Count


class Figure3(Splits):
    kernels: Some[KernelName]
    ranks: Ranks
    ridges: Some[Ridge]


class Figure4(Splits):
    kernel: KernelName
    leading: SignedRanks
    trailing: SignedRanks
    ridge: Ridge


class Figure5(Section):
    datasets: Some[DatasetName]
    size: Size
    kernels: Some[KernelName]
    train: Train
    targets: Train
    magnitude: Positive
    ridges: Some[Ridge]
    repeats: Count


class Figure7(Splits):
    kernel: KernelName
    ranks: Ranks
    ridge: Ridge


class Bandwidth(LabelledPool):
    kernels: Some[KernelName]
    ridge: Ridge


class Table2(Bandwidth):
    held_out: Annotated[int, Field(ge=0)]


class Gaps(Pool):
    kernel: KernelName
    ranks: Ranks
    ridge: Positive


class RidgeOnLabels(LabelledPool):
    kernels: Some[KernelName]
    ridges: Some[Ridge]


class Pairing(Section):
    dataset: DatasetName
    kernel: KernelName


class RidgePairing(Pairing):
    ridge: Positive


def _one_each(pools: list[Any]) -> list[Any]:
    if len({pool.dataset for pool in pools}) < len(pools):
        raise ValueError("a data set is listed twice; define it again under a second name")
    return pools


class Bounds(Section):
    pools: Annotated[Some[RidgePairing], AfterValidator(_one_each)]
    size: Size
    train: Train
    ranks: Ranks
    repeats: Count
    reference: Literal["greedy", "random"]
    swaps: Annotated[int, Field(ge=0)]
    draws: Count
    smoothness: Positive


class Lemmas(Section):
    pools: Annotated[Some[Pairing], AfterValidator(_one_each)]
    size: Size
    trains: Some[Train]
    ranks: Ranks
    repeats: Count

    @field_validator("ranks")
    @classmethod
    def _within_samples(cls, ranks: list[int], info: ValidationInfo) -> list[int]:
        if ranks[-1] >= (smallest := min(info.data.get("trains", [ranks[-1] + 1]))):
            raise ValueError(f"ranks must stay below the smallest sample, {smallest}")
        return ranks


class Attribution(LabelledPool):
    kernel: KernelName
    ridge: Positive


class Noise(LabelledSplits):
    kernel: KernelName
    ridges: Some[Ridge]
    levels: Some[Positive]
    repeats: Annotated[int, Field(ge=2)]


class Missing(LabelledSplits):
    kernel: KernelName
    ridge: Positive
    fractions: Some[Fraction]


class Shrinkage(LabelledSplits):
    kernels: Some[KernelName]
    ridge: Positive
    intensities: Some[Fraction]


def _experiment(name: str) -> str:
    if name not in EXPERIMENTS:
        raise ValueError(f"there is no experiment {name}; {nearest(name, EXPERIMENTS)}")
    return name


class Paper(Section):
    experiments: list[Annotated[str, AfterValidator(_experiment)]]
    figure1: RankSweep
    figure2: Figure2
    figure3: Figure3
    figure4: Figure4
    figure5: Figure5
    figure6: RankSweep
    figure7: Figure7
    table2: Table2
    gaps: Gaps
    bandwidth: Bandwidth
    ridge_on_labels: RidgeOnLabels
    bounds: Bounds
    lemmas: Lemmas
    attribution: Attribution
    noise: Noise
    missing: Missing
    shrinkage: Shrinkage
    claims: dict[str, Number]


EXPERIMENTS = [*list(Paper.model_fields)[1:-1], "counterexamples", "rivals"]
