"""Answer Snakemake's questions about a job from the plan's steps."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from eigenalign.pipeline import receipts
from eigenalign.pipeline.locations import WORKFLOW
from eigenalign.pipeline.resources import Cost
from eigenalign.pipeline.steps import Step, steps_in, substituted, upstream


class Jobs:
    """All steps that may be asked for. `patterns(rule)` gives a rule's output patterns."""

    def __init__(
        self, steps: Any, cache: Path, patterns: Callable[[str], Iterable[str]], *, submitting: bool
    ) -> None:
        self.steps = {(step.rule, step.wildcard): step for step in upstream(steps)}
        self.cache, self._patterns, self._submitting = cache, patterns, submitting

    def __getitem__(self, rule: str) -> "RuleJobs":
        return RuleJobs(self, rule)

    def files(self, steps: Any) -> list[str]:
        """The outputs of a step, or of all in a collection."""
        return [
            str(pattern).format(key=step.wildcard, name=step.wildcard)
            for step in steps_in(steps)
            for pattern in self._patterns(step.rule)
        ]

    def receipt(self, step: Step) -> str | None:
        """Where a step with a fixed path records its key."""
        if step.name is None:
            return None
        place = hashlib.sha256(self.files(step)[0].encode()).hexdigest()[:20]
        return f"{self.cache}/receipts/{place}.json"

    def overdue(self, step: Step) -> list[str]:
        """An input that is newer than the step's outputs if those are stale, else nothing.

        Modification times are the one trigger that survives the loss of .snakemake/.
        """
        receipt, files = self.receipt(step), self.files(step)
        if not (receipt and self._submitting and any(Path(file).exists() for file in files)):
            return []
        current = receipts.matches(receipt, step.key, files)
        return [] if current else [str(self.cache / Path(self._now.name).name)]

    @cached_property
    def _now(self) -> IO[bytes]:
        self.cache.mkdir(parents=True, exist_ok=True)
        return tempfile.NamedTemporaryFile(dir=self.cache, prefix="outdated-")


class RuleJobs:
    """The functions of wildcards that one rule's directives need."""

    def __init__(self, jobs: Jobs, rule: str) -> None:
        self._jobs, self._rule = jobs, rule

    @property
    def names(self) -> str:
        """A pattern for the wildcards that this rule has steps for."""
        known = [wildcard for rule, wildcard in self._jobs.steps if rule == self._rule]
        return "|".join(map(re.escape, known)) or "(?!)"

    def inputs(self, wildcards: Sequence[str]) -> dict[str, list[str]]:
        step = self._step(wildcards)
        files = {name: self._jobs.files(value) for name, value in step.arguments.items()}
        files["outdated"] = self._jobs.overdue(step)
        return {name: list(dict.fromkeys(found)) for name, found in files.items() if found}

    def params(self, wildcards: Sequence[str]) -> dict[str, Any]:
        def paths(source: Step) -> str | list[str]:
            files = self._jobs.files(source)
            return files if len(files) > 1 else files[0]

        step = self._step(wildcards)
        arguments = substituted(step.arguments, paths) | step.hints
        return {"arguments": arguments, "key": step.key, "receipt": self._jobs.receipt(step)}

    def threads(self, wildcards: Sequence[str]) -> int:
        return self._cost(wildcards).threads

    def memory(self, wildcards: Sequence[str], attempt: int) -> int:
        return self._cost(wildcards).megabytes * attempt

    def runtime(self, wildcards: Sequence[str], attempt: int) -> int:
        return self._cost(wildcards).minutes * attempt

    def gpus(self, wildcards: Sequence[str]) -> int:
        return int(self._step(wildcards).arguments.get("device", "").startswith("cuda"))

    def group(self, name: str | None) -> Callable[[Sequence[str]], str | None]:
        """Put the small jobs in the group `name`, and leave the others on their own."""
        return lambda wildcards: name if self._cost(wildcards).small else None

    def environment(self, wildcards: Sequence[str]) -> str:
        """The conda environment: one with PyTorch only for the jobs that import it."""
        step = self._step(wildcards)
        official = step.arguments.get("source", "npz") not in ("npz", "mlxtend")
        torchvision = official and not (step.hints["path"] or "").lower().endswith(".npz")
        torch = torchvision or step.arguments.get("device", "cpu") != "cpu"
        return str(WORKFLOW / "envs" / ("torch.yaml" if torch else "eigenalign.yaml"))

    def _cost(self, wildcards: Sequence[str]) -> Cost:
        return self._step(wildcards).cost

    def _step(self, wildcards: Sequence[str]) -> Step:
        return self._jobs.steps[self._rule, wildcards[0] if wildcards else ""]
