"""How a data set's rows are shared out among training, validation and test."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ratecli.arrays import Array, Index, stream

_MANY = 10_000  # rows, from which more are held out: that resolves a smaller excess over the noise
_VALIDATION_SHARE, _MOST_VALIDATION = 0.1, 10_000
_USUAL_TOP, _HIGHEST_TOP, _FEWEST_SAMPLES = 2048, 65_536, 8  # of the default sizes


@dataclass(frozen=True)
class Contents:
    """What was found in a file, so that its stored run can be described without it."""

    rows: int
    dim: int
    inputs: tuple[str, ...]
    notes: tuple[str, ...]


class Shares(NamedTuple):
    """The number of rows for each purpose. Samples of every size come from the pool."""

    test: int
    validation: int
    pool: int

    @classmethod
    def of(cls, rows: int, held_out: float) -> "Shares":
        test = max(1, round(held_out * rows))
        validation = max(1, min(round(_VALIDATION_SHARE * rows), _MOST_VALIDATION))
        return cls(test, validation, rows - test - validation)

    def drawn(self, seed: int, size: int) -> dict[str, Index]:
        """Each purpose's rows. A smaller sample is the start of a larger one."""
        order = stream(seed, "rows").permutation(sum(self))
        test, validation, pool = np.split(order, [self.test, self.test + self.validation])
        return {"test": test, "validation": validation, "sample": pool[:size]}

    def default_sizes(self, highest: int = _HIGHEST_TOP) -> tuple[int, ...]:
        """Five halvings. In a large file they stop at an eighth, so that draws overlap little."""
        eighth = 1 << max(0, sum(self).bit_length() - 4)
        top = min(self.pool, max(_USUAL_TOP, eighth), highest)
        return tuple(top >> k for k in reversed(range(5)) if top >> k >= _FEWEST_SAMPLES)


def default_held_out(rows: int) -> float:
    return 0.4 if rows >= _MANY else 0.2


def scaled(x: Array, like: Array) -> Array:
    """By the map that takes the rows `like` onto [0,1]. An input that they hold fixed becomes 0."""
    low, span = like.min(axis=0), np.ptp(like, axis=0)
    return (x - low) / np.where(span > 0, span, np.inf)
