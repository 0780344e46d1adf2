"""What the joint law expects at other pairs of sizes."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ratecli.arrays import Array
from ratecli.errors import InputError
from ratecli.stats.forecast import Prediction, Reach, Trial, crossing, rms
from ratecli.stats.joint import JointFit

Pair = tuple[float, float]

_KNOWN = 0.75  # the share of the points, by the product of their sizes, that a trial is given


@dataclass(frozen=True, eq=False)
class JointForecast:
    fit: JointFit

    @cached_property
    def trial(self) -> Trial | None:
        """Its size is the largest product that it was given."""
        fit, x = self.fit, self.fit.position(self.fit.points)
        edge = np.quantile(x.sum(axis=1), _KNOWN) + 1e-9
        earlier, later = replace(fit, data=fit.runs[fit.x.sum(axis=1) <= edge]), x.sum(1) > edge
        with suppress(InputError):
            earlier.check()
            if later.any():
                misses = earlier.law(x[later]) - np.log(fit.errors[later])
                size = float(earlier.sizes.prod(axis=1).max())
                return Trial(size, rms(misses), rms(_beyond(x[later], earlier.x)))
        return None

    def predict(self, size: Pair) -> Prediction[Pair]:
        low, error, high = np.exp(self._band(self.fit.position(np.array([size], float))))[:, 0]
        return Prediction(size, float(error), (float(low), float(high)) if low < high else None)

    def reach(self, error: float) -> Reach[Pair]:
        """At the pair with the least product. The interval's ends are such pairs too."""
        fit, y = self.fit, math.log(error)
        (alpha, beta), products = fit.law.alphas, fit.x.sum(axis=1)
        if not fit.can_balance:
            return Reach(error, None, None)
        offset = math.log(alpha / beta) - np.diff(fit.law.log_constants)[0]

        def path(t: Array) -> Array:  # on which the two terms fall equally fast
            first = (offset + beta * (t + products.max())) / (alpha + beta)
            return np.column_stack([first, t + products.max() - first])

        def first(row: int) -> Pair | None:
            t = crossing(lambda t: y - self._band(path(t))[row], -float(np.ptp(products)))
            if t is None:
                return None
            a, b = np.exp(path(np.array([t]))[0] * (-1 if fit.axes[0].step else 1)).tolist()
            return a, b

        soonest, size, latest = map(first, range(3))
        return Reach(error, size, (soonest, latest))

    def _band(self, x: Array) -> Array:
        """The log error between its limits, as three rows."""
        fit, half = self.fit, np.zeros(len(x))
        drift = 0.0  # for each unit of distance: the trial's miss, less what is only scatter
        if trial := self.trial:
            drift = math.sqrt(max(trial.miss**2 - fit.scatter**2, 0)) / max(trial.distance, 1)
        for k, (tangent, miss) in enumerate(
            zip(fit.law.tangents(x), drift * _beyond(x, fit.x), strict=True)
        ):
            if (spread := fit.linear(0, tangent)).stderr:
                stderr = math.hypot(spread.stderr, fit.scatter, miss)
                half[k] = (replace(spread, stderr=stderr).interval(fit.level) or (0, 0))[1]
        return np.clip(fit.law(x) + np.outer([-1, 0, 1], half), -700, 700)


def _beyond(x: Array, known: Array) -> Array:
    """How far each position lies past the known ones, in either size or in their product."""
    x, known = (np.column_stack([own, own.sum(axis=1)]) for own in (x, known))
    return np.maximum(x - known.max(axis=0), 0).max(axis=1)
