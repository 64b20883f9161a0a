"""The settings of a study. `eigenalign study` has a flag for each."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from eigenalign.settings.base import Count, Many, Name, Positive, Ridge, Section, Some


class Study(Section):
    model_config = Section.model_config | ConfigDict(coerce_numbers_to_str=True)

    name: Name
    file: Annotated[Path, AfterValidator(Path.expanduser)]

    target: Some[str]
    weight: str | None = None
    group: str | None = None
    drop: Many[str] = []
    keep: Many[str] = []
    task: Literal["auto", "regression", "classes"] = "auto"

    header: Annotated[int, Field(ge=0, le=10_000)] | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None

    kernel: Some[str] = ["auto"]
    gamma: Positive | None = None
    ridges: Some[Ridge] | None = None
    intercept: bool = True
    scaling: Literal["auto", "standard", "none"] = "auto"
    route: Literal["auto", "dense", "low-rank"] = "auto"
    landmarks: Count = 2000

    wanted: Positive | None = None
