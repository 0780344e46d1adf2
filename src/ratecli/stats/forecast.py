"""The error to expect at other sizes, and the size at which to expect an error."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from ratecli.arrays import ROUND_OFF, Array
from ratecli.stats.extrapolation import Extrapolation, Mixture, binned
from ratecli.stats.logs import are_counts
from ratecli.stats.regression import Regression

_FURTHEST = math.log(1e12)  # beyond the sizes, in the search for one that reaches an error
_SURPRISE = 0.03  # an exponent by which a classifier may leave even a perfect plateau
_SOARING = 0.25  # a power of the size with which no rate of mistakes grows
_HALVING = math.log(2) - 1e-9
_NEGLIGIBLE = 1e-5  # as the weight of a trend


class Prediction(NamedTuple):
    size: Any  # a pair, for the joint law
    error: float
    ci: tuple[float, float] | None


class Reach(NamedTuple):
    """An error is reached at `size`, which is None if it never is. So is an open end of `ci`."""

    error: float
    size: Any
    ci: tuple[Any, Any] | None


class Trial(NamedTuple):
    """A trial tells how the rule did on a curve's last sizes, given only those up to `size`."""

    size: float
    miss: float  # the root mean square of its errors in the logarithm
    distance: float  # likewise, of how far it looked in the log size


