"""The folds in which a study's search is repeated."""

from eigenalign.core.arrays import Array
from eigenalign.core.streams import Stream
from eigenalign.core.validation import FOLDS, Validation

# With more units than this, a few choices gain too little from any one to need an audit.
AUDITED_UNITS = 3000


def held_out(validation: Validation, fold: int, seed: int) -> Array:
    """True for the rows of one fold, shape (n,)."""
    return validation.folds(FOLDS, Stream.FOLDS.generator(seed)) == fold
