"""Slopes with t intervals that treat the seed as the unit of replication."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

# For each seed, y at each x. Here x is the log of a size, and y the log of an error.
Table = Mapping[int, Mapping[float, float]]

_ROUND_OFF = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A value whose error, over `stderr`, has Student's distribution; or a bare value."""

    value: float
    stderr: float | None = None
    df: float | None = None

    def interval(self, level: float) -> tuple[float, float] | None:
        if self.stderr is None:
            return None
        half = float(stdtrit(self.df, (1 + level) / 2)) * self.stderr
        return self.value - half, self.value + half

    @property
    def p(self) -> float | None:
        """The two-sided p-value of the hypothesis that the true value is zero."""
        if self.stderr is None:
            return None
        return float(2 * stdtr(self.df, -abs(self.value) / self.stderr))

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate, with Satterthwaite's degrees of freedom."""
        value = self.value - other.value
        if not (self.stderr and self.df and other.stderr and other.df):
            return Estimate(value)
        variance = self.stderr**2 + other.stderr**2
        df = variance**2 / (self.stderr**4 / self.df + other.stderr**4 / other.df)
        return Estimate(value, math.sqrt(variance), df)


def slope_weights(x: Sequence[float]) -> NDArray[np.float64]:
    """The w for which w . y is the least-squares slope of y on x."""
    centred = np.asarray(x, dtype=np.float64) - np.mean(x)
    return np.asarray(centred / (centred @ centred))


def decay_rate(table: Table) -> Estimate | None:
    """Minus the weighted mean of each seed's own slope; None if no seed has two sizes.

    A seed's share h is its part of the total spread of x. The variance is CR2 and the degrees of
    freedom are Bell and McCaffrey's. On a complete table this is the one-sample t interval.
    """
    curves = [curve for _, curve in sorted(table.items()) if len(curve) > 1]
    if not curves:
        return None
    rates = np.array([-slope_weights(list(curve)) @ list(curve.values()) for curve in curves])
    spreads = np.array([len(curve) * np.var(list(curve)) for curve in curves])
    shares = spreads / spreads.sum()
    rate = float(shares @ rates)
    if np.ptp(rates) <= _ROUND_OFF:  # one seed, or copies of one
        return Estimate(rate)
    a = shares**2 / (1 - shares)
    df = 1 / (shares @ shares + a.sum() ** 2 - a @ a)
    return Estimate(rate, math.sqrt(a @ (rates - rate) ** 2), round(float(df), 10))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down adjustment. A missing p-value stays missing, but counts as a test."""
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, i) in enumerate(sorted((p, i) for i, p in enumerate(p_values) if p is not None)):
        highest = adjusted[i] = max(highest, min(1.0, (len(p_values) - rank) * p))
    return adjusted
