"""The joint law's exponents, together with the reasons to distrust them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import fdtrc

from ratecli.arrays import ROUND_OFF, Array
from ratecli.errors import InputError
from ratecli.stats.cautions import found_floor
from ratecli.stats.codes import Caution
from ratecli.stats.fit import FLOOR_ALARM, LEAST_SHARE, SLIGHT_MISFIT
from ratecli.stats.forecast import Forecast, Prediction, Reach, Trial, crossing, rms
from ratecli.stats.joint_law import JointRegression
from ratecli.stats.shape import MISFIT_ALARM, Shape

_VAGUE = 0.5  # of an exponent, as the half-width of its interval, beside a floor
_FEWEST_POINTS = 8  # five for the law with a floor, and three to show that it fits
Pair = tuple[float, float]

_KNOWN = 0.75  # the share of the points, by the product of their sizes, that a trial is given


@dataclass(frozen=True, eq=False)
class JointFit(JointRegression):
    def with_floor_if_shown(self) -> "JointFit":
        """Return the fit to report, by the rule for floors that `Fit` has for one size."""
        self.check()
        if self.options.floor or self.options.no_floor or len(self.points) < _FEWEST_POINTS:
            return self
        floored = self.with_floor()
        floor = floored.surface.floor or 0
        if floor < LEAST_SHARE * self.means.min() or floored._strays or not floored.can_balance:
            return self
        height = floored.linear(floored.surface.parameters[4], np.eye(5)[4])
        low, _ = height.interval(1 - 2 * FLOOR_ALARM) or (height.value, None)
        return floored if low > 0 or self._strays else self

    @property
    def _strays(self) -> bool:
        rejected = self.misfit_p is not None and self.misfit_p < MISFIT_ALARM
        return rejected and self.scatter > SLIGHT_MISFIT

    @cached_property
    def misfit_p(self) -> float | None:
        """Test the points' means against the repeats by F, or else test for a smooth misfit."""
        noise = np.log(self.runs.error / self.means[self._point])
        df = len(noise) - len(self.points)
        if (seed := self._seed) is not None:
            noise -= (np.bincount(seed, noise) / np.bincount(seed))[seed]
            df -= seed.max()
        spare = len(self.points) - len(self.surface.parameters)
        if df < 1 or noise @ noise < ROUND_OFF**2:
            return self._smooth_misfit_p()
        ratio = self._counts @ self._misfits**2 / spare / (noise @ noise / df)
        return float(fdtrc(spare, df, ratio))

    def _smooth_misfit_p(self) -> float | None:
        """Test whether a quadratic in the log sizes explains much of the runs' pulls."""
        (a, b), pulls = (self.x - self.x.mean(axis=0)).T, self._pulls
        tangents = self._tangents
        columns = np.column_stack([tangents, np.ones_like(a), a, b, a * a, a * b, b * b])
        solution, _, rank, _ = np.linalg.lstsq(columns, pulls, rcond=1e-9)
        left = float(np.sum((pulls - columns @ solution) ** 2))
        if (df := len(a) - rank) < 1 or (added := rank - tangents.shape[1]) < 1 or not left:
            return None
        return float(fdtrc(added, df, max(pulls @ pulls - left, 0) / added / (left / df)))

    @cached_property
    def shape(self) -> Shape:
        return Shape(misfit_p=self.misfit_p)

    @cached_property
    def forecast(self) -> Forecast:
        return JointForecast(self)

    @cached_property
    def error_cautions(self) -> list[Caution]:
        """Return none, since a measured grid keeps the warnings of its slices in its table."""
        return []

    @cached_property
    def cautions(self) -> list[Caution]:
        return [*self.data.cautions, *self._doubts()]

    def _doubts(self) -> Iterator[Caution]:
        first, second = (axis.symbol for axis in self.axes)
        if self.floor_found:
            slopes = "{:.2f} and {:.2f}".format(*self.plain.surface.alphas)
            yield found_floor(self.surface.floor or 0, slopes)
        for check in self.checks:
            yield from check(self)
        if self.tied:
            yield Caution(
                "sizes-tied",
                f"{first} and {second} move together, so their exponents cannot be told apart, and "
                "have no intervals. Add runs in which one grows while the other does not.",
            )
            return
        for k, (axis, estimate, _) in enumerate(self.terms):
            if not self._shows[k]:
                yield Caution(
                    "decay-not-established",
                    f"The errors do not fall as a power of {axis.symbol}, so its exponent means "
                    f"nothing. Add runs in which {axis.symbol} is what limits the error, or fit "
                    "the other size alone.",
                    exception="doubt",
                )
            elif (interval := estimate.interval(self.level)) is None:
                message = f"The errors follow the law exactly, so {axis.symbol} has no interval."
                yield Caution("no-interval", f"{message} If the table is random, add repeats.")
            elif interval[0] <= (_VAGUE * estimate.value if self.options.floor else 0):
                yield Caution(
                    "decay-not-established" if interval[0] <= 0 else "floor-unidentified",
                    f"These errors say little about the exponent in {axis.symbol}. Add runs in "
                    f"which {axis.symbol} is what limits the error.",
                )
        if self.misfit_p is None and self.scatter > SLIGHT_MISFIT:
            message = "These runs are too few to show that the errors follow the law. Measure more."
            yield Caution("shape-untested", message)
        if self._strays:
            yield Caution(
                "irregular",
                f"The errors stray from the joint law by about {self.scatter:.0%}, which is more "
                "than their noise, so the exponents are averages over these sizes. "
                + ("Look at --plot." if self.options.floor else "Try --floor, and look at --plot."),
            )