@dataclass(frozen=True, eq=False)
class Forecast:
    """A forecast continues a law. Intervals are for the mean of as many runs as the last size's."""

    fit: Regression

    @cached_property
    def rule(self) -> Extrapolation:
        """Return the rule for the plain fit. It weighs floors itself; a found one misleads it."""
        return self.rule_for(self.fit.plain)

    @staticmethod
    def rule_for(fit: Regression) -> Extrapolation:
        return Extrapolation(fit)

    @property
    def law_share(self) -> float:
        return self.rule.law_share

    @cached_property
    def trial(self) -> Trial | None:
        """Try the rule on the sizes up to half of the last, or the first half; it needs three."""
        fit, logs, t = self.fit.plain, self.fit.logs, self.rule.position(self.fit.logs.sizes)
        if (known := max(int(np.sum(t <= -_HALVING)), len(t) // 2)) < 3:
            return None
        earlier = self.rule_for(fit.refit(fit.runs[logs.k < known]))
        if earlier.fit.law is None:
            return None
        later = t[known:] - t[known - 1], fit.centres[known:], logs.counts[known:].astype(float)
        ahead, actual, _ = binned(*later, width=0.01)
        return Trial(fit.sizes[known - 1], rms(earlier.mean(ahead) - actual), rms(ahead))

    def predict(self, size: Any) -> Prediction:
        low, error, high = self.band(np.array([size], float))[:, 0].tolist()
        return Prediction(size, error, (low, high) if self.rule.df >= 1 else None)

    def band(self, sizes: Array) -> Array:
        """Return the forecast between its limits, as three rows."""
        t, tail = self.rule.position(sizes), (1 - self.fit.level) / 2
        logs = np.array([self.mean(t)] * 3)
        if self.rule.df >= 1:
            spread = self._spread(t)
            logs[0] = np.minimum(logs[0], self._quantile(spread, tail))
            logs[2] = np.maximum(logs[2], self._quantile(spread, 1 - tail))
        band = np.exp(np.clip(logs, -700, 700))
        if (errors := self.fit.runs.error).min() == 0:  # less than one mistake in all may be none
            band[0, band[0] < errors[errors > 0].min() / self.fit.repeats] = 0
        return band.clip(max=self.fit.data.best_score or (1 if self._is_rate else math.inf))

    @cached_property
    def _is_rate(self) -> bool:
        """Say whether the errors are shares of some test rows."""
        fit, errors = self.fit, self.fit.runs.error
        may_be = (
            errors.max() <= 1 and (fit.alpha or 0) > -_SOARING and not fit.options.deterministic
        )
        return fit.data.metric == "error-rate" or bool(may_be and are_counts(errors))

    def mean(self, t: Array) -> Array:
        """Return the log error to expect. It never passes a stated floor, nor rises on noise."""
        fit, law, mean = self.fit, self.rule.law, self.rule.mean(t)
        rises = fit.grows or law.from_below or (fit.turning_point and not self._is_rate)
        ahead = mean if rises else np.minimum(mean, self.rule.mean(np.zeros(1)))
        if fit.law and fit.law.bends and fit.law.alpha > 0:
            ahead = (np.minimum if law.from_below else np.maximum)(ahead, fit.law.log_floor)
        return np.where(t > 0, ahead, mean)

    def misread(self, error: float) -> float | None:
        """Return its distance from --limit, if it can hardly be such a distance itself."""
        distance = abs(error - (self.fit.data.limit or 0))
        return distance if 0 < distance < error > max(self.fit.errors) else None

    def reach(self, error: float) -> Reach:
        """Invert `predict`, for an error or a score. Values that grow reach it from below."""
        error = max(1 - error, 1e-300) if self.fit.data.is_of_score else error
        fit, rule, y, tail = self.fit, self.rule, math.log(error), (1 - self.fit.level) / 2
        sign = 1 if fit.centres[0] >= fit.centres[-1] else -1
        if self.misread(error):
            return Reach(error, None, None)

        def first(margin: Callable[[Array], Array]) -> float | None:
            t = crossing(margin, float(rule.position(fit.logs.sizes[0])))
            return None if t is None else rule.size_at(t)

        def chance(t: Array) -> Array:  # of having reached it
            weights, means, variances = self._spread(t)
            return np.sum(weights * stdtr(rule.df, sign * (y - means) / np.sqrt(variances)), axis=0)

        size = first(lambda t: sign * (y - self.mean(t)))
        if size is None and sign * (y - fit.centres[0]) >= 0:  # it has been there all along
            return Reach(error, fit.sizes[0], None)
        if rule.df < 1:
            return Reach(error, size, None)
        soonest = first(lambda t: chance(t) - tail)
        latest = size and first(lambda t: chance(t) - 1 + tail)
        low, high = (latest, soonest) if fit.axis.step else (soonest, latest)
        if size:
            low, high = low and min(low, size), high and max(high, size)
        return Reach(error, size, (low, high))

    def _spread(self, t: Array) -> Mixture:
        """Return the rule's spread, widened by the trial's miss in proportion to the distance."""
        weights, means, variances = self.rule.spread(t)
        if self.trial:
            variances = variances + (self.trial.miss * np.maximum(t, 0) / self.trial.distance) ** 2
        variances = variances + (_SURPRISE * self._is_rate * np.maximum(t, 0)) ** 2
        kept = weights.max(axis=1) > _NEGLIGIBLE
        return Mixture(weights[kept] / weights[kept].sum(axis=0), means[kept], variances[kept])

    def _quantile(self, mixture: Mixture, chance: float) -> Array:
        (weights, means, variances), df = mixture, self.rule.df
        scales = np.sqrt(variances)
        each = means + scales * stdtrit(df, chance)

        def excess(y: Array, columns: Array) -> Array:
            k = columns.astype(int)
            return np.sum(weights[:, k] * stdtr(df, (y - means[:, k]) / scales[:, k]), 0) - chance

        return _roots(
            excess, each.min(0) - ROUND_OFF, each.max(0) + ROUND_OFF, np.arange(len(means.T))
        )


def crossing(margin: Callable[[Array], Array], start: float) -> float | None:
    """Return the first position after `start` where the margin rises to 0.

    If it is there already, return the last such position before. The measured sizes lie between
    `start` and 0.
    """
    beyond = np.geomspace(0.05, _FURTHEST, 40)
    t = np.append(np.linspace(start, 0, 20), beyond)
    if already := bool(margin(t[:1])[0] >= 0):
        t = start - np.append(0, beyond)
    if not (changed := (margin(t) >= 0) != already).any():
        return None
    k = int(changed.argmax())
    return _roots(margin, *np.sort(t[k - 1 : k + 1])[:, None]).item()


def _roots(function: Callable[..., Array], low: Array, high: Array, *arguments: Any) -> Array:
    from scipy.optimize.elementwise import find_root

    return find_root(function, (low, high), args=arguments, tolerances={"xatol": ROUND_OFF}).x


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
