"""A study from its data set to its model and findings, for the pipeline and the estimators."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from eigenalign.core.arrays import EPSILON, Array
from eigenalign.core.expansion import Expansion
from eigenalign.core.jackknife import Jackknife
from eigenalign.core.spectrum import Modes
from eigenalign.data.dataset import Dataset
from eigenalign.data.model import FittedModel
from eigenalign.options import Search
from eigenalign.study.audit import audit
from eigenalign.study.choice import Choice
from eigenalign.study.evidence import Evidence
from eigenalign.study.findings import Findings
from eigenalign.study.folds import FOLDS
from eigenalign.study.ridges import RidgeScan, scan_ridges
from eigenalign.study.sections import sections
from eigenalign.study.selection import select
from eigenalign.study.summary import summarise

_log = logging.getLogger(__name__)


def run_study(
    dataset: Dataset,
    search: Search,
    *,
    choice: Choice | None = None,
    modes: Modes | None = None,
    audits: Sequence[Array] | None = None,
) -> "Study":
    """Choose a kernel, decompose it and choose the ridge.

    The expensive stages are computed here unless they are given, as the pipeline's cache does.
    """
    choice = choice or select(dataset, search)
    modes = modes or choice.solver.modes(choice.kernel, dataset.sample)
    _log.info("choosing the ridge")
    scan = scan_ridges(choice.kernel, modes, dataset.sample, search)
    return Study(dataset, search, choice, scan, audits)


@dataclass(frozen=True, eq=False)
class Study:
    """A fitted study. It holds the eigenvectors, so keep what it gives and let it go."""

    dataset: Dataset
    search: Search
    choice: Choice
    scan: RidgeScan
    audits: Sequence[Array] | None

    def model(self, *, intervals: bool = True) -> FittedModel:
        """The model. Its intervals take as much memory as the eigenvectors of 2000 rows."""
        dataset, kernel, scan = self.dataset, self.choice.kernel, self.scan
        jackknife = None
        if intervals and not dataset.classes:
            jackknife = Jackknife.of(scan.best, dataset.sample, self.search.seed)
        return FittedModel(
            dataset.schema,
            kernel,
            Expansion.of(scan.best, self.choice.solver.centres(kernel, dataset.sample)),
            jackknife,
            dataset.header,
            dataset.targets,
            dataset.classes,
            {"ridge": scan.ridge, "ridges": scan.ridges.tolist(), "errors": scan.errors.tolist()},
        )

    def assess(self) -> Findings:
        """The summary and the tables, but for what `conclude` adds."""
        audits, modes = self.audits, self.scan.path.modes
        if audits is None:
            audits = [audit(self.dataset, self.search, fold) for fold in range(FOLDS)]
        ridge = self.scan.ridge
        if not ridge and modes.rank < len(modes.eigenvalues):  # there is no split at this limit
            ridge = modes.tolerance or EPSILON
        _log.info("splitting the error among the eigenmodes")
        path = self.scan.path.at(ridge)
        split = self.dataset.sample.validation.split_error(path)
        audited = sum(audits) if any(map(len, audits)) else None
        evidence = Evidence(self.dataset, self.search, self.choice, self.scan, path, split, audited)
        tables = {name: section.table(evidence) for name, section in sections().items()}
        return Findings(summarise(evidence), tables)
