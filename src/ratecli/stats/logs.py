"""A curve's runs in logarithms, where a power law is a straight line."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ratecli.arrays import Array, Index
from ratecli.settings.request import Average
from ratecli.stats.table import Table

_FEWEST_COUNTS = 6  # errors, which show a common step beyond chance
_MOST_STEPS, _MOST_ROWS = 1000, 100_001  # in the least error, and in a set of test rows


@dataclass(frozen=True, eq=False)
class Logs:
    """Run i has the log error y[i], at the size numbered k[i], with the seed numbered r[i]."""

    sizes: Array  # (K,) from coarse to fine
    x: Array  # (K,) their positions on the axis, ascending
    k: Index
    r: Index | None
    y: Array
    is_counted: bool = False

    @classmethod
    def of(cls, runs: Table) -> "Logs":
        """Take the logarithms of the runs' errors.

        If a run made no mistake, y is the tangent of the logarithm at each size's mean. A size with
        no mistake at all is given half of the least that any run made.
        """
        position = runs.axis.position(runs.size)
        x, first, k = np.unique(position, return_index=True, return_inverse=True)
        r = None if runs.seed is None else np.unique(runs.seed, return_inverse=True)[1]
        if runs.error.all():
            return cls(runs.size[first], x, k, r, np.log(runs.error))
        least = runs.error[runs.error > 0].min(initial=1)
        means = (np.maximum(np.bincount(k, runs.error), least / 2) / np.bincount(k))[k]
        shares = runs.error / means
        y = np.log(means) + shares - (np.bincount(k, shares) / np.bincount(k))[k]
        return cls(runs.size[first], x, k, r, y, is_counted=True)

    @cached_property
    def design(self) -> Literal["seeds", "repeats", "single"]:
        """Say whether seeds are followed across sizes, most sizes merely repeated, or neither.

        The repeats of a few sizes cannot speak for the noise at all the others.
        """
        if self.r is not None:
            followed = (lengths := np.bincount(self.r))[lengths > 1]
            if len(followed) > 1 and 2 * followed.sum() > len(self.y):
                return "seeds"
        return "repeats" if 2 * np.sum(self.counts > 1) > len(self.x) else "single"

    @property
    def one_run(self) -> bool:
        """Say whether every error is known to come from the same seed."""
        return self.r is not None and not self.r.any()

    @cached_property
    def counts(self) -> Index:
        return np.bincount(self.k, minlength=len(self.x))

    @cached_property
    def by_size(self) -> list[Index]:
        """Return the runs at each size, in the order of their seeds."""
        order = np.lexsort((self.k,) if self.r is None else (self.r, self.k))
        return np.split(order, np.cumsum(self.counts)[:-1])

    def per_size(self, values: Array) -> Array:
        """Sum the values at each size."""
        return np.bincount(self.k, values, len(self.x)).astype(float, copy=False)

    @cached_property
    def means(self) -> Array:
        return self.per_size(self.y) / self.counts

    @cached_property
    def squares(self) -> Array:
        """Return the sum of squared deviations from the mean, at each size."""
        return self.per_size((self.y - self.means[self.k]) ** 2)

    def centres(self, average: Average) -> Array:
        """Return the log of the average error at each size."""
        if average == "log" or self.is_counted:
            return self.means
        totals = np.full(len(self.x), -np.inf)
        np.logaddexp.at(totals, self.k, self.y)
        return totals - np.log(self.counts)

    def omissions(self, average: Average) -> Array:
        """Return how far each run's centre would move without it. Every size needs two runs."""
        others, centres = self.counts[self.k] - 1, self.centres(average)[self.k]
        if average == "log" or self.is_counted:
            return (centres - self.y) / others
        rest = others + 1 - np.exp(self.y - centres)  # in units of the mean
        return np.log(np.maximum(rest, np.finfo(float).eps) / others)


def are_counts(errors: Array) -> bool:
    """Say whether all errors are multiples of one step, as rates of mistakes are.

    An error of 0 is then a result like any other.
    """
    positive = errors[(errors > 0) & (errors < np.inf)]
    if len(positive) < _FEWEST_COUNTS:
        return False
    lowest = np.unique(positive)[: 2 * _FEWEST_COUNTS]
    steps = np.outer(np.arange(1, min(_MOST_STEPS / lowest[0], _MOST_ROWS)), lowest)
    return bool(np.any(np.all(abs(steps - steps.round().clip(1)) < 0.02, axis=1)))
