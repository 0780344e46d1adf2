"""Test whether another column of a table moves the error, once the sizes are allowed for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from scipy.special import fdtrc

from ratecli.arrays import Array, Index
from ratecli.stats.table import combined, distinct

_ALARM = 0.002  # the chance that any of a table's idle columns seems to
_LEAST_EFFECT = 0.003  # of the log error, as a root mean square
_MOST_LEVELS = 8  # of a column, that are each given an effect of their own


@dataclass(frozen=True, eq=False)
class EqualSizes:
    group: Index
    sizes: Array  # (runs, 1 or 2)
    seed: Index | None
    error: Array

    def is_moved_by(self, codes: Index, values: Array, tests: int) -> bool:
        """Say whether a column moves the error. Equal cells share a code, and text is NaN."""
        count = len(codes)
        if any(count > distinct(size) == distinct(size, codes) for size in self.sizes.T):
            return False  # it only names a size
        if codes.max() < _MOST_LEVELS:
            effects = np.eye(_MOST_LEVELS)[codes, : codes.max()]
        elif np.isfinite(values).all():
            steps = np.diff(self.error[np.lexsort((self.error, values))])
            if np.all(steps >= 0) or np.all(steps <= 0):
                return False  # it is the error in other units
            z = np.log(values) if values.min() > 0 else values / abs(values).max()
            effects = np.column_stack([z, (z - z.mean()) ** 2])
        else:
            return False
        y = np.log(np.maximum(self.error, self.error[self.error > 0].min(initial=1) / 2))
        left, df = self._left(np.column_stack([y, effects]))
        own = left[:, 1:][:, left[:, 1:].std(0) > 0.05 * effects.std(0)]
        weights, _, rank, _ = np.linalg.lstsq(own, left[:, 0], rcond=1e-8)
        explained, total = np.sum((own @ weights) ** 2), np.sum(left[:, 0] ** 2)
        if df <= rank or explained <= count * _LEAST_EFFECT**2:
            return False
        ratio = explained / rank / max((total - explained) / (df - rank), 1e-300)
        return bool(fdtrc(rank, df - rank, ratio) < _ALARM / tests)

    def _left(self, columns: Array) -> tuple[Array, int]:
        """Take out the sizes and the seeds. Where few pairs recur, a smooth surface stands in."""
        is_smooth = self.sizes.shape[1] > 1 and distinct(self._cell) > 0.8 * len(columns)
        df, factors = len(columns) + 1, [self.group if is_smooth else self._cell]
        if self.seed is not None and 2 * distinct(self.seed) <= len(columns):
            factors.append(self.seed)
        for factor in map(combined, factors):
            means = [np.bincount(factor, column) / np.bincount(factor) for column in columns.T]
            columns, df = columns - np.transpose(means)[factor], df - int(factor.max())
        for group in np.unique(self.group) if is_smooth else ():
            rows = self.group == group
            logs = np.log(self.sizes[rows] / self.sizes[rows].mean(0))
            surface = polyvander2d(logs[:, 0], logs[:, 1], [2, 2])
            weights, _, rank, _ = np.linalg.lstsq(surface, columns[rows])
            columns[rows], df = columns[rows] - surface @ weights, df - int(rank)
        return columns, df - 2

    @cached_property
    def _cell(self) -> Index:
        return combined(self.group, *self.sizes.T)
