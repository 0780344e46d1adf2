"""A curve's exponent, together with the reasons to distrust it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ratecli.stats.cautions import statistical_cautions
from ratecli.stats.codes import Caution, doubts
from ratecli.stats.evidence import is_on_known_target
from ratecli.stats.forecast import Forecast, rms
from ratecli.stats.intervals import Estimate, basis
from ratecli.stats.regression import Regression
from ratecli.stats.shape import MISFIT_ALARM
from ratecli.stats.table import Axis

FLOOR_ALARM = 0.025  # the chance that noise alone gives a power law so high a floor
LEAST_SHARE = 0.05  # of the last error. A lower floor is as likely a term of higher order
SLIGHT_MISFIT = 0.01  # of the log error. Precise errors reject any law for less
_FEWEST_SIZES = 5  # three for the law, and two to show that it fits
_SURE = 0.001  # the same chance, below which a floor can hardly be a false alarm
_HINT = 0.5  # the p of a flattening bend that is worth a closer look


class Term(NamedTuple):
    axis: Axis
    estimate: Estimate  # of its exponent
    constant: float | None


@dataclass(frozen=True, eq=False)
class Fit(Regression):
    """A fit is a law with a term for each of its `axes`, together with its warnings."""

    checks: Sequence[Callable[[Regression], Iterator[Caution]]] = ()  # of the errors themselves

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (self.axis,)

    @property
    def terms(self) -> list[Term]:
        return [Term(self.axis, self.estimate, self.constant)] if self.estimate else []

    @property
    def ends(self) -> list[tuple[float, float]]:
        """Return the first and the last size on each axis, if there are any sizes."""
        return [(self.sizes[0], self.sizes[-1])] if self.sizes else []

    def with_floor(self) -> Self:
        """Return the fit with a floor that nobody asked for."""
        return replace(self, options=replace(self.options, floor=True), floor_found=True)

    def with_floor_if_shown(self) -> "Fit":
        """Return this fit, or one with a floor that nobody asked for if the errors show one."""
        if may_have_floor(self) and shows_floor(self, floored := self.with_floor()):
            is_sure = _is_rejected(self, _SURE) or _is_above_zero(floored, _SURE)
            return floored if is_sure else replace(floored, floor_unsure=True)
        return self

    @cached_property
    def levels_off(self) -> bool:
        """Say whether a floor that nobody asked for is sure, or would be most of the last error."""
        if self.floor_found and not self.floor_unsure:
            return True
        plain = self.plain
        is_bent = may_have_floor(plain, _FEWEST_SIZES - 1) and plain.shape.departure
        return bool(is_bent and _share(plain.with_floor()) > 0.5)

    @cached_property
    def error_cautions(self) -> list[Caution]:
        """Return the doubts about the errors themselves, which hold even at a single size."""
        return [caution for check in self.checks for caution in check(self)]

    @cached_property
    def cautions(self) -> list[Caution]:
        cause = next((caution.code for caution in doubts(self.error_cautions)), None)
        return [*self.data.cautions, *self.error_cautions, *statistical_cautions(self, cause)]

    @property
    def trusted(self) -> bool:
        return self.alpha is not None and not doubts(self.cautions)

    @cached_property
    def forecast(self) -> Forecast | None:
        return Forecast(self) if self.law else None


# Whether a curve's errors show a floor, when nobody said that they have one.
#
# They do if they reject the plain power law, and the law with a floor fits them. An interval that
# is chosen after a false alarm seldom covers, so unless the floor is sure, it holds the plain law's
# too.


def may_have_floor(plain: Regression, fewest: int = _FEWEST_SIZES) -> bool:
    """Say at a glance whether a floor is possible, which spares most curves the search for one.

    The error of a solver, or that from a known target, holds no noise. If it levels off, the
    method is at fault, and to fit that away would flatter it.
    """
    options = plain.options
    if options.no_floor or not options.is_power_law or len(plain.logs.x) < fewest:
        return False
    if options.deterministic or is_on_known_target(plain.data) or (plain.alpha or 0) <= 0:
        return False
    bend = plain.shape.bend
    leans = bend is not None and bend.value < 0 and (bend.p or 0) < _HINT
    return leans or plain.shape.departure in ("flattening", "irregular")


def shows_floor(plain: Regression, floored: Regression) -> bool:
    if _share(floored) < LEAST_SHARE or floored.turning_point is not None:
        return False
    if plain.interval and not floored.interval:  # the first size alone would decide the exponent
        return False
    is_needed = _is_rejected(plain, MISFIT_ALARM) or _is_above_zero(floored, FLOOR_ALARM)
    return is_needed and _fits(floored)


def _is_rejected(plain: Regression, alarm: float) -> bool:
    """Say whether the test against any departure, which needs repeats, rejects the plain law."""
    return plain.shape.misfit_p is not None and plain.shape.misfit_p < alarm


def _share(floored: Regression) -> float:
    """Return the floor's share of the last error."""
    if (law := floored.law) is None or law.from_below or law.alpha <= 0:
        return 0.0
    return float(np.exp(law.log_floor - law(floored.logs.x).min()))


def _is_above_zero(floored: Regression, alarm: float) -> bool:
    """Say whether the errors leave the straight line in the way that the floored law does.

    The floor's own standard error is no guide: it shrinks as noise lifts the floor.
    """
    assert floored.law is not None
    curve, line = floored.law(floored.logs.x), basis(floored.logs.x, 1)
    bend = curve - line @ (line.T @ curve)
    spread = floored.spread(bend)
    limits = spread and spread.interval(1 - 2 * alarm)
    return bool(spread and limits and bend @ floored.centres > limits[1] - spread.value)


def _fits(floored: Regression) -> bool:
    series = floored.series
    if rms(series.residuals) < SLIGHT_MISFIT:
        return True
    return not (series.is_smooth if floored.logs.design == "single" else floored.shape.departure)
