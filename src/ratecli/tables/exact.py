"""Inputs that give the response exactly, as the parts of a total do."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ratecli.tables.variables import Variable

_MOST_ROWS, _MOST_INPUTS = 2000, 200
_SLIGHT = 0.01  # of the response's spread; coarser rounding is as good as noise
_PRECISION = 1e-7  # as a share of a value, since it may once have been a float32


class Exact(NamedTuple):
    inputs: tuple[str, ...]
    rounding: float = 0.0  # the root mean square of what they leave


def exact_inputs(inputs: Sequence[Variable], response: Variable) -> Exact | None:
    """By a sum or a product, to within the file's rounding, or by a single input's order."""
    rows = slice(None, None, math.ceil(len(response.values) / _MOST_ROWS))
    numbers = [one.at(rows) for one in inputs if one.kind == "numbers"]
    if response.kind == "numbers" and response.distinct > 2:
        positive = [one for one in numbers if one.values.min() > 0]
        found = _linear(numbers, y := response.at(rows), logs=False)
        if found := found or (_linear(positive, y, logs=True) if y.values.min() > 0 else None):
            return found
    alone = (one for one in inputs if _decides(one, response, rows) and _decides(one, response))
    return next((Exact((one.name,)) for one in alone), None)


def _linear(inputs: Sequence[Variable], response: Variable, logs: bool) -> Exact | None:
    if not 0 < len(inputs) <= min(_MOST_INPUTS, len(response.values) / 2 - 5):
        return None
    values = np.column_stack([one.values for one in (*inputs, response)])
    slack = np.array(list(map(_rounding, (*inputs, response)))) + _PRECISION * abs(values)
    if logs:
        values, slack = np.log(values), slack / values
    spreads = values.std(axis=0)
    standard = (values - values.mean(axis=0)) / np.where(spreads > 0, spreads, np.inf)
    weights = np.append(np.linalg.lstsq(standard[:, :-1], standard[:, -1])[0], -1)
    left = standard @ weights
    allowed = 1.5 * slack @ (abs(weights) / np.where(spreads > 0, spreads, np.inf))
    if not spreads[-1] or left.std() > _SLIGHT or np.any(abs(left) > allowed + 1e-9):
        return None
    used = (one.name for one, w in zip(inputs, weights, strict=False) if abs(w) > left.std() + 1e-9)
    return Exact(tuple(used), 0.0 if logs else float(left.std() * spreads[-1]))


def _rounding(one: Variable) -> float:
    """Half of its last decimal place. Whole numbers are taken to be counts."""
    places = (k for k in range(10) if np.array_equal(one.values.round(k), one.values))
    return 0.5 * 10.0**-k if (k := next(places, 0)) else 0.0


def _decides(one: Variable, response: Variable, rows: slice = slice(None)) -> bool:
    """Whether the response is a table of its few values, or only ever rises or falls with it."""
    order = np.argsort(x := one.values[rows], kind="stable")
    tied, steps = np.diff(x[order]) == 0, np.diff(response.values[rows][order])
    if np.any(steps[tied]) or not steps.any():
        return False
    if response.kind == "text":
        is_ordered = bool(np.count_nonzero(steps) < response.distinct)
    else:
        is_ordered = bool(np.all(steps >= 0) or np.all(steps <= 0))
    return is_ordered or (not one.has_many_values and bool(tied.mean() > 0.5))
