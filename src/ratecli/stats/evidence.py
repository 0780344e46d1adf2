"""Read the evidence beside a curve's errors: what they were measured on, and a guess's error."""

import math

import numpy as np
from scipy.special import stdtrit

from ratecli.arrays import Array, Mask
from ratecli.stats.regression import Regression
from ratecli.stats.table import BEST, FAILURE, VALUE, Table

_LEARNED = 0.7  # the share of a target's variance, below which a model has begun to learn it
_SLIGHT = 0.02  # of a guess's error; related rows that no test finds can fake so small a gain
_TARGET = "a target and its samples"


def numbers(runs: Table, column: str) -> Array:
    return runs.evidence.get(column, np.full(len(runs), np.nan))


def draws(data: Table) -> str:
    """Name what the table's seeds decide. Seeds pair up only between tables that agree in it."""
    if is_held_out(data):
        return "the rows of a data set"
    if np.any(numbers(data, "resolution") > 0):
        return _TARGET
    return "a command's draws" if FAILURE in data.evidence else "a table's draws"


def is_held_out(data: Table) -> bool:
    """Say whether the errors are those on the held-out rows of a data set."""
    return bool(np.any(numbers(data, "held_out_rows") > 0))


def has_limit(data: Table) -> bool:
    return data.limit is not None or (
        BEST not in data.evidence and not np.isnan(numbers(data, VALUE)).all()
    )


def beats_baseline(fit: Regression) -> bool:
    """Say whether the last size's error is clearly below that of predicting without the inputs.

    Repeats share most of their rows, so the variance is Nadeau and Bengio's.
    """
    if not len(fit.runs):
        return True
    last = fit.runs[fit.logs.by_size[-1]]
    if not is_held_out(fit.data):  # where a constant's error is exact, and may be none at all
        shares = last.error / (numbers(last, "baseline_error") + 1e-300)
        return not _LEARNED < np.mean(shares) ** (1 + (fit.data.metric != "mse")) < 1e6
    gains = numbers(last, "baseline_error") - (
        numbers(last, VALUE) if has_limit(last) else last.error
    )
    if np.isnan(gains).any() or len(gains) < 2:
        return not np.any(gains <= 0)
    share = min(0.5, numbers(last, "held_out_share").mean())
    stderr = gains.std(ddof=1) * math.sqrt(1 / len(gains) + share / (1 - share))
    slight = _SLIGHT * abs(numbers(last, "baseline_error").mean())
    return bool(gains.mean() > max(stdtrit(len(gains) - 1, 0.975) * stderr, slight))


def is_on_known_target(data: Table) -> bool:
    return draws(data) == _TARGET


def share(fit: Regression, rows: Mask) -> Array:
    """Return the share of each size's runs that are among `rows`."""
    return fit.logs.per_size(rows.astype(float)) / fit.logs.counts


def geometric_means(fit: Regression, values: Array) -> Array:
    """Return the geometric mean of the positive values at each size, or NaN if it has none."""
    known = values > 0
    totals = fit.logs.per_size(np.log(np.where(known, values, 1)))
    counts = fit.logs.per_size(known.astype(float))
    return np.exp(totals / np.where(counts, counts, np.nan))
