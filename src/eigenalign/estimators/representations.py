"""Compare representations that a program holds as arrays or kernel matrices."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d

from eigenalign.core.arrays import Array
from eigenalign.core.sample import Sample
from eigenalign.core.targets import label_targets
from eigenalign.data.new_rows import group_codes
from eigenalign.data.representations import MOST_REPRESENTATIONS, Representation
from eigenalign.encoders.kinds.gram import Gram
from eigenalign.errors import InputError
from eigenalign.estimators.base import checked_target
from eigenalign.estimators.inputs import dense
from eigenalign.options import Search
from eigenalign.study import rivalry_verdict
from eigenalign.study.findings import Findings
from eigenalign.study.rivalry import FEWEST_UNITS, Rivalry


def compare_representations(
    representations: Mapping[str, Any],
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    kernel: Any = "auto",
    random_state: int = 0,
) -> Findings:
    """Say which representation of the same rows predicts y best, alone and beside the others.

    Each value is an array with a row for each target. One that is square, symmetric and positive
    semi-definite is taken for a kernel matrix, and the summary's `kernels` lists those. y holds
    numbers, or class labels as text. `kernel` names the families to try on the arrays.

    The result has a study's summary key `representations`, a `verdict`, and the tables
    representations, representation_powers and representation_curves.
    """
    if not (isinstance(representations, Mapping) and len(representations) > 1):
        raise InputError("Give a dict from two or more names to arrays or kernel matrices.")
    if len(representations) > MOST_REPRESENTATIONS:
        raise InputError(f"At most {MOST_REPRESENTATIONS} representations can be compared.")
    targets = _targets(y)
    blocks, parts = list[Representation](), list[Array]()
    for name, given in representations.items():
        values = _rows(str(name), given, len(targets))
        square = values.shape[1] == len(values)
        gram = Gram.featurise(str(name), values, np.arange(len(values))) if square else None
        start = sum(part.shape[1] for part in parts)
        parts.append(gram.values if gram else values)
        inputs = list(range(start, start + parts[-1].shape[1]))
        blocks.append(Representation(str(name), inputs, "spanned" if gram else "numbers"))
    codes = None if groups is None else group_codes(column_or_1d(groups))[0]
    sample = Sample.of(np.hstack(parts), targets, sample_weight, codes)
    if sample.validation.count < FEWEST_UNITS:
        raise InputError(f"A comparison needs {FEWEST_UNITS} distinct rows or groups, or more.")

    rivalry = Rivalry(blocks, sample, Search(kernel=kernel, seed=random_state))
    found = rivalry_verdict.outcome(rivalry.table, rivalry.rows)
    summary = {
        "verdict": list(rivalry_verdict.sentences(found, rivalry.table)),
        "representations": found,
        "kernels": [block.name for block in blocks if block.style == "spanned"],
    }
    tables = {
        "representations": rivalry.table,
        "representation_powers": rivalry.powers,
        "representation_curves": rivalry.curves,
    }
    return Findings(summary, tables)


def _targets(y: Any) -> Array:
    values = checked_target(y, None)
    if values.dtype.kind in "iuf" or all(isinstance(one, Real) for one in values.flat):
        return checked_target(values, np.float64)
    labels, places = np.unique(column_or_1d(values), return_inverse=True)
    if len(labels) > len(places) / 2:
        raise InputError(
            "y is text, so it names classes, but most occur once. Give numbers as numbers."
        )
    return label_targets(places, range(len(labels)))


def _rows(name: str, given: Any, count: int) -> Array:
    try:
        values = check_array(dense(given), dtype=np.float64, ensure_2d=False, allow_nd=True)
    except (TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name!r} must be an array of finite numbers. {cause}") from None
    if len(values) != count:
        raise InputError(f"{name!r} has {len(values):,} rows, and y has {count:,}.")
    return values.reshape(count, -1)
