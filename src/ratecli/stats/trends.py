"""Smooth trends through a curve's log errors, each weighed by how well it explains them.

Position t is the log size, less that of the last size. A trend is

    log error = a combination of some basis functions + a random bend + noise,

where the bend's slope is a random walk that starts at the last size. For a given basis and a given
ratio of bend to noise this is generalised least squares, so a grid of both is fitted at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ratecli.arrays import ROUND_OFF, Array

_OLDEST = -5  # the position beyond which sizes count no less than they do there


class Points(NamedTuple):
    t: Array
    y: Array
    counts: Array  # the runs behind each
    squares: float  # of the repeats about their means
    df: float  # of that sum


class Trends:
    """One for each of the `ratios` and each of the bases, in that order.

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
        """The posterior. A `trust` below 1 counts each point as that share of one."""
        return np.ravel(softmax(trust * self._evidence + np.log(prior)))

    def at(self, t: Array, count: float) -> tuple[Array, Array]:
        """Each trend's mean and variance, for the mean log error of `count` new runs."""
        shared = (self._whiten @ self._bend(self._t[:, None], t))[:, None].mT
        functions = self._bases(t) @ self._unmix
        means = (functions @ self._fitted + shared @ self._residuals)[..., 0] + self._base(t)
        spread = self._bend(t, t) - np.sum(shared**2, -1)
        spread = np.maximum(spread, 0) + np.sum((functions - shared @ self._span) ** 2, -1)
        variances = (spread + 1 / count) * self._noise[..., None]
        return means.reshape(-1, len(t)), variances.reshape(-1, len(t))

    def _bend(self, a: Array, b: Array) -> Array:
        """Its covariance, in units of the noise."""
        near, far = np.minimum(abs(a), abs(b)), np.maximum(abs(a), abs(b))
        age = -np.clip(a, _OLDEST, 0) - np.clip(b, _OLDEST, 0)
        walk = np.where(a * b > 0, near**2 * (3 * far - near) / 6, 0)
        return self._ratios * walk * np.exp(self._fading * age)