# What the joint law expects at other pairs of sizes.


@dataclass(frozen=True, eq=False)
class JointForecast(Forecast):
    fit: JointFit

    @property
    def law_share(self) -> float:
        return 1.0

    @cached_property
    def trial(self) -> Trial | None:
        """Try the law on the smaller products of the sizes. The largest of those is its size."""
        fit, x = self.fit, self.fit.position(self.fit.points)
        edge = np.quantile(x.sum(axis=1), _KNOWN) + 1e-9
        earlier, later = replace(fit, data=fit.runs[fit.x.sum(axis=1) <= edge]), x.sum(1) > edge
        with suppress(InputError):
            earlier.check()
            if later.any():
                misses = earlier.surface(x[later]) - np.log(fit.means[later])
                size = float(earlier.pairs.prod(axis=1).max())
                return Trial(size, rms(misses), rms(_beyond(x[later], earlier.x)))
        return None

    def predict(self, size: Any) -> Prediction:
        low, error, high = np.exp(self._band(self.fit.position(np.array([size], float))))[:, 0]
        return Prediction(size, float(error), (float(low), float(high)) if low < high else None)

    def reach(self, error: float) -> Reach:
        """Find the pair with the least product that reaches the error, and such pairs as limits."""
        fit, y = self.fit, math.log(error)
        (alpha, beta), products = fit.surface.alphas, fit.x.sum(axis=1)
        if not fit.can_balance:
            return Reach(error, None, None)
        offset = math.log(alpha / beta) - np.diff(fit.surface.log_constants)[0]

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
        """Return the log error between its limits, as three rows."""
        fit, half = self.fit, np.zeros(len(x))
        drift = 0.0  # for each unit of distance: the trial's miss, less what is only scatter
        if trial := self.trial:
            drift = math.sqrt(max(trial.miss**2 - fit.scatter**2, 0)) / max(trial.distance, 1)
        for k, (tangent, miss) in enumerate(
            zip(fit.surface.tangents(x), drift * _beyond(x, fit.x), strict=True)
        ):
            if (spread := fit.linear(0, tangent)).stderr:
                stderr = math.hypot(spread.stderr, fit.scatter, miss)
                half[k] = (replace(spread, stderr=stderr).interval(fit.level) or (0, 0))[1]
        return np.clip(fit.surface(x) + np.outer([-1, 0, 1], half), -700, 700)


def _beyond(x: Array, known: Array) -> Array:
    """Return how far each position lies past the known ones, in either size or their product."""
    x, known = (np.column_stack([own, own.sum(axis=1)]) for own in (x, known))
    return np.maximum(x - known.max(axis=0), 0).max(axis=1)
