"""The exponent above an unknown floor, from what each step to the next size gains.

The error on held-out rows is m(n) = E + C n^-alpha exp(alpha b n0 / n), where n0 is the first size
fitted. The last factor is a slow or fast start, as the n - d of least squares gives. Within a
repeat, all sizes share their held-out rows, so the gains m(n) - m(n') are rid of E and of those
rows' luck. Samples are nested, so the gains are nearly independent, as weighted least squares asks.

The interval adds three parts: the scatter of the repeats, a prior for b, and a slack for each gain,
since no real curve follows the law exactly. docs/data.md has its simulated coverage.
"""

import math
from dataclasses import dataclass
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
_KEPT = 0.1, 0.3  # the least p and the most b with which a first size stays in the fit
_ACCEPTED = 0.01, 0.5  # likewise, for the fit to count at all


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

    def settled(self) -> "Gains":
        """Without the first sizes, as far as they keep the law from fitting."""
        found = self[min(int(self.errors.argmax()), len(self.x) - FEWEST_SIZES) :]
        while len(found.x) > FEWEST_SIZES and not found._meets(*_KEPT):
            found = found[1:]
        return found

    def __getitem__(self, sizes: slice) -> "Gains":
        return Gains(self.x[sizes], self.errors[sizes], self.deviations[:, sizes])

    @property
    def fits(self) -> bool:
        return self._meets(*_ACCEPTED)

    def _meets(self, least_p: float, most_start: float) -> bool:
        return self.misfit_p >= least_p and abs(self._solution.start) <= most_start

    @cached_property
    def misfit_p(self) -> float:
        spare = len(self.x) - 3
        return float(fdtrc(spare, len(self.deviations) - 1, self._solution.misfit / spare))

    @cached_property
    def law(self) -> StartedLaw:
        alpha, start, constant, _ = self._solution
        floor = self.errors[-1] - constant * self._decay(alpha, start)[-1]
        log_floor = math.log(floor) if floor > 1e-9 * self.errors[-1] else -math.inf
        log_constant = math.log(constant) + alpha * self.x[0]
        return StartedLaw(alpha, log_constant, log_floor, True, False, self.x[0], start)

    @cached_property
    def estimate(self) -> Estimate:
        alpha, start, constant, _ = self._solution
        decay, root, nearness = self._decay(alpha, start), np.sqrt(self._weights), self._nearness
        slopes = [(start * nearness + self.x[0] - self.x) * decay, alpha * nearness * decay, decay]
        tangents = -np.diff(slopes).T * constant * root[:, None]
        *to_gains, to_prior = np.linalg.pinv(np.vstack([tangents, [0, 1 / _START, 0]]), 1e-30)[0]
        response = to_gains * root
        by_seed = -np.diff(self.deviations) @ response
        fixed = math.hypot(to_prior, *(_SLACK * constant * np.diff(decay) * response))
        return Estimate(alpha, math.hypot(fixed, *by_seed), len(by_seed) - 1.0, by_seed, fixed)

    @cached_property
    def variances(self) -> Array:
        """Of the gains: halfway between each one's own and a power law through them all."""
        own = np.log(np.sum(np.diff(self.deviations) ** 2, axis=0) + (1e-6 * self.errors[1:]) ** 2)
        if len(own) < 3:
            return np.exp(own)
        return np.exp((own + np.polyval(np.polyfit(self.x[1:], own, 1), self.x[1:])) / 2)

    @cached_property
    def _weights(self) -> Array:
        alpha, start, constant, _ = self._searched(1 / self.variances)
        return 1 / (self.variances + (_SLACK * constant * np.diff(self._decay(alpha, start))) ** 2)

    @cached_property
    def _solution(self) -> _Solution:
        return self._searched(self._weights)

    def _searched(self, weights: Array) -> _Solution:
        """On ever finer grids. The constant is linear, and keeps the floor at or above 0."""
        alphas, starts, gains = _ALPHAS, _STARTS, -np.diff(self.errors)
        for _ in range(4):
            decays = self._decay(alphas[:, None, None], starts[:, None])
            shapes = -np.diff(decays)
            free = shapes * weights @ gains / (shapes**2 @ weights)
            constants = np.clip(free, 1e-12 * self.errors[0], self.errors[-1] / decays[..., -1])
            misfits = (gains - constants[..., None] * shapes) ** 2 @ weights + (
                starts / _START
            ) ** 2
            i, j = np.unravel_index(misfits.argmin(), misfits.shape)
            best = _Solution(*map(float, (alphas[i], starts[j], constants[i, j], misfits[i, j])))
            alphas, starts = (
                np.linspace(grid[max(k - 2, 0)], grid[min(k + 2, len(grid) - 1)], 17)
                for grid, k in ((alphas, int(i)), (starts, int(j)))
            )
        return best

    @property
    def _nearness(self) -> Array:
        return np.exp(self.x[0] - self.x)

    def _decay(self, alpha: Array | float, start: Array | float) -> Array:
        return np.exp(alpha * (start * self._nearness + self.x[0] - self.x))
