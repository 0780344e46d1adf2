"""A curve of errors on held-out rows, which hold noise that no model removes.

Its exponent is that of the error above this floor. Often the data cannot tell the two apart. The
exponent is then unknown, and what remains is the measured errors and a forecast.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from ratecli.arrays import Array, Mask
from ratecli.stats.cautions import no_interval, rising
from ratecli.stats.codes import Caution
from ratecli.stats.evidence import beats_baseline, geometric_means, numbers
from ratecli.stats.extrapolation import Extrapolation, Mixture
from ratecli.stats.fit import Fit
from ratecli.stats.forecast import Forecast, rms
from ratecli.stats.gains import FEWEST_SIZES, Gains
from ratecli.stats.intervals import Estimate
from ratecli.stats.law import Law
from ratecli.stats.regression import Method
from ratecli.stats.shape import Shape

_VAGUE = 0.5  # of the exponent, as the half-width of its interval
_FEWEST_REPEATS = 3
_ROWS_PER_INPUT = 2  # below which even least squares has yet to reach its rate
_DAMPINGS = np.linspace(-0.25, 2.95, 33)[:, None]  # powers of the size by which a slope may shrink
_PRIOR = np.exp(-2 * np.maximum(_DAMPINGS[:, 0] - 1, 0))  # over 1 only soon after a sudden fall
_OWN_LUCK = 0.5  # of a file's luck in the level, the share that is in its slope too
_SLACK = 0.25  # of a gain in the log error, for each doubling that it lies from the last size


@dataclass(frozen=True, eq=False)
class HeldOutFit(Fit):
    """A held-out fit uses the gains, or the plain slope if they say little of the exponent."""

    levels_off = False  # which its law allows for already

    def with_floor_if_shown(self) -> Self:
        """Return the fit, which always has a floor. By default, it forecasts twice the rows."""
        asked = self.options.predict or ([(2.0 * self.sizes[-1],)] if self.sizes else ())
        return replace(self, options=replace(self.options, floor=False, predict=tuple(asked)))

    @cached_property
    def deviations(self) -> Array:
        """Return each repeat's deviation from the centres, scaled as `Gains` needs them."""
        logs = self.logs
        seeds = np.zeros_like(logs.k) if logs.r is None else logs.r
        own, counts = logs.y - self.centres[logs.k], logs.counts[logs.k]
        found = np.zeros((seeds.max() + 1, len(logs.x)))
        found[seeds, logs.k] = np.expm1(own) if self.options.average == "mean" else own
        found[seeds, logs.k] /= np.sqrt(counts * np.maximum(counts - 1, 1))
        return found

    @cached_property
    def gains(self) -> Gains | None:
        found = self._clear_gains
        return found if found and (found.estimate.stderr or 0) < found.estimate.value else None

    @cached_property
    def _clear_gains(self) -> Gains | None:
        ample = self._ample
        if ample.sum() < FEWEST_SIZES or self._lacks_repeats or not beats_baseline(self):
            return None
        errors = np.exp(self.centres[ample])
        peak, deviations = int(errors.argmax()), self.deviations[:, ample] * errors
        if errors[peak] - errors[-1] <= 3 * np.linalg.norm(deviations[:, peak] - deviations[:, -1]):
            return None
        return Gains(self.logs.x[ample], errors, deviations, np.ones(len(errors) - 1)).settled()

    @cached_property
    def _ample(self) -> Mask:
        """Mark the sizes that have enough rows for each input."""
        return ~(geometric_means(self, numbers(self.runs, "rows_per_input")) < _ROWS_PER_INPUT)

    @property
    def _lacks_repeats(self) -> bool:
        return self.logs.r is None or self.logs.counts.min(initial=99) < _FEWEST_REPEATS

    @cached_property
    def law(self) -> Law | None:
        return self.gains.law if self.gains else super().law

    @cached_property
    def estimate(self) -> Estimate | None:
        return self.gains.estimate if self.gains else super().estimate

    @cached_property
    def method(self) -> Method:
        return "gains" if self.gains else super().method

    @cached_property
    def shape(self) -> Shape:
        if not (gains := self.gains):
            return Shape()
        return Shape(None if gains.fits else "irregular", misfit_p=gains.misfit_p)

    @cached_property
    def local_orders(self) -> Array:
        return self._orders(None if self.is_unknown else self.law)

    @property
    def ends(self) -> list[tuple[float, float]]:
        first = -len(self.gains.x) if self.gains and not self.is_unknown else 0
        return [(self.sizes[first], self.sizes[-1])] if self.sizes else []

    @cached_property
    def is_unknown(self) -> bool:
        if not (self.gains and self.gains.fits and self.interval):
            return True
        return self.interval[1] - self.gains.law.alpha > _VAGUE * self.gains.law.alpha

    @cached_property
    def cautions(self) -> list[Caution]:
        found = [*self.data.cautions, *self.error_cautions, *rising(self)]
        if self.alpha is None:
            return [*found, *no_interval(self)]
        if np.isnan(numbers(self.runs, "baseline_error")).any():
            message = "These errors were never checked for leaks between rows. Measure them again."
            found.append(Caution("stored-unchecked", message))
        if self.is_unknown:
            message = f"The exponent is unknown. {self._why_unknown}"
            found.append(Caution("floor-unidentified", message))
        return found

    @property
    def _why_unknown(self) -> str:
        floor = "To tell the noise in the data from the rest of the error"
        if len(self.sizes) < FEWEST_SIZES or self._lacks_repeats:
            return f"{floor} takes four sizes and three repeats. Measure more, or give --limit."
        if self._ample.sum() < FEWEST_SIZES and beats_baseline(self):
            return (
                f"{floor} takes four sizes with at least {_ROWS_PER_INPUT} independent rows for "
                "each input. Use more rows, or fewer inputs."
            )
        if not self._clear_gains:
            return "At these sizes, the errors fall too little beside their scatter. Add --repeats."
        if not self._clear_gains.fits:
            return "Even at the last sizes, the errors follow no power law above a floor."
        return (
            f"{floor} takes more rows or more --repeats: quite different exponents fit about as "
            "well. If you know the noise's error, give it with --limit."
        )

    @property
    def last_error(self) -> Estimate:
        """Estimate the last log error, with the luck of the file whose rows all repeats share."""
        found = super().last_error
        stderr = math.hypot(found.stderr or 0, Tail(self).luck)
        return Estimate(found.value, stderr, found.df or 1)

    def band(self, sizes: Array) -> Array:
        """Return the law between the limits of the average errors' interval, as three rows."""
        assert self.law is not None
        x, df = self.axis.position(sizes), max(1, len(self.deviations) - 1)
        stderr = np.interp(x, self.logs.x, np.linalg.norm(self.deviations, axis=0))
        return np.exp(
            self.law(x) + np.outer([-1, 0, 1], stdtrit(df, (1 + self.level) / 2) * stderr)
        )

    @cached_property
    def forecast(self) -> Forecast | None:
        return HeldOutForecast(self) if self.law else None


