"""Hold a forecast to what was measured, where it misses that by more than the noise."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ratecli.arrays import Array
from ratecli.stats.outliers import MAD_TO_SD, kinks

_DEVIATIONS = 4  # of the noise. A miss of so many is mended by half, and a greater one in full
_LEAST_NOISE = 0.005  # of the log error, so that a miss of 1% is left alone
_RECENT = 16  # values, whose noise may be greater than that of all


@dataclass(frozen=True, eq=False)
class Anchor:
    """The log errors y were measured at the positions t, where the trend has `expected`."""

    t: Array
    y: Array
    expected: Array
    noise: Array | None  # of each, if repeats show it

    @property
    def end_share(self) -> float:
        """The weight that the last slope has beyond the end, in place of the trend's."""
        misses = np.diff(self.y - self.expected)[-2 - (len(self.t) > 2 * _RECENT) :]
        if misses.min() <= 0 <= misses.max():
            return 0.0
        return self._level_share * float(_share(abs(misses).min(), math.sqrt(2) * self._noise[-1]))

    def correction(self, t: Array, trend: Array) -> Array:
        """What to add to the trend at these positions."""
        misses, slopes = self.y - self.expected, np.diff(self.y[-3:]) / np.diff(self.t[-3:])
        straight = self.y[-1] + slopes[abs(slopes).argmin()] * (t - self.t[-1])
        beyond = self.end_share * (straight - trend - misses[-1]) + self._level_share * misses[-1]
        inside = np.interp(t, self.t, _share(misses, self._noise) * misses)
        return np.where(t > self.t[-1], beyond, inside)

    @property
    def _level_share(self) -> float:
        """Of the last miss, the part that lasts. A lone leap upward may be a spike."""
        steps = np.diff(self.y[-3:])
        is_spike = self.noise is None and steps[-1] > 0 > steps[0]
        return 0.0 if is_spike else float(_share(self.y[-1] - self.expected[-1], self._noise[-1]))

    @cached_property
    def _noise(self) -> Array:
        """Without repeats it comes from the kinks, which have 3/2 of the variance of a value."""
        if self.noise is not None:
            return np.hypot(self.noise, _LEAST_NOISE)
        each = kinks(self.t, self.y) if len(self.t) > 2 else np.zeros(1)
        kink = float(max(np.median(each), np.median(each[-_RECENT:])))
        return np.full_like(self.y, math.hypot(MAD_TO_SD * kink / math.sqrt(1.5), _LEAST_NOISE))


def _share(miss: Array, noise: Array) -> Array:
    """Of a miss, the part that is no noise."""
    size = (miss / (_DEVIATIONS * noise)) ** 6
    return size / (1 + size)
