"""The law that is fitted to a curve's centres: error = C exp(-alpha x) + floor."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ratecli.arrays import ROUND_OFF, Array

# The floors to start from, as fractions of the least error.
_FLOORS = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99, 1 - 1e-3, 1 - 1e-4, 1 - 1e-6])


@dataclass(frozen=True)
class Law:
    alpha: float
    log_constant: float
    log_floor: float = -math.inf
    has_floor: bool = False  # whether one was fitted, even if it came out as 0

    @property
    def bends(self) -> bool:
        """On logarithmic axes."""
        return self.log_floor > -math.inf

    def __call__(self, x: Array) -> Array:
        """The log error."""
        return np.logaddexp(self.log_constant - self.alpha * x, self.log_floor)

    def tangents(self, x: Array) -> Array:
        """The derivatives of the log error in alpha, the constant and any floor.

        Only the first has its true scale. That of the floor stays even where the floor is 0, since
        the data had to show as much.
        """
        logs = self(x)
        power = np.exp(self.log_constant - self.alpha * x - logs)
        columns = [-(x - x[0]) * power, power]
        return np.column_stack(columns + [np.exp(logs.min() - logs)] * self.has_floor)

    def exponent_weights(self, x: Array) -> Array | None:
        """How alpha responds to each centre; None if the other parameters can mimic it."""
        own, others = np.split(self.tangents(x), [1], axis=1)
        distinct = (own - others @ np.linalg.lstsq(others, own)[0])[:, 0]
        length = float(np.linalg.norm(distinct))
        return distinct / length**2 if length > ROUND_OFF else None


def straight(x: Array, centres: Array, alpha: float | None = None) -> Law:
    """The least-squares line, or the best one with this exponent."""
    if alpha is None:
        centred = x - x.mean()
        alpha = float(centred @ (centres[0] - centres) / (centred @ centred))
    return Law(alpha, float(centres.mean() + alpha * x.mean()))


def with_floor(x: Array, centres: Array) -> Law:
    """Least squares in the log error, with a floor of at least 0. It needs three sizes.

    The search runs in units of the first size and the least error, so no scale matters to it.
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
