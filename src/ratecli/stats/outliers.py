"""Runs that lie far from the rest. They are flagged, and never left out."""

import math

import numpy as np

from ratecli.arrays import Array, Mask
from ratecli.stats.logs import Logs

_LEAST_GAP = math.log(5)
_DEVIATIONS = 4
MAD_TO_SD = 1.4826


def outliers(logs: Logs) -> Mask:
    if logs.design != "single":
        return _failed_runs(logs)
    wild = _wild_size(logs.x, logs.means)
    return np.zeros(len(logs.y), bool) if wild is None else logs.k == wild


def _failed_runs(logs: Logs) -> Mask:
    """Those far above the median at their size."""
    order = np.lexsort((logs.y, logs.k))
    starts = np.cumsum(logs.counts) - logs.counts
    lower, upper = order[starts + (logs.counts - 1) // 2], order[starts + logs.counts // 2]
    above = logs.y - ((logs.y[lower] + logs.y[upper]) / 2)[logs.k]
    scatter = np.delete(above, lower[lower == upper])  # a median's own 0 says nothing
    return above > max(_LEAST_GAP, _DEVIATIONS * MAD_TO_SD * float(np.median(abs(scatter))))


def _wild_size(x: Array, y: Array) -> int | None:
    """The size without which a curve with one sharp kink would be smooth."""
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
    """Each inner point's distance from the chord between its neighbours."""
    along = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    return abs(y[1:-1] - y[:-2] - along * (y[2:] - y[:-2]))
