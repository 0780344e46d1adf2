"""Standard errors for a weighted sum of a curve's centres, such as its slope.

There is one method for each way in which a table can repeat itself. docs/statistics.md has their
simulated coverage, and series.py the methods for a table without repeats.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from ratecli.arrays import ROUND_OFF, Array
from ratecli.settings.request import Average
from ratecli.stats.logs import Logs

_POWER = 0.8  # the chance with which the advised repeats would settle a question


@dataclass(frozen=True, eq=False)
class Estimate:
    """An estimate's error, over its `stderr` if it has one, follows Student's distribution."""

    value: float
    stderr: float | None = None
    df: float | None = None
    by_seed: Array | None = None  # each seed's part: their squares sum to that of `stderr`
    fixed: float = 0.0  # with the square of this part, which no more seeds would lessen

    def interval(self, level: float) -> tuple[float, float] | None:
        if self.stderr is None:
            return None
        half = float(stdtrit(self.df, (1 + level) / 2)) * self.stderr
        return self.value - half, self.value + half

    @property
    def p(self) -> float | None:
        """Return the two-sided p-value of the hypothesis that the true value is zero."""
        if self.stderr is None:
            return None
        if abs(self.value) <= ROUND_OFF:
            return 1.0
        return float(2 * stdtr(self.df, -abs(self.value) / self.stderr)) if self.stderr else 0.0

    def minus(self, other: "Estimate") -> "Estimate":
        """Subtract an independent estimate, with Satterthwaite's degrees of freedom."""
        value = self.value - other.value
        if not (self.stderr and self.df and other.stderr and other.df):
            return Estimate(value)
        variance = self.stderr**2 + other.stderr**2
        df = variance**2 / (self.stderr**4 / self.df + other.stderr**4 / other.df)
        return Estimate(value, math.sqrt(variance), df)

    def minus_paired(self, other: "Estimate") -> "Estimate | None":
        """Subtract an estimate on the same seeds and sizes, whose luck cancels."""
        if self.by_seed is None or other.by_seed is None:
            return None
        fixed = math.hypot(self.fixed, other.fixed)
        stderr = math.hypot(np.linalg.norm(self.by_seed - other.by_seed), fixed)
        return Estimate(self.value - other.value, stderr, self.df, fixed=fixed)

    def down_to(self, low: float, level: float) -> "Estimate":
        """Widen the estimate until its interval reaches at least down to `low`."""
        needed = (self.value - low) / float(stdtrit(self.df, (1 + level) / 2))
        return replace(self, stderr=max(self.stderr or 0, needed))

    def after(self, first: "Estimate | None", share: float, level: float) -> "Estimate":
        """Allow for the spread of a `first` share of the seeds having decided their number.

        Stein's interval keeps that spread. It is used unless the estimate's own is wider.
        """
        if not (first and first.stderr and self.stderr):
            return self
        stein = replace(self, stderr=first.stderr * math.sqrt(share), df=first.df)
        return max(self, stein, key=lambda one: (one.interval(level) or (0, 0))[1])

    def repeats_to_clear(self, bound: float, repeats: int, level: float) -> int | None:
        """Return the repeats with which the interval would probably exclude `bound`.

        It assumes that the value holds, and gives None if there is no telling. The 2 allows for
        Student's distribution over the normal.
        """
        gap = abs(self.value - bound)
        aim = gap / (ndtri((1 + level) / 2) + ndtri(_POWER))  # for the standard error
        if self.stderr is None or gap <= ROUND_OFF or aim <= self.fixed:
            return None
        factor = (self.stderr**2 - self.fixed**2) / (aim**2 - self.fixed**2)
        return max(repeats + 1, math.ceil(repeats * factor) + 2)


def basis(x: Array, degree: int) -> Array:
    """Return orthonormal columns that span the polynomials of this degree."""
    return np.linalg.qr(np.vander(x - x.mean(), degree + 1, increasing=True))[0]


def leading_weights(x: Array, degree: int) -> Array:
    """Return w such that w . y is the coefficient of x^degree in a least-squares polynomial."""
    last = basis(x, degree)[:, -1]
    return last / (last @ (x - x.mean()) ** degree)


def per_seed(logs: Logs, degree: int) -> Estimate | None:
    """Estimate the weighted mean of the leading coefficients of each seed's own polynomial.

    A seed's share is its part of the total information. The variance is CR2, and on a complete
    table this is the one-sample t interval. The result is None unless two seeds have enough sizes.
    """
    assert logs.r is not None
    usable = np.bincount(logs.r)[logs.r] > degree
    seeds, r = np.unique(logs.r[usable], return_inverse=True)
    if len(seeds) < 2:
        return None
    x, y = logs.x[logs.k[usable]], logs.y[usable]

    def coefficients(of: Array, on: Array) -> Array:
        return np.bincount(r, of * on) / np.maximum(np.bincount(r, on * on), np.finfo(float).tiny)

    polynomials = [np.ones_like(x)]  # orthogonal within each seed
    for _ in range(degree):
        leading = polynomials[-1] * (x if len(polynomials) == 1 else polynomials[1])
        for lower in polynomials:
            leading -= coefficients(leading, lower)[r] * lower
        polynomials.append(leading)
    own, information = coefficients(y, leading), np.bincount(r, leading**2)
    if information.max() >= (1 - ROUND_OFF) * information.sum():
        return None
    shares = information / information.sum()
    value = float(shares @ own)
    return _from_seeds(value, shares / np.sqrt(1 - shares) * (own - value), shares)


def jackknife(logs: Logs, weights: Array, average: Average) -> Estimate:
    """Leave out one seed at a time. Every size needs two runs."""
    assert logs.r is not None
    moves = np.bincount(logs.r, weights[logs.k] * logs.omissions(average))
    information = np.bincount(logs.r, ((weights / logs.counts) ** 2)[logs.k])
    by_seed = math.sqrt(1 - 1 / len(moves)) * (moves.mean() - moves)
    value = float(weights @ logs.centres(average))
    return _from_seeds(value, by_seed, information / information.sum())


def _from_seeds(value: float, by_seed: Array, shares: Array) -> Estimate:
    """Use Bell and McCaffrey's degrees of freedom: the seeds less one, if shares are equal."""
    a = shares**2 / (1 - shares)
    df = 1 / (shares @ shares + a.sum() ** 2 - a @ a)
    return Estimate(value, float(np.linalg.norm(by_seed)), float(f"{df:.10g}"), by_seed)


def welch(logs: Logs, weights: Array) -> Estimate:
    """Estimate with each size's own variance. A size with a single run borrows the pooled one."""
    own, spare = logs.counts > 1, len(logs.y) - len(logs.x)
    freedom = np.where(own, logs.counts - 1, spare)
    unit = weights**2 / logs.counts
    variances = unit * np.where(own, logs.squares, logs.squares.sum()) / freedom
    # Estimated variances flatter Satterthwaite's formula, so equal ones cap it.
    df = min(spare, *(v.sum() ** 2 / (v**2 / freedom).sum() for v in (unit, variances) if v.any()))
    return Estimate(float(weights @ logs.means), math.sqrt(variances.sum()), float(df))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjust by Holm's step-down method. A missing p-value stays missing, but counts as a test."""
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, i) in enumerate(sorted((p, i) for i, p in enumerate(p_values) if p is not None)):
        highest = adjusted[i] = max(highest, min(1.0, (len(p_values) - rank) * p))
    return adjusted
