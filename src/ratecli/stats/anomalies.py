"""Errors that leave a curve's course: at its end, or in single runs."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri, stdtrit

from ratecli.arrays import Array, Index, Mask
from ratecli.stats.intervals import Estimate, basis, leading_weights
from ratecli.stats.logs import Logs

_LEAST_RISE, _GROWTH = 1e-3, 4  # a rise this many times the fall before it is plain growth
_HINT, _ALARM = 0.15, 0.005  # the chances of such a rise on a plateau, and on the earlier slope
_MOST_WIDENING = 1.55  # of Student's quantile over the normal one, or few sizes could show nothing
_LEAST_DF = 4  # of an end's exponent, for the same reason
_FEWEST_POOLED = 4  # sizes, whose repeats give the noise
_BLOCKS, _FEWEST_IN_A_BLOCK = 12, 4
# As shares of the earlier slope: one that is flat, and one that is flat if noise could explain it.
FLAT, _NEARLY_FLAT = 0.1, 1 / 3
_SHORTEST_STALL = 0.3  # in log size, or a third of the whole range if that is less
_LEAST_GAP = math.log(5)
_DEVIATIONS = 4
MAD_TO_SD = 1.4826  # a normal distribution's deviation, over its median distance from the mean


# Whether a falling error turns upward or stops at its end, by more than its noise.


def final_rise(logs: Logs, on_floor: bool, exact: bool) -> int | None:
    """Return the index of the least error, if the error clearly rises from there to the end.

    In a long log, the averages over blocks of sizes can show a slow rise too.
    """
    centres, found = logs.means, _rise_of_last(logs, on_floor, exact)
    if found is not None or exact or len(centres) < _BLOCKS * _FEWEST_IN_A_BLOCK:
        return found
    blocks, averages = _in_blocks(logs)
    k = _rise_of_last(averages, on_floor, exact)
    return None if k is None else int(blocks[k][centres[blocks[k]].argmin()])


def final_stall(logs: Logs) -> int | None:
    """Return the index of the size at which the error stops falling, if it clearly fell before."""
    if len(logs.x) >= _BLOCKS * _FEWEST_IN_A_BLOCK:
        blocks, averages = _in_blocks(logs)
        k = final_stall(averages)
        return None if k is None else int(blocks[k][0])
    x, first = logs.x, 2 if logs.design == "single" else 1
    shortest = min(_SHORTEST_STALL, float(np.ptp(x)) / 3)
    starts = [k for k in range(first, len(x) - 1) if x[-1] - x[k] >= shortest]
    return next((k for k in starts if _stalls_from(logs, k, _ALARM / len(starts))), None)


def _stalls_from(logs: Logs, k: int, alarm: float) -> bool:
    early, late = np.zeros((2, len(logs.x)))  # the weights of the exponents up to it, and from it
    early[: k + 1], late[k:] = -leading_weights(logs.x[: k + 1], 1), -leading_weights(logs.x[k:], 1)
    before, after = early @ logs.means, late @ logs.means
    if before <= 0 or after > _NEARLY_FLAT * before:
        return False
    variance, df = _scatter_of_repeats(logs, 0) or _scatter_about_line(logs, k)

    def noise(weights: Array) -> float:
        return math.sqrt(variance * np.sum(weights**2 / logs.counts))

    is_flat = after < max(FLAT * before, ndtri(1 - _ALARM) * noise(late))
    return bool(is_flat and before - after > _deviations(alarm, df) * noise(early - late))


def end_slopes(logs: Logs) -> Iterator[tuple[Array, Estimate]]:
    """Yield the positions and the exponent of the last step, the last two, and so on up to half."""
    if len(logs.x) >= _BLOCKS * _FEWEST_IN_A_BLOCK:
        logs = _in_blocks(logs)[1]
    fewest = 2 if logs.design == "single" else 1  # steps before, which show the noise
    for k in range(len(logs.x) - 2, max(fewest, (len(logs.x) - 1) // 2) - 1, -1):
        weights = -leading_weights(logs.x[k:], 1)
        variance, df = _scatter_of_repeats(logs, k) or _scatter_about_line(logs, k)
        stderr = math.sqrt(variance * np.sum(weights**2 / logs.counts[k:]))
        yield logs.x[k:], Estimate(float(weights @ logs.means[k:]), stderr, max(df, _LEAST_DF))


def _in_blocks(logs: Logs) -> tuple[list[Index], Logs]:
    """Return the sizes in each block, and the blocks' averages as a short curve."""
    blocks = np.array_split(np.arange(len(logs.x)), _BLOCKS)
    x, y = (np.array([values[block].mean() for block in blocks]) for values in (logs.x, logs.means))
    return blocks, Logs(np.exp(x), x, np.arange(_BLOCKS), None, y)