class Gain(NamedTuple):
    """A gain is the fall from `error` that twice the `size` should bring."""

    size: int
    error: float
    gain: float
    ci: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class HeldOutForecast(Forecast):
    fit: HeldOutFit

    @staticmethod
    def rule_for(fit: Any) -> Extrapolation:
        return Tail(fit)

    @cached_property
    def gain(self) -> Gain:
        """Forecast the gain. Its interval leaves out the level's luck, which both sizes share."""
        rule, t, tail = Tail(self.fit), np.array([0, math.log(2)]), (1 - self.fit.level) / 2
        now, then = np.exp(self.mean(t)).tolist()
        found = Gain(self.fit.sizes[-1], now, now - then, None)
        if rule.df < 1:
            return found
        ends = (self._quantile(rule.falls(t[1:]), chance).item() for chance in (tail, 1 - tail))
        low, high = (-now * math.expm1(-end) for end in ends)
        return found._replace(ci=(min(low, found.gain), max(high, found.gain)))

    def _spread(self, t: Array) -> Mixture:
        """Leave out the trial's miss: it is mostly one size's noise, which is counted already."""
        return self.rule.spread(t)


@dataclass(frozen=True, eq=False)
class Tail(Extrapolation):
    """A tail continues the last slope of the log error, dying away like a power of the size.

    It needs no floor. Each damping is weighed by how well it explains the last gains.
    """

    fit: HeldOutFit

    @property
    def df(self) -> float:
        return self.fit.logs.counts[-1] - 1.0

    @property
    def law_share(self) -> float:
        return 0.0

    def mean(self, t: Array) -> Array:
        weights, means, _ = self.spread(t)
        return np.sum(weights * means, axis=0)

    def spread(self, t: Array) -> Mixture:
        """Return the log error's distribution. New rows differ, so this file's luck is in it."""
        (weights, gains, variances), measured = self.falls(t), self.position(self.fit.logs.sizes)
        level = np.interp(t, measured, self._centres)
        first_slope = (self._centres[0] - self._centres[1]) / np.diff(self.fit.logs.x)[0]
        before = np.maximum(measured[0] - t, 0) * first_slope  # below the measured sizes
        scatter = 2 * np.interp(t, measured, np.sum(self._deviations**2, axis=0))
        variances += before**2 + scatter + self.luck**2
        return Mixture(weights, level + before - gains, variances)

    def falls(self, t: Array) -> Mixture:
        """Say how far the log error falls from the last size to each of these positions."""
        weights, slopes, doubts = self._posterior
        gains = slopes * (ahead := _fall(t) - _fall(np.minimum(t, 0)))
        own_rows = (_OWN_LUCK * self.luck) ** 2
        variances = (doubts + own_rows) * ahead**2 + (_SLACK * gains) ** 2
        return Mixture(weights + 0 * t, gains, variances + 1e-18)

    @cached_property
    def _posterior(self) -> tuple[Array, Array, Array]:
        """Return each damping's weight, its slope at the last size, and that slope's variance."""
        t, gains = self.position(self.fit.logs.sizes), -np.diff(self._centres)
        noise = Gains(t, np.ones_like(t), self._deviations, np.ones_like(gains)).variances
        shapes = np.diff(_fall(t))
        slack = _SLACK * (1 - t[1:] / math.log(2))
        precision = 1 / (noise + (slack * gains) ** 2)
        precision *= t[1:] >= min(t[-3:][0], -3.5 * math.log(2))
        if np.all(gains[-2:] ** 2 > 9 * noise[-2:]) and min(gains[-2:]) > 0:
            steepest = min(int(np.argmax(gains / np.diff(t))), len(gains) - 2)
            precision[: max(0, steepest)] = 0  # a slow start
        slopes = (shapes * precision @ gains / (shapes**2 @ precision))[:, None]
        used = precision > 0
        # A damping that expects less of an early gain than was measured gets that much less slack.
        precision = used / (noise + (slack * np.minimum(abs(gains), abs(slopes * shapes))) ** 2)
        doubts = 1 / np.sum(shapes**2 * precision, axis=1)
        misfits = np.sum((gains - slopes * shapes) ** 2 * precision, axis=1)
        weights = _PRIOR * np.exp((misfits.min() - misfits) / 2)
        return (weights / weights.sum())[:, None], slopes, doubts[:, None]

    @cached_property
    def _centres(self) -> Array:
        """Return the centres. An error rate is not known to be below half a mistake in the file."""
        least = 0.5 / self._rows if self.fit.data.is_of_shares else 1e-300
        return np.maximum(self.fit.centres, math.log(least))

    @cached_property
    def _deviations(self) -> Array:
        return self.fit.deviations * np.exp(self.fit.centres - self._centres)

    @cached_property
    def _rows(self) -> float:
        return float(np.nanmax(numbers(self.fit.runs, "held_out_rows"))) / self._share

    @cached_property
    def _share(self) -> float:
        """Return the share of the file that is held out."""
        return float(np.nan_to_num(numbers(self.fit.runs, "held_out_share"), nan=1).mean())

    @cached_property
    def luck(self) -> float:
        """Return the standard error of the log error, if all the file's rows were held out."""
        fit, last = self.fit, self.fit.logs.by_size[-1]
        stderrs = np.nan_to_num(numbers(fit.runs, "held_out_stderr")[last])
        if not fit.data.is_of_shares:
            return rms(stderrs / np.exp(fit.logs.y[last])) * math.sqrt(self._share)
        error = min(1, math.exp(self._centres[-1]))
        if_independent = math.sqrt((1 - error) / (error * self._rows)) * (not fit.data.is_of_score)
        return max(rms(stderrs) / error * math.sqrt(self._share), if_independent)


def _fall(t: Array) -> Array:
    """Integrate each damped slope from the last size to t."""
    return -np.expm1(np.minimum(-_DAMPINGS * t, 100)) / _DAMPINGS
