"""Inputs that give the response exactly, as the parts of a total do."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ratecli.arrays import Array

_MOST_ROWS, _MOST_INPUTS = 2000, 200
_SLIGHT = 0.01  # of the response's spread; coarser rounding is as good as noise
_PRECISION = 1e-7  # as a share of a value, since it may once have been a float32


class Exact(NamedTuple):
    inputs: tuple[str, ...]
    rounding: float = 0.0  # the root mean square of what they leave


def exact_inputs(table: pd.DataFrame, y: Array, has_classes: bool) -> Exact | None:
    """Seek a sum or a product, to within the file's rounding, or a single input that decides."""
    stride = math.ceil(len(y) / _MOST_ROWS)
    rows, some = table.iloc[::stride, :_MOST_INPUTS], y[::stride]
    numbers = (
        rows.select_dtypes("number", "timedelta")
        .astype(float)
        .replace([np.inf, -np.inf], np.nan)
        .dropna(axis=1)
    )
    if not has_classes and len(set(some)) > 2:
        positive = numbers.loc[:, (numbers.min() > 0) & (some.min() > 0)]
        if found := _linear(numbers, some, logs=False) or _linear(positive, some, logs=True):
            return found
    alone = (
        k
        for k in rows
        if _decides(rows[k], some, has_classes) and _decides(table[k], y, has_classes)
    )
    return next((Exact((name,)) for name in alone), None)


def _linear(inputs: pd.DataFrame, y: Array, logs: bool) -> Exact | None:
    if not 0 < inputs.shape[1] <= len(y) / 2 - 5:
        return None
    values = np.column_stack([inputs, y])
    slack = np.array(list(map(_rounding, values.T))) + _PRECISION * abs(values)
    if logs:
        values, slack = np.log(values), slack / values
    spreads = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    standard = (values - values.mean(axis=0)) / spreads
    weights = np.append(np.linalg.lstsq(standard[:, :-1], standard[:, -1])[0], -1)
    left = standard @ weights
    if left.std() > _SLIGHT or np.any(abs(left) > 1.5 * slack @ (abs(weights) / spreads) + 1e-9):
        return None
    used = inputs.columns[abs(weights[:-1]) > left.std() + 1e-9]
    return Exact(tuple(used), 0.0 if logs else float(left.std() * spreads[-1]))


def _rounding(values: Array) -> float:
    """Return half of the values' last decimal place, or 0 for whole numbers, taken as counts."""
    places = (k for k in range(10) if np.array_equal(values.round(k), values))
    return 0.5 * 10.0**-k if (k := next(places, 0)) else 0.0


def _decides(cells: pd.Series, y: Array, has_classes: bool) -> bool:
    """Say whether the response is fixed by a column's few values, or is monotonic in it."""
    order = np.argsort(x := pd.factorize(cells, sort=True)[0], kind="stable")
    tied, steps = np.diff(x[order]) == 0, np.diff(y[order])
    if np.any(steps[tied]) or not steps.any():
        return False
    is_ordered = (
        np.count_nonzero(steps) <= y.max() if has_classes else steps.min() * steps.max() >= 0
    )
    return bool(is_ordered or (x.max() < 20 and tied.mean() > 0.5))
