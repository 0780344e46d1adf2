"""The exponent above an unknown floor, from what each step to the next size gains.

The error on held-out rows is m(n) = E + C n^-alpha exp(alpha b n0 / n), where n0 is the first size
fitted. The last factor is a slow or fast start, as the n - d of least squares gives. Within a
repeat, all sizes share their held-out rows, so the gains m(n) - m(n') are rid of E and of those
rows' luck. Samples are nested, so the gains are nearly independent, as weighted least squares asks.

The first sizes often do not follow the law yet. To keep or drop each outright would let a rounding
error move the exponent, so their gains fade out of the fit instead, and n0 lies between them.

The interval adds three parts: the scatter of the repeats, a prior for b, and a slack for each gain,
since no real curve follows the law exactly. docs/data.md has its simulated coverage.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from ratecli.arrays import Array
from ratecli.stats.intervals import Estimate
from ratecli.stats.law import Law

FEWEST_SIZES = 4
_START = 0.35  # the prior deviation of b
_SLACK = 0.1  # as a share of each gain
_ALPHAS, _STARTS = np.geomspace(0.02, 12, 60), np.linspace(-1.5, 1.5, 13)  # to search from
_LEAST_P, _MOST_START = 0.01, 0.5  # the p of the misfit and the b, beyond which a fit is rejected
_SOUND_P, _SOUND_START = 0.2, 0.1  # likewise, within which its first size counts in full


@dataclass(frozen=True)
class StartedLaw(Law):
    log_start: float = 0.0  # of n0
    start: float = 0.0  # b

    def __call__(self, x: Array) -> Array:
        return super().__call__(x - self.start * np.exp(np.minimum(self.log_start - x, 1)))


class _Solution(NamedTuple):
    alpha: float
    start: float
    constant: float  # at n0
    misfit: float


@dataclass(frozen=True, eq=False)
class Gains:
    x: Array  # (sizes,), their logarithms
    errors: Array  # (sizes,), on average
    deviations: Array  # (repeats, sizes), whose squares sum to the averages' variances
    shares: Array  # (sizes - 1,), how much each gain counts; they rise to 1

    def settled(self) -> "Gains":
        """Fade out the first sizes, as far as they keep the law from fitting.

        Each size in turn is tried as the first. The better that fit, the more its first gain gets
        of the share that earlier sizes left over. Sizes before the highest error get none.
        """
        shares = np.ones_like(self.shares)
        shares[: len(self.x) - FEWEST_SIZES] = share = 0.0
        for k in range(self.errors.argmax(), len(self.x) - FEWEST_SIZES):
            shares[k] = share = share + (1 - share) * self._from(k)._soundness
        return replace(self, shares=shares)._from(np.flatnonzero(shares)[0])

    def _from(self, k: int) -> "Gains":
        return Gains(self.x[k:], self.errors[k:], self.deviations[:, k:], self.shares[k:])

    @property
    def fits(self) -> bool:
        return self._soundness > 0

    @property
    def _soundness(self) -> float:
        """Return 0 for a fit that is rejected, rising steadily to 1 for a sound one."""
        by_misfit = np.interp(self.misfit_p, [_LEAST_P, _SOUND_P], [0, 1])
        by_start = np.interp(abs(self._solution.start), [_SOUND_START, _MOST_START], [1, 0])
        return float(by_misfit * by_start)

    @cached_property
    def misfit_p(self) -> float:
        spare = self.shares.sum() - 2
        return float(fdtrc(spare, len(self.deviations) - 1, self._solution.misfit / spare))

    @cached_property
    def law(self) -> StartedLaw:
        alpha, start, constant, _ = self._solution
        floor = self.errors[-1] - constant * self._decay(alpha, start)[-1]
        log_floor = math.log(floor) if floor > 1e-9 * self.errors[-1] else -math.inf
        log_constant = math.log(constant) + alpha * self._log_start
        return StartedLaw(alpha, log_constant, log_floor, True, False, self._log_start, start)

    @cached_property
    def estimate(self) -> Estimate:
        alpha, start, constant, _ = self._solution
        decay, root, t = self._decay(alpha, start), np.sqrt(self._weights), self._log_start - self.x
        slopes = [(start * np.exp(t) + t) * decay, alpha * np.exp(t) * decay, decay]
        tangents = -np.diff(slopes).T * constant * root[:, None]
        *to_gains, to_prior = np.linalg.pinv(np.vstack([tangents, [0, 1 / _START, 0]]), 1e-30)[0]
        response = to_gains * root
        by_seed = -np.diff(self.deviations) @ response
        fixed = math.hypot(to_prior, *(_SLACK * constant * np.diff(decay) * response))
        return Estimate(alpha, math.hypot(fixed, *by_seed), len(by_seed) - 1.0, by_seed, fixed)

    @cached_property
    def variances(self) -> Array:
        """Return the gains' variances, halfway between their own and a power law through them."""
        own = np.log(np.sum(np.diff(self.deviations) ** 2, axis=0) + (1e-6 * self.errors[1:]) ** 2)
        if len(own) < 3:
            return np.exp(own)
        line = np.polyfit(self.x[1:], own, 1, w=np.sqrt(self.shares))
        return np.exp((own + np.polyval(line, self.x[1:])) / 2)

    @cached_property
    def _weights(self) -> Array:
        alpha, start, constant, _ = self._searched(self.shares / self.variances)
        slack = _SLACK * constant * np.diff(self._decay(alpha, start))
        return self.shares / (self.variances + slack**2)

    @cached_property
    def _solution(self) -> _Solution:
        return self._searched(self._weights)

    def _searched(self, weights: Array) -> _Solution:
        """Search ever finer grids. The constant is linear, and keeps the floor at or above 0."""
        alphas, starts, gains = _ALPHAS, _STARTS, -np.diff(self.errors)
        for _ in range(4):
            decays = self._decay(alphas[:, None, None], starts[:, None])
            shapes = -np.diff(decays)
            free = shapes * weights @ gains / (shapes**2 @ weights)
            constants = np.clip(free, 1e-12 * self.errors[0], self.errors[-1] / decays[..., -1])
            misfits = (gains - constants[..., None] * shapes) ** 2 @ weights
            misfits += (starts / _START) ** 2
            i, j = np.unravel_index(misfits.argmin(), misfits.shape)
            best = _Solution(*map(float, (alphas[i], starts[j], constants[i, j], misfits[i, j])))
            alphas, starts = (
                np.linspace(grid[max(k - 2, 0)], grid[min(k + 2, len(grid) - 1)], 17)
                for grid, k in ((alphas, int(i)), (starts, int(j)))
            )
        return best

    @cached_property
    def _log_start(self) -> float:
        """Return the log of n0: the mean of the log sizes, weighted by the share that each adds."""
        return float(np.diff(self.shares, prepend=0) @ self.x[:-1])

    def _decay(self, alpha: Array | float, start: Array | float) -> Array:
        t = self._log_start - self.x
        return np.exp(alpha * (start * np.exp(t) + t))
