"""What a job asks a scheduler for, worked out from the size of its matrices."""

import math
from dataclasses import dataclass

# Up to this many rows a job takes seconds. It is grouped with others on a cluster, and it runs on
# one thread, which also makes its result the same to the last bit for any --cores.
SMALL = 2048
_THREADS = 8
_SLOW_FLOPS_PER_MINUTE = 3e11


@dataclass(frozen=True)
class Cost:
    """A job's needs: `squares` times rows^2 numbers, and `cubes` times rows^3 operations."""

    rows: int = 0
    squares: float = 0
    cubes: float = 0
    numbers: float = 0
    """Further numbers in memory, besides the matrices."""
    base_mb: int = 400
    """The interpreter, its libraries and blocks of scratch space."""
    serial: bool = False
    """Whether the job is better off on one thread, whatever its size."""
    busy_minutes: int = 0
    """The time of work that is not on matrices, and that all threads can share."""

    @property
    def small(self) -> bool:
        return self.rows <= SMALL and not self.busy_minutes

    @property
    def threads(self) -> int:
        return 1 if self.small or self.serial else _THREADS

    @property
    def megabytes(self) -> int:
        return self.base_mb + math.ceil(8e-6 * (self.squares * self.rows**2 + self.numbers))

    @property
    def minutes(self) -> int:
        return 2 + self.busy_minutes + int(self.cubes * self.rows**3 / _SLOW_FLOPS_PER_MINUTE)


READING = Cost(base_mb=1500)
"""A job that loads result tables but no matrix."""
