"""Intervals from one value at each size, where the scatter about the law stands in for repeats.

Such values often come from one run, whose noise at neighbouring sizes is correlated. The noise is
taken to be autoregressive: values k sizes apart have the correlation rho^k. A short series cannot
show its rho, so no estimate of it is relied on. The interval is the widest one among all the rho
that the residuals leave plausible.

With that rho, the noise has a precision matrix in proportion to P = I - rho N + rho^2 J, where N
marks neighbours and J is the identity less its two ends. Let the orthonormal columns Q span the
law's p tangents, and r be the K residuals, so that Q'r = 0. Generalised least squares would move
the parameters by b = G Q'P r, where G = (Q'P Q)^-1, and leave the squares S = r'P r - r'P Q b.
Then:

- rho has the restricted likelihood sqrt((1 - rho^2) det G) S^(-(K - p) / 2);
- a weighted sum with the weights Q c is off by c'b, give or take sqrt(c'G c S / (K - p)).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ratecli.arrays import ROUND_OFF, Array

# A likelihood, as a share of the highest. With this one, the interval covers at any correlation.
_PLAUSIBLE = 0.35
_EVIDENT = 0.1  # that of no correlation, below which there is one. 2% of independent series pass it
_BEYOND_CHANCE = 2.33  # deviations, which 1% of random walks pass
_NEAREST_TO_ONE, _TRIED = 0.02, 80  # the last correlation is 1 - 0.02 / K: a random walk, in effect


class _Fits(NamedTuple):
    """Generalised least squares gives these results, with a row for each correlation."""

    rho: Array
    likelihood: Array  # as a share of the highest
    moves: Array  # b
    covariance: Array  # G S / (K - p)


@dataclass(frozen=True, eq=False)
class Series:
    residuals: Array
    span: Array  # orthonormal columns that span the law's tangents

    @property
    def df(self) -> float:
        return float(len(self.span) - self.span.shape[1])

    @property
    def is_exact(self) -> bool:
        return float(np.mean(self.residuals**2)) <= ROUND_OFF**2

    @property
    def correlation(self) -> float:
        """Return the likeliest correlation, if it is beyond chance, and otherwise 0."""
        if self.is_exact or self._fits.likelihood[0] > _EVIDENT:
            return 0.0
        return float(self._fits.rho[self._fits.likelihood.argmax()])

    @property
    def is_smooth(self) -> bool:
        """Say whether even the residuals' steps correlate, as from a wrong law and never noise."""
        if self.is_exact:
            return False
        steps = np.diff(self.residuals)
        return bool(steps[1:] @ steps[:-1] > _BEYOND_CHANCE / math.sqrt(len(steps)) * steps @ steps)

    def hc3(self, weights: Array) -> float:
        """Return a weighted sum's standard error, for independent noise that differs by size."""
        leverages = (self.span**2).sum(1)
        omitted = self.residuals / np.maximum(1 - leverages, np.finfo(float).eps)
        return float(np.linalg.norm(weights * omitted))

    def widest(self, weights: Array, level: float) -> float:
        """Return the standard error whose interval holds that of every plausible correlation."""
        if self.is_exact:
            return 0.0
        fits, c = self._fits, weights @ self.span
        errors = np.sqrt(fits.covariance @ c @ c)
        errors += abs(fits.moves @ c) / stdtrit(self.df, (1 + level) / 2)
        return float(errors[fits.likelihood >= _PLAUSIBLE].max())

    def stderr_at(self, weights: Array, rho: float) -> float:
        """Return the standard error of a weighted sum, for a correlation of about `rho`."""
        if self.is_exact:
            return 0.0
        c = weights @ self.span
        return math.sqrt(self._fits.covariance[abs(self._fits.rho - rho).argmin()] @ c @ c)

    @cached_property
    def _fits(self) -> _Fits:
        z = np.column_stack([self.span, self.residuals])
        rho = np.tanh(np.linspace(0, np.arctanh(1 - _NEAREST_TO_ONE / len(z)), _TRIED))
        # Z'P Z, from the steps between neighbours, so that no digits are lost where rho is near 1.
        steps, ends, r = np.diff(z, axis=0), z[[0, -1]], rho[:, None, None]
        products = r * (steps.T @ steps) + (1 - r) ** 2 * (z.T @ z) + r * (1 - r) * (ends.T @ ends)
        inverse, mixed = np.linalg.inv(products[:, :-1, :-1]), products[:, :-1, -1]
        moves = np.einsum("rij,rj->ri", inverse, mixed)
        squares = np.maximum(products[:, -1, -1] - (mixed * moves).sum(1), np.finfo(float).tiny)
        logs = (np.log1p(-(rho**2)) + np.linalg.slogdet(inverse)[1] - self.df * np.log(squares)) / 2
        covariance = inverse * (squares / self.df)[:, None, None]
        return _Fits(rho, np.exp(logs - logs.max()), moves, covariance)
