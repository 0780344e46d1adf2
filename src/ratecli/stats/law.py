"""The law that is fitted to a curve's centres: error = floor ± C exp(-alpha x)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ratecli.arrays import ROUND_OFF, Array

# The floors to start from, as fractions of the least error.
_FLOORS = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99, 1 - 1e-3, 1 - 1e-4, 1 - 1e-6])
_LEAST_APPROACH = 0.05  # the share by which values must close in on a floor above them


@dataclass(frozen=True)
class Law:
    alpha: float
    log_constant: float
    log_floor: float = -math.inf
    has_floor: bool = False  # whether one was fitted, even if it came out as 0
    from_below: bool = False  # whether the values rise toward the floor

    @property
    def bends(self) -> bool:
        """Say whether the law is curved on logarithmic axes."""
        return self.log_floor > -math.inf

    def __call__(self, x: Array) -> Array:
        """Return the log error at the positions x."""
        power = self.log_constant - self.alpha * x
        if self.from_below:
            return self.log_floor + np.log1p(-np.exp(np.minimum(power - self.log_floor, -1e-12)))
        return np.logaddexp(power, self.log_floor)

    def distances(self, centres: Array) -> Array:
        """Return the log of each centre's distance from the floor, or NaN on the wrong side."""
        if not self.bends:
            return centres
        shares = np.expm1(np.minimum(self.log_floor - centres, 700)) * (
            1 if self.from_below else -1
        )
        return centres + np.log(np.where(shares > 0, shares, np.nan))

    def tangents(self, x: Array, measured: Array | None = None) -> Array:
        """Return the derivatives of the log error in alpha, the constant and any floor.

        Only the first has its true scale. That of the floor stays even where the floor is 0, since
        the data had to show as much. The `measured` positions set the others' scales.
        """
        logs, measured = self(x), x if measured is None else measured
        power = np.exp(np.minimum(self.log_constant - self.alpha * x - logs, 100))
        power *= 1 - 2 * self.from_below
        columns = [-(x - measured[0]) * power, power]
        if self.has_floor:
            columns.append(np.exp(np.minimum(self(measured).min() - logs, 100)))
        return np.column_stack(columns)

    def exponent_weights(self, x: Array) -> Array | None:
        """Return how alpha responds to each centre, or None if other parameters can mimic it."""
        own, others = np.split(self.tangents(x), [1], axis=1)
        distinct = (own - others @ np.linalg.lstsq(others, own)[0])[:, 0]
        length = float(np.linalg.norm(distinct))
        return distinct / length**2 if length > ROUND_OFF else None


def straight(x: Array, centres: Array, alpha: float | None = None) -> Law:
    """Fit the least-squares line, or the best one with the exponent `alpha`."""
    if alpha is None:
        centred = x - x.mean()
        alpha = float(centred @ (centres[0] - centres) / (centred @ centred))
    return Law(alpha, float(centres.mean() + alpha * x.mean()))


def with_floor(x: Array, centres: Array) -> Law:
    """Fit a floor of at least 0, by least squares in the log error. It needs three sizes."""
    above = _from_above(x, centres)
    below = _from_below(x, centres) if above.alpha < 0 else None
    return min(filter(None, [above, below]), key=lambda law: float(np.sum((law(x) - centres) ** 2)))


def extrapolated(x: Array, centres: Array) -> Law | None:
    """Fit above the floor that the last three sizes imply (Richardson's), if none crosses it."""
    tail = with_floor(x[-3:], centres[-3:])
    if not tail.bends or np.isnan(distances := tail.distances(centres)).any():
        return None
    line = straight(x, distances)
    return replace(tail, alpha=line.alpha, log_constant=line.log_constant)


def _from_below(x: Array, centres: Array) -> Law | None:
    """Fit values that rise to a floor. Given the exponent, their relative error is linear."""
    from scipy.optimize import leastsq

    t, inverse = x - x[0], np.exp(np.minimum(centres.max() - centres, 300))

    def solved(alpha: float) -> tuple[Array, Array]:
        columns = np.column_stack([inverse, -np.exp(-abs(alpha) * t) * inverse])
        solution = np.linalg.lstsq(columns, np.ones_like(t))[0]
        return solution, columns @ solution - 1

    start = min(np.geomspace(0.05, 50, 16) / t[-1], key=lambda a: float(np.sum(solved(a)[1] ** 2)))
    found, *_ = leastsq(lambda p: solved(p[0])[1], [start], full_output=True, xtol=1e-14)
    alpha = float(abs(found[0]))
    floor, constant = solved(alpha)[0]
    if not (floor > constant > 0 and alpha * t[-1] > _LEAST_APPROACH):
        return None
    unit = float(centres.max())
    return Law(alpha, math.log(constant) + unit + alpha * x[0], math.log(floor) + unit, True, True)


def _from_above(x: Array, centres: Array) -> Law:
    """Fit errors that fall to a floor, in units of the first size and the least error.

    Those units keep the search free of any scale.
    """
    from scipy.optimize import leastsq

    t, y = x - x[0], centres - centres.min()

    def misfit(law: Law) -> float:
        return float(np.linalg.norm(law(t) - y))

    def law_of(p: Array) -> Law:  # the floor is a square, so it can reach 0 and never pass it
        return Law(p[0], p[1], 2 * math.log(abs(p[2])) if p[2] else -math.inf)

    def start_at(floor: float) -> Array:
        above = 1 - floor * np.exp(-y)  # the share of each error that is not floor
        weighted = np.column_stack([-t, np.ones_like(t)]) * above[:, None]
        return np.append(np.linalg.lstsq(weighted, (y + np.log(above)) * above)[0], floor**0.5)

    def jacobian(p: Array) -> Array:
        law = law_of(p)
        return np.column_stack([law.tangents(t), 2 * p[2] * np.exp(-law(t))])

    with np.errstate(all="ignore"):
        start = min(map(start_at, _FLOORS), key=lambda p: misfit(law_of(p)))
        found, *_ = leastsq(
            lambda p: law_of(p)(t) - y, start, (), jacobian, True, ftol=1e-14, xtol=1e-14
        )
    best = law_of(found)
    if not misfit(best) < misfit(straight(t, y)) - ROUND_OFF:
        return replace(straight(x, centres), has_floor=True)
    log_constant = best.log_constant + centres.min() + best.alpha * x[0]
    return Law(float(best.alpha), float(log_constant), float(best.log_floor + centres.min()), True)


class Family(NamedTuple):
    fit: Callable[[Array, Array], Law]  # to the positions of the sizes, and the centres there
    fewest_sizes: int


LAWS = {
    "power": Family(straight, 2),
    "floor": Family(with_floor, 3),
}
