"""What the experiments' settings share. Fields are checked in order, against those before them.

The context holds the config's data sets and kernels. A job has none: its settings were checked.
"""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from eigenalign.settings.base import (
    Count,
    DatasetName,
    DataSource,
    KernelName,
    Positive,
    Ranks,
    Ridge,
    Section,
    Some,
    Train,
)


def _named_so_far(info: ValidationInfo) -> dict[str, DataSource]:
    """The image sets that the earlier fields name."""
    names = [info.data.get("dataset", ""), *info.data.get("datasets", [])]
    names += [pool.dataset for pool in info.data.get("pools", [])]
    known = info.context["datasets"] if info.context else {}
    return {name: known[name] for name in names if known.get(name) and known[name].available}


def _available(size: int, info: ValidationInfo) -> int:
    for name, dataset in _named_so_far(info).items():
        if size > (dataset.available or size):
            raise ValueError(
                f"{size} images were asked for, but {name} has {dataset.available} in the classes "
                f"{dataset.classes}; lower it or choose a larger data set"
            )
    return size


def auto_size(wanted: int) -> BeforeValidator:
    """Read "auto" as `wanted` rows, or as all that the data sets have if that is fewer."""

    def resolved(size: Any, info: ValidationInfo) -> Any:
        available = [dataset.available or wanted for dataset in _named_so_far(info).values()]
        return min([wanted, *available]) if size == "auto" else size

    return BeforeValidator(resolved)


def _labelled(name: str, info: ValidationInfo) -> str:
    dataset = info.context and info.context["datasets"][name]
    if dataset and not dataset.classes:
        raise ValueError(f"this experiment needs labels, and {name} has none; choose an image set")
    return name


def _one_each(pools: list[Any]) -> list[Any]:
    if len({pool.dataset for pool in pools}) < len(pools):
        raise ValueError("a data set is listed twice; define it again under a second name")
    return pools


Size = Annotated[int, Field(ge=4), AfterValidator(_available)]
AutoSize = Annotated[Size, auto_size(1000)]
Labelled = Annotated[DatasetName, AfterValidator(_labelled)]
Share = Annotated[Positive, Field(lt=1)]
ONE_EACH = AfterValidator(_one_each)


class Pooled(Section):
    dataset: DatasetName
    size: Size


class LabelledPool(Section):
    dataset: Labelled
    size: Size


class Splits(Pooled):
    train: Train
    repeats: Count


class LabelledSplits(LabelledPool):
    train: Train
    repeats: Count


class RankSweep(Splits):
    kernel: KernelName
    ranks: Ranks
    ridges: Some[Ridge]


class Pairing(Section):
    dataset: DatasetName
    kernel: KernelName


def rows_of(share: float, size: int) -> int:
    """That share of so many rows: at least two, and all but two at most."""
    return min(max(round(share * size), 2), size - 2)
