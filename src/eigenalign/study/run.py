"""A study from its data set to its model and findings, for the pipeline and the estimators."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from eigenalign.core.arrays import EPSILON, Array, to_numpy
from eigenalign.core.expansion import Expansion
from eigenalign.core.jackknife import Jackknife
from eigenalign.core.probabilities import Calibration
from eigenalign.core.spectrum import Modes
from eigenalign.core.streams import Stream
from eigenalign.core.targets import class_places
from eigenalign.data.dataset import Dataset
from eigenalign.data.model import FittedModel
from eigenalign.options import Search
from eigenalign.study import contest
from eigenalign.study.audit import audit
from eigenalign.study.choice import Choice
from eigenalign.study.evidence import Evidence
from eigenalign.study.findings import Findings
from eigenalign.study.folds import FOLDS
from eigenalign.study.importance import importance
from eigenalign.study.patching import LocalFits, fit_patches, gather, tile
from eigenalign.study.ridges import RidgeScan, scan_ridges
from eigenalign.study.sections import sections
from eigenalign.study.selection import select
from eigenalign.study.summary import summarise

_log = logging.getLogger(__name__)
_CALIBRATION_ROWS = 10_000


def run_study(
    dataset: Dataset,
    search: Search,
    *,
    choice: Choice | None = None,
    modes: Modes | None = None,
    scan: RidgeScan | None = None,
    local: LocalFits | None = None,
    audits: Sequence[Array] | None = None,
) -> "Study":
    """Choose a kernel, decompose it, choose the ridge, and add `local` fits if they help.

    The expensive stages are computed here unless they are given, as the pipeline's cache does.
    """
    sample = dataset.sample
    choice = choice or select(dataset, search)
    if scan is None:
        modes = modes or choice.solver.modes(choice.kernel, sample)
        _log.info("choosing the ridge")
        scan = scan_ridges(choice.kernel, modes, sample, search)
    if local is None:
        tiling = tile(choice.kernel, sample, scan, search)
        local = gather(sample, tiling, [fit_patches(choice.kernel, sample, scan, tiling, 0, 1)])
    return Study(dataset, search, choice, scan, local, audits)


@dataclass(frozen=True, eq=False)
class Study:
    """A fitted study. It holds the eigenvectors, so keep what it gives and let it go."""

    dataset: Dataset
    search: Search
    choice: Choice
    scan: RidgeScan
    local: LocalFits
    audits: Sequence[Array] | None

    def model(self, *, brief: bool = False) -> FittedModel:
        """The model. A `brief` one lacks the intervals and the importances, which take time."""
        dataset, kernel, scan = self.dataset, self.choice.kernel, self.scan
        record: dict[str, Any] = {
            "ridge": scan.ridge,
            "ridges": scan.ridges.tolist(),
            "errors": scan.errors.tolist(),
        }
        if self.local.count:
            record["mse"] = float(
                dataset.sample[self.local.rows].mean(self.local.residuals**2).mean()
            )
        return FittedModel(
            dataset.schema,
            kernel,
            Expansion.of(scan.best, self.choice.solver.centres(kernel, dataset.sample)),
            None if brief or dataset.classes else self.jackknife(),
            dataset.header,
            dataset.targets,
            dataset.classes,
            record if brief else record | {"importance": self._importance.importance.tolist()},
            self._calibration() if dataset.classes else None,
            self.local.patches,
        )

    def jackknife(self) -> Jackknife:
        """What gives the intervals. It takes as much memory as the eigenvectors of 2000 rows."""
        factor = contest.flattery(self.dataset, self.search, self.choice, power=1)
        return Jackknife.of(
            self.scan.best,
            self.dataset.sample,
            self.search.seed,
            lambda rows, residuals: factor * self.local.applied(rows, residuals),
        )

    def assess(self) -> Findings:
        """The summary and the tables, but for what `conclude` adds."""
        dataset, search, choice, scan = self.dataset, self.search, self.choice, self.scan
        audits, ridge, modes = self.audits, scan.ridge, scan.path.modes
        if audits is None:
            audits = [audit(dataset, search, choice, fold) for fold in range(FOLDS)]
        if not ridge and modes.rank < len(modes.eigenvalues):  # there is no split at this limit
            ridge = modes.tolerance or EPSILON
        _log.info("splitting the error among the eigenmodes")
        path = scan.path.at(ridge)
        split = dataset.sample.validation.split_error(path)
        if audited := any(map(len, audits)):
            residuals = sum(audits)
        else:
            residuals = self.local.applied(np.arange(modes.size), to_numpy(split.residuals))
            residuals = residuals * np.sqrt(contest.flattery(dataset, search, choice, power=2))
        evidence = Evidence(
            dataset,
            search,
            choice,
            scan,
            path,
            split,
            residuals,
            audited,
            self.local,
            self._importance,
        )
        tables = {name: section.table(evidence) for name, section in sections().items()}
        return Findings(summarise(evidence), tables)

    @cached_property
    def _importance(self) -> pd.DataFrame:
        return importance(self.dataset, self.search, self.choice)

    def _calibration(self) -> Calibration:
        """From rows that the kernel was not learned on, where those stand for the final fit."""
        sample, choice = self.dataset.sample, self.choice
        whole = choice.rehearsals and len(choice.rehearsals[0].rows) == len(sample)
        if whole and choice.source != "fixed":
            rows, residuals = contest.unseen(choice.rehearsals, choice.source)
        else:
            rng = Stream.CALIBRATION_ROWS.generator(self.search.seed)
            rows = sample.validation.whole_units(_CALIBRATION_ROWS, rng)
            own = to_numpy(sample.validation.residuals(self.scan.best, rows)[0])
            residuals = self.local.applied(rows, own)
        targets = sample.targets[rows]
        return Calibration.fit(targets - residuals, class_places(targets), sample.weights[rows])
