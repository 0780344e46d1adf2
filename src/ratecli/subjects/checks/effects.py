"""Work out how a curve would change if its runs had the errors that a check found."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from ratecli.arrays import Array
from ratecli.stats.evidence import geometric_means, is_held_out, numbers
from ratecli.stats.regression import Regression


@dataclass(frozen=True)
class Effect:
    """An effect's `ratio` is the new error over the old at `size`, where it fell most."""

    size: float
    ratio: float
    shift: float | None  # of the exponent, if there is one


def effect_of(fit: Regression, new_errors: Array) -> Effect | None:
    """Return the effect of these errors in place of the runs'. Known ones stand for their size."""
    if not np.any(new_errors > 0):
        return None
    ratios = geometric_means(fit, new_errors / fit.runs.error)
    if is_held_out(fit.data):
        ratios = _beyond_luck(fit, new_errors)
    errors = fit.runs.error * np.nan_to_num(ratios, nan=1)[fit.logs.k]
    moved = fit.refit(replace(fit.runs, error=errors)).alpha
    shift = None if fit.alpha is None or moved is None else moved - fit.alpha
    k = int(np.nanargmin(ratios))
    return Effect(fit.sizes[k], float(ratios[k]), shift)


def _beyond_luck(fit: Regression, new_errors: Array) -> Array:
    """Return the new mean error over the old at each size, or 1 if luck could explain it."""
    ratios = np.full(len(fit.sizes), np.nan)
    for k, runs in enumerate(fit.logs.by_size):
        if len(known := runs[new_errors[runs] > 0]):
            changes = new_errors[known] - (old := fit.runs.error[known])
            luck = np.nanmax([0, *numbers(fit.runs, "held_out_stderr")[known]])
            if len(known) > 2:
                luck = stdtrit(len(known) - 1, 0.975) * changes.std(ddof=1) / math.sqrt(len(known))
            ratios[k] = 1 + changes.mean() / old.mean() if abs(changes.mean()) > luck else 1
    return ratios