def _deviations(alarm: float, df: float) -> float:
    """Return the number of standard errors that noise exceeds with the chance `alarm`."""
    return min(stdtrit(df, 1 - alarm), _MOST_WIDENING * ndtri(1 - alarm))


def _rise_of_last(logs: Logs, on_floor: bool, exact: bool) -> int | None:
    centres = logs.means
    least = int(centres.argmin())
    if not 0 < least < len(centres) - 1:
        return None
    rise, fall = centres[-1] - centres[least], centres[0] - centres[least]
    if rise < _LEAST_RISE or rise > _GROWTH * fall:
        return None
    if exact:
        return least
    variance, df = _scatter_of_repeats(logs, least) or _scatter_about_line(logs, least)
    noise = math.sqrt(variance * np.sum(1 / logs.counts[[least, -1]]))
    due = 0 if on_floor else fall * (logs.x[-1] - logs.x[least]) / (logs.x[least] - logs.x[0])
    rivals = np.sum(centres < centres[-1])  # any of which might have been the least
    bar = _deviations(_ALARM / rivals, df) * noise
    return least if rise > ndtri(1 - _HINT / rivals) * noise and rise + due > bar else None


def _scatter_of_repeats(logs: Logs, k: int) -> tuple[float, float] | None:
    """Return a run's variance at the last sizes, less its seed's level, and its freedom."""
    if logs.design == "single":
        return None
    pooled = max(_FEWEST_POOLED, len(logs.x) // 3)
    for first in max(0, min(k, len(logs.x) - pooled)), 0:
        late = logs.k >= first
        residuals, df = (logs.y - logs.means[logs.k])[late], late.sum() - (len(logs.x) - first)
        if logs.r is not None and logs.counts[first:].min() > logs.r.max():  # no run is missing
            residuals -= (np.bincount(logs.r[late], residuals) / (len(logs.x) - first))[
                logs.r[late]
            ]
            df -= logs.r.max()
        if df > 0:
            return float(residuals @ residuals / df), df
    return None


def _scatter_about_line(logs: Logs, k: int) -> tuple[float, float]:
    """Return the variance about a line through the sizes up to the kth, and its freedom."""
    span, y, df = basis(logs.x[: k + 1], 1), logs.means[: k + 1], max(k - 1, 1)
    residuals = y - span @ (span.T @ y)
    return float(residuals @ residuals / df), df


# Runs that lie far from the rest. They are flagged, and never left out.


def outliers(logs: Logs) -> Mask:
    if logs.design != "single":
        return _failed_runs(logs) & (not logs.is_counted)
    wild = _wild_size(logs.x, logs.means)
    return np.zeros(len(logs.y), bool) if wild is None else logs.k == wild


def _failed_runs(logs: Logs) -> Mask:
    """Mark the runs that lie far above the median at their size."""
    order = np.lexsort((logs.y, logs.k))
    starts = np.cumsum(logs.counts) - logs.counts
    lower, upper = order[starts + (logs.counts - 1) // 2], order[starts + logs.counts // 2]
    above = logs.y - ((logs.y[lower] + logs.y[upper]) / 2)[logs.k]
    scatter = np.delete(above, lower[lower == upper])  # a median's own 0 says nothing
    return above > max(_LEAST_GAP, _DEVIATIONS * MAD_TO_SD * float(np.median(abs(scatter))))


def _wild_size(x: Array, y: Array) -> int | None:
    """Return the index of the size without which a curve with one sharp kink would be smooth."""
    if len(x) < 3:
        return None
    sharpness = kinks(x, y)
    worst = int(sharpness.argmax()) + 1
    if sharpness.max() <= _LEAST_GAP:
        return None
    if len(x) == 3:
        return worst
    left = {k: kinks(np.delete(x, k), np.delete(y, k)) for k in (worst, worst - 1, worst + 1)}
    culprit = min(left, key=lambda k: left[k].max())
    return culprit if sharpness.max() > _DEVIATIONS * left[culprit].max() else None


def kinks(x: Array, y: Array) -> Array:
    """Return each inner point's distance from the chord between its neighbours."""
    along = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    return abs(y[1:-1] - y[:-2] - along * (y[2:] - y[:-2]))
