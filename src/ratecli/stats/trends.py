"""Smooth trends through a curve's log errors, each weighed by how well it explains them.

Position t is the log size, less that of the last size. A trend is

    log error = a combination of some basis functions + a random bend + noise,

where the bend's slope is a random walk that starts at the last size. For a given basis and a given
ratio of bend to noise this is generalised least squares, so a grid of both is fitted at once.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ratecli.arrays import ROUND_OFF, Array
from ratecli.stats.anomalies import MAD_TO_SD, kinks

_OLDEST = -5  # the position beyond which sizes count no less than they do there
_DEVIATIONS = 4  # of the noise. A miss of so many is mended by half, and a greater one in full
_LEAST_NOISE = 0.005  # of the log error, so that a miss of 1% is left alone
_RECENT = 16  # values, whose noise may be greater than that of all


class Points(NamedTuple):
    t: Array
    y: Array
    counts: Array  # the runs behind each
    squares: float  # of the repeats about their means
    df: float  # of that sum


class Trends:
    """There is a trend for each of the `ratios` and each of the bases, in that order.

    `bases` takes H positions to an array (bases, H, functions), which add to a fixed `base`. With
    `fading`, the bend grows by that power of the distance back in size, so that early sizes count
    for little.
    """

    def __init__(
        self,
        points: Points,
        bases: Callable[[Array], Array],
        ratios: Array,
        base: Callable[[Array], Array] = np.zeros_like,
        fading: float = 0,
    ) -> None:
        self._t, self._bases, self._base, self._fading = points.t, bases, base, fading
        self._ratios = ratios[:, None, None]
        covariance = self._bend(points.t[:, None], points.t) + np.diag(1 / points.counts)
        root = np.linalg.cholesky(covariance)
        self._whiten = np.linalg.inv(root)
        self._span, triangle = np.linalg.qr(self._whiten[:, None] @ bases(points.t))
        self._unmix = np.linalg.pinv(triangle, rtol=1e-30)
        whitened = (self._whiten @ (points.y - base(points.t)))[:, None, :, None]
        self._fitted = self._span.mT @ whitened
        self._residuals = whitened - self._span @ self._fitted
        squares = np.sum(self._residuals**2, (-2, -1)) + points.squares + ROUND_OFF**2
        self.df = len(points.t) - triangle.shape[-1] + points.df
        self._noise = squares / max(self.df, 1)
        # Bases are compared as if each had been scaled to one length, all but its first function.
        scales = abs(np.diagonal(triangle, 0, -2, -1))[..., : 1 if fading else None]
        self._evidence = -self.df / 2 * np.log(squares) - np.log(scales + 1e-300).sum(-1)
        self._evidence -= np.log(np.diagonal(root, 0, -2, -1)).sum(-1, keepdims=True)

    def weights(self, prior: Array, trust: float = 1) -> Array:
        """Return the posterior. A `trust` below 1 counts each point as that share of one."""
        return np.ravel(softmax(trust * self._evidence + np.log(prior)))

    def at(self, t: Array, count: float) -> tuple[Array, Array]:
        """Return each trend's mean and variance, for the mean log error of `count` new runs."""
        shared = (self._whiten @ self._bend(self._t[:, None], t))[:, None].mT
        functions = self._bases(t) @ self._unmix
        means = (functions @ self._fitted + shared @ self._residuals)[..., 0] + self._base(t)
        spread = self._bend(t, t) - np.sum(shared**2, -1)
        spread = np.maximum(spread, 0) + np.sum((functions - shared @ self._span) ** 2, -1)
        variances = (spread + 1 / count) * self._noise[..., None]
        return means.reshape(-1, len(t)), variances.reshape(-1, len(t))

    def _bend(self, a: Array, b: Array) -> Array:
        """Return the bend's covariance between the positions a and b, in units of the noise."""
        near, far = np.minimum(abs(a), abs(b)), np.maximum(abs(a), abs(b))
        age = -np.clip(a, _OLDEST, 0) - np.clip(b, _OLDEST, 0)
        walk = np.where(a * b > 0, near**2 * (3 * far - near) / 6, 0)
        return self._ratios * walk * np.exp(self._fading * age)


# Hold a forecast to what was measured, where it misses that by more than the noise.


@dataclass(frozen=True, eq=False)
class Anchor:
    """The log errors y were measured at the positions t, where the trend has `expected`."""

    t: Array
    y: Array
    expected: Array
    noise: Array | None  # of each, if repeats show it

    @property
    def end_share(self) -> float:
        """Return the weight that the last slope has beyond the end, in place of the trend's."""
        misses = np.diff(self.y - self.expected)[-2 - (len(self.t) > 2 * _RECENT) :]
        if misses.min() <= 0 <= misses.max():
            return 0.0
        return self._level_share * float(_share(abs(misses).min(), math.sqrt(2) * self._noise[-1]))

    def correction(self, t: Array, trend: Array) -> Array:
        """Return what to add to the trend at these positions."""
        misses, slopes = self.y - self.expected, np.diff(self.y[-3:]) / np.diff(self.t[-3:])
        straight = self.y[-1] + slopes[abs(slopes).argmin()] * (t - self.t[-1])
        beyond = self.end_share * (straight - trend - misses[-1]) + self._level_share * misses[-1]
        inside = np.interp(t, self.t, _share(misses, self._noise) * misses)
        return np.where(t > self.t[-1], beyond, inside)

    @property
    def _level_share(self) -> float:
        """Return the share of the last miss that lasts. A lone leap upward may be a spike."""
        steps = np.diff(self.y[-3:])
        is_spike = self.noise is None and steps[-1] > 0 > steps[0]
        return 0.0 if is_spike else float(_share(self.y[-1] - self.expected[-1], self._noise[-1]))

    @cached_property
    def _noise(self) -> Array:
        """Return each value's noise. Without repeats, use the kinks, with 3/2 of its variance."""
        if self.noise is not None:
            return np.hypot(self.noise, _LEAST_NOISE)
        each = kinks(self.t, self.y) if len(self.t) > 2 else np.zeros(1)
        kink = float(max(np.median(each), np.median(each[-_RECENT:])))
        return np.full_like(self.y, math.hypot(MAD_TO_SD * kink / math.sqrt(1.5), _LEAST_NOISE))


def _share(miss: Array, noise: Array) -> Array:
    """Return the share of a miss that is no noise."""
    size = (miss / (_DEVIATIONS * noise)) ** 6
    return size / (1 + size)
