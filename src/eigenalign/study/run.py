"""A study from its data set to its model and findings, for the pipeline and the estimators."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from eigenalign.core.arrays import Array
from eigenalign.core.familiarity import REFERENCE_ROWS, Familiarity
from eigenalign.core.forward import Round
from eigenalign.core.intervals import Intervals
from eigenalign.core.own_ridges import OwnRidges
from eigenalign.core.probabilities import Calibration
from eigenalign.core.spectrum import Modes
from eigenalign.core.streams import Stream
from eigenalign.core.targets import class_places
from eigenalign.core.validation import FOLDS
from eigenalign.data.dataset import Dataset
from eigenalign.data.model import FittedModel
from eigenalign.options import Search
from eigenalign.study import contest, forward
from eigenalign.study.audit import audit
from eigenalign.study.choice import Choice
from eigenalign.study.evidence import Evidence
from eigenalign.study.findings import Findings
from eigenalign.study.importance import importance
from eigenalign.study.patching import LocalFits, fit_patches, gather, tile
from eigenalign.study.ridges import RidgeScan, scan_ridges
from eigenalign.study.sections import sections
from eigenalign.study.selection import select
from eigenalign.study.summary import summarise
from eigenalign.study.trial import Trial

_log = logging.getLogger(__name__)
_CALIBRATION_ROWS = 10_000
_SMALL = 500  # units; any search flatters so few, and their audit is quick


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
        dataset, kernel, scan, local = self.dataset, self.choice.kernel, self.scan, self.local
        errors = scan.fit_errors
        if local.count:
            errors = dataset.sample[local.rows].mean(local.residuals**2)
        record: dict[str, Any] = {
            "ridge": scan.ridge,
            "own_ridges": self._fit.ridges.tolist(),
            "ridges": scan.ridges.tolist(),
            "errors": scan.errors.tolist(),
            "mse": float(errors.mean()),
            "reading": dataset.reading,
        }
        return FittedModel(
            dataset.schema,
            kernel,
            self._fit.expansion(self.choice.solver.centres(kernel, dataset.sample)),
            dataset.header,
            dataset.targets,
            dataset.classes,
            record if brief else record | {"importance": self._importance.importance.tolist()},
            self._calibration,
            local.patches,
            *((None, None) if brief else self.uncertainty),
        )

    @property
    def needs_audit(self) -> bool:
        """Whether the intervals are calibrated on the audit."""
        small = self.dataset.sample.validation.count <= _SMALL
        return bool(self.rounds) or (small and not self.dataset.classes)

    @cached_property
    def uncertainty(self) -> tuple[Familiarity, Intervals | None]:
        """What marks unfamiliar rows, and what gives the intervals unless there are classes."""
        _log.info("calibrating on held-out rows")
        sample, kernel = self.dataset.sample, self.choice.kernel
        rows = self._reference_rows()
        ranged = self.dataset.schema.inputs_of("numbers")
        familiarity, doubts = Familiarity.of(kernel, self.scan.ridge, sample, rows, ranged)
        if self.dataset.classes:
            return familiarity, None
        residuals = self._reference_residuals(rows)
        intervals, scales = Intervals.of(kernel, sample[rows], residuals, doubts)
        if not self.rounds:
            return familiarity, intervals.calibrated(residuals, scales, skewed=True)
        # The side to which a series drifted so far says little of the side that it will take.
        later = np.concatenate([one.rows for one in self.rounds])
        known = np.isin(later, rows)
        scales = scales[:, np.searchsorted(rows, later[known])]
        residuals = np.concatenate(self.audited)[known]
        return familiarity, intervals.calibrated(residuals, scales, skewed=False)

    def assess(self, bounds: Sequence[float] | None = None) -> Findings:
        """The summary and the tables, but for what `conclude` adds."""
        dataset = self.dataset
        _log.info("splitting the error among the eigenmodes")
        split = self._fit.split_error(dataset.sample.validation)
        if self.rounds:
            trial = Trial.forwards(dataset, self.rounds, self.audited)
        elif self._audited_residuals is not None:
            trial = Trial(dataset, self._audited_residuals, audited=True)
        else:
            own = self.local.applied(np.arange(len(dataset.sample)), split.residuals)
            trial = Trial(dataset, own * np.sqrt(self._flattery(power=2)), audited=False)
        evidence = Evidence(
            dataset,
            self.search,
            self.choice,
            self.scan,
            self._fit,
            split,
            trial,
            self.local,
            self._importance,
            self._calibration,
            bounds,
        )
        tables = {name: section.table(evidence) for name, section in sections().items()}
        return Findings(summarise(evidence), tables)

    @cached_property
    def _fit(self) -> OwnRidges:
        """Local fits are made for one ridge, which all targets then share."""
        fit = self.scan.fit
        shared = np.full_like(fit.ridges, self.scan.ridge)
        return replace(fit, ridges=shared) if self.local.count else fit

    @cached_property
    def rounds(self) -> list[Round]:
        return forward.rounds(self.dataset.sample, self.search)

    @cached_property
    def audited(self) -> Sequence[Array]:
        """The audits, which are made here unless they were given."""
        if self.audits is not None:
            return self.audits
        return [audit(self.dataset, self.search, self.choice, fold) for fold in range(FOLDS)]

    @cached_property
    def _audited_residuals(self) -> Array | None:
        """Those of the audit, if any; or the fit's own, if the audit's searches had more luck."""
        if not any(map(len, self.audited)):
            return None
        sample = self.dataset.sample
        own = self._own_residuals(np.arange(len(sample)))
        return max(np.sum(self.audited, axis=0), own, key=sample.score)

    @cached_property
    def _importance(self) -> pd.DataFrame:
        return importance(self.dataset, self.search, self.choice)

    @cached_property
    def _calibration(self) -> Calibration | None:
        """From rows that the kernel was not learned on, where those stand for the final fit."""
        sample, choice = self.dataset.sample, self.choice
        if not self.dataset.classes:
            return None
        whole = choice.rehearsals and len(choice.rehearsals[0].rows) == len(sample)
        if whole and choice.source != "fixed":
            rows, residuals = contest.unseen(choice.rehearsals, choice.source)
        else:
            rng = Stream.CALIBRATION_ROWS.generator(self.search.seed)
            rows = sample.validation.whole_units(_CALIBRATION_ROWS, rng)
            residuals = self._own_residuals(rows)
        targets = sample.targets[rows]
        return Calibration.fit(targets - residuals, class_places(targets), sample.weights[rows])

    def _reference_rows(self) -> Array:
        """Sorted. By time, up to half are rows that were predicted forwards."""
        rng = Stream.CALIBRATION_ROWS.generator(self.search.seed)
        rows = self.dataset.sample.validation.subsample(REFERENCE_ROWS, rng)
        if not self.rounds:
            return rows
        later = np.unique(np.concatenate([one.rows for one in self.rounds]))
        later = rng.permutation(later)[: REFERENCE_ROWS // 2]
        others = rng.permutation(np.setdiff1d(rows, later))[: REFERENCE_ROWS - len(later)]
        return np.union1d(later, others)

    def _reference_residuals(self, rows: Array) -> Array:
        if self.needs_audit and not self.rounds and self._audited_residuals is not None:
            return self._audited_residuals[rows]
        units = self.dataset.sample.validation.units
        whole = np.flatnonzero(np.isin(units, units[rows]))
        own = self._own_residuals(whole)[np.searchsorted(whole, rows)]
        return own if self.rounds else own * self._flattery(power=1)

    def _own_residuals(self, rows: Array) -> Array:
        return self.local.applied(rows, self._fit.residuals(self.dataset.sample.validation, rows))

    def _flattery(self, power: int) -> Array:
        """For each target. The kernel cannot flatter one that it was not made for."""
        choice, factors = self.choice, np.ones(self.dataset.sample.targets.shape[1])
        searched = slice(None) if choice.targets is None else choice.targets
        factors[searched] = contest.flattery(
            choice.searched(self.dataset), self.search, choice, power
        )
        return factors
