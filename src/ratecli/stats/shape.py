"""Whether a curve departs from its law, and how."""

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from scipy.special import fdtrc

from ratecli.arrays import ROUND_OFF, Array
from ratecli.stats.intervals import Estimate, basis, leading_weights, per_seed, welch
from ratecli.stats.law import Law
from ratecli.stats.logs import Logs
from ratecli.stats.series import Series

Departure = Literal["exponential", "flattening", "steepening", "irregular"]
DEPARTURES: tuple[str, ...] = get_args(Departure)
FEWEST_SIZES = 4

_BEND_ALARM, MISFIT_ALARM = 0.04, 0.01  # together, 5% on a true power law
_BEND_HINT = 0.1
_NEGLIGIBLE = 0.01  # of the exponent, as the spread of all the local ones
_ZIGZAG = 0.75  # of the line's squared residuals, if a parabola leaves as much
_WORTH = 9  # a smooth misfit looks like correlated noise, so allow half as many values at least
_PLATEAU = 0.15  # of the exponent
_EXPONENTIAL, _PLAINLY_EXPONENTIAL = 1 / 4, 1 / 100  # of the power law's squared residuals


@dataclass(frozen=True)
class Shape:
    departure: Departure | None = None
    bend: Estimate | None = None  # the change in the local exponent from first size to last
    misfit_p: float | None = None  # of the test against any departure at all

    @property
    def tested(self) -> bool:
        return self.bend is not None or self.misfit_p is not None


def of_noisy(logs: Logs, law: Law) -> Shape:
    """Find any departure from the law that the noise cannot explain."""
    if len(logs.x) < FEWEST_SIZES:
        return Shape()
    if law.bends:
        p = _misfit_p(logs, law(logs.x), np.linalg.qr(law.tangents(logs.x))[0])
        return Shape("irregular" if p is not None and p < MISFIT_ALARM else None, misfit_p=p)
    shape = Shape(None, _bend(logs), _misfit_p(logs, law(logs.x), basis(logs.x, 1)))
    orders = -np.diff(logs.means) / np.diff(logs.x)
    if np.ptp(orders) < _NEGLIGIBLE * abs(law.alpha):
        return shape
    change, bend_p = (shape.bend.value, shape.bend.p) if shape.bend else (0.0, None)
    bend_p, misfit_p = (1.0 if p is None else p for p in (bend_p, shape.misfit_p))
    alarm = bend_p < _BEND_ALARM or misfit_p < MISFIT_ALARM
    # With one value per size, an exponential's own misfit passes for noise and masks its bend.
    threshold = _EXPONENTIAL if alarm else _PLAINLY_EXPONENTIAL if logs.design == "single" else 0
    if change > 0 and law.alpha > 0 and _exponential_misfit(logs) < threshold:
        return replace(shape, departure="exponential")
    # So does the S that ends in a plateau. By chance, under 1% of power laws end so flat.
    if logs.design == "single" and abs(orders[-2:]).max() < _PLATEAU * law.alpha:
        return replace(shape, departure="flattening")
    line, parabola = (_squares_off(basis(logs.x, degree), logs.means) for degree in (1, 2))
    if alarm and bend_p < _BEND_HINT and parabola < _ZIGZAG * line:
        return replace(shape, departure="steepening" if change > 0 else "flattening")
    return replace(shape, departure="irregular" if alarm else None)


def of_exact(logs: Logs, orders: Array) -> Shape:
    """Find any departure from the law in the local orders of a table without noise."""
    if len(orders) > 2 and orders[-3] > 0:
        rising = all(orders[-2:] > 1.25 * orders[-3:-1])
        if rising or _exponential_misfit(logs) < _PLAINLY_EXPONENTIAL:
            return Shape("exponential")
    if len(orders) > 1 and (usual := np.median(orders[:-1])) > ROUND_OFF:
        return Shape("flattening" if orders[-1] < 0.75 * usual else None)
    return Shape()


def _bend(logs: Logs) -> Estimate | None:
    weights = leading_weights(logs.x, 2)
    curvature = per_seed(logs, 2) if logs.design == "seeds" else None
    if logs.design == "single":
        span = basis(logs.x, 2)
        series = Series(logs.means - span @ (span.T @ logs.means), span)
        stderr = series.stderr_at(weights, min(series.correlation, 1 - _WORTH / len(span)))
        curvature = Estimate(float(weights @ logs.means), stderr, series.df)
    elif curvature is None:
        curvature = welch(logs, weights)
    scale = -2 * (logs.x[-1] - logs.x[0])
    value, stderr = float(scale * curvature.value), float(-scale * (curvature.stderr or 0))
    return Estimate(value, stderr, curvature.df) if math.isfinite(value + stderr) else None


def _misfit_p(logs: Logs, fitted: Array, span: Array) -> float | None:
    """Return the p of an F test of what is left of the means, off the law's orthonormal `span`."""
    if logs.counts.min() < 2:
        return None
    left = _squares_off(span, logs.means - fitted)
    if left <= ROUND_OFF**2:
        return 1.0
    complete = logs.r is not None and logs.counts.min() > logs.r.max()
    noise, df1, df2 = _seed_noise(logs, span) if complete else _size_noise(logs, span)
    return float(fdtrc(df1, df2, left / noise)) if noise else 0.0


def _seed_noise(logs: Logs, span: Array) -> tuple[float, float, float]:
    """Return the misfit that noise alone would leave, and the F test's degrees of freedom.

    The table must be complete. A seed's runs may be correlated.
    """
    repeats, (sizes, parameters) = int(logs.counts[0]), span.shape
    z = np.empty((repeats, sizes))
    z[logs.r, logs.k] = logs.y - logs.means[logs.k]
    z -= z @ span @ span.T
    gram = z @ z.T if repeats < sizes else z.T @ z
    total = float(np.trace(gram))
    if total <= ROUND_OFF**2:
        return 0, 1, 1
    rough = total**2 / float((gram**2).sum())
    room = repeats - 1 - rough
    df = (repeats * rough - 2) / room if room > ROUND_OFF else math.inf  # Huynh and Feldt's
    df = min(max(df, 1), sizes - parameters)
    return total / (repeats * (repeats - 1)), df, df * (repeats - 1)


def _size_noise(logs: Logs, span: Array) -> tuple[float, float, float]:
    """Return the misfit that independent noise would leave, with Satterthwaite's freedoms."""
    variances = logs.squares / (logs.counts - 1) / logs.counts
    leverages = (span**2).sum(1)
    parts = (1 - leverages) * variances
    total = float(parts.sum())
    if total <= ROUND_OFF**2:
        return 0, 1, 1
    # The sum of P_jk^2 u_j u_k, without forming the projection P.
    squares = (1 - 2 * leverages) @ variances**2 + ((span.T * variances @ span) ** 2).sum()
    df1 = total**2 / max(squares, total**2 / len(span))
    return total, df1, total**2 / (parts**2 / (logs.counts - 1)).sum()


def _exponential_misfit(logs: Logs) -> float:
    """Return the squared residuals of an exponential law, over those of a power law."""
    exponential = _squares_off(basis(np.exp(logs.x - logs.x[-1]), 1), logs.means)
    power = _squares_off(basis(logs.x, 1), logs.means)
    return exponential / power if power > ROUND_OFF**2 else math.inf


def _squares_off(span: Array, y: Array) -> float:
    residuals = y - span @ (span.T @ y)
    return float(residuals @ residuals)
