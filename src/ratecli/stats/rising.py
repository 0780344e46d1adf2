"""Whether a falling error turns upward at its end, by more than its noise."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from ratecli.stats.intervals import basis
from ratecli.stats.logs import Logs

_LEAST_RISE, _GROWTH = 1e-3, 4  # a rise this many times the fall before it is plain growth
_HINT, _ALARM = 0.15, 0.005  # the chances of such a rise on a plateau, and on the earlier slope
_MOST_WIDENING = 1.55  # of Student's quantile over the normal one, or few sizes could show nothing
_FEWEST_POOLED = 4  # sizes, whose repeats give the noise
_BLOCKS, _FEWEST_IN_A_BLOCK = 12, 4


def final_rise(logs: Logs, on_floor: bool, exact: bool) -> int | None:
    """If it does, the size with the least error. In a long log, averages show a slow rise too."""
    centres, found = logs.means, _rise_of_last(logs, on_floor, exact)
    if found is not None or exact or len(centres) < _BLOCKS * _FEWEST_IN_A_BLOCK:
        return found
    blocks = np.array_split(np.arange(len(centres)), _BLOCKS)
    x, y = (np.array([values[block].mean() for block in blocks]) for values in (logs.x, centres))
    k = _rise_of_last(Logs(np.exp(x), x, np.arange(_BLOCKS), None, y), on_floor, exact)
    return None if k is None else int(blocks[k][centres[blocks[k]].argmin()])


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
    level = 1 - _ALARM / rivals
    bar = min(stdtrit(df, level), _MOST_WIDENING * ndtri(level)) * noise
    return least if rise > ndtri(1 - _HINT / rivals) * noise and rise + due > bar else None


def _scatter_of_repeats(logs: Logs, k: int) -> tuple[float, float] | None:
    """At the last sizes: the variance of a run, less its seed's level, and its freedom."""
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
    """The same from single values, up to the kth size."""
    span, y, df = basis(logs.x[: k + 1], 1), logs.means[: k + 1], max(k - 1, 1)
    residuals = y - span @ (span.T @ y)
    return float(residuals @ residuals / df), df
