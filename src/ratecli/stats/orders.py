"""Where the local orders of a table without noise are heading.

A term of higher order makes their changes shrink by a steady factor. One of lower order, which
will take over in the end, makes them grow, however small they still are.
"""

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from ratecli.arrays import Array

_NEGLIGIBLE, _MOST_CHANGE = 0.001, 0.05  # as shares of the order, or of 1 if that is more
_DYING, _OVERSHOOT = 0.9, -0.3  # the last change over the one before, for a doubling
_RECOVERY = 10  # times its last rise, that an unsettled order may yet gain


class Course(NamedTuple):
    last: float
    limit: float  # by Aitken's rule if its changes are dying away, or else the last order
    highest: float  # that it may yet reach
    settled: bool = False


def course(x: Array, orders: Array, rounding: Array, spent: bool) -> Course:
    """Say where the orders are heading, given the `rounding` of each log error.

    `spent` says that a floor was fitted to the orders.
    """
    last, steps, changes = float(orders[-1]), np.diff(x), np.diff(orders)
    scale, doublings = max(abs(last), 1), (steps[1:] + steps[:-1]) / math.log(4)
    blur = np.convolve((rounding[1:] + rounding[:-1]) / steps, [1, 1])[1:-1]
    rates = np.sign(changes) * np.maximum(abs(changes) - blur, 0) / doublings
    if spent and len(rates) and abs(rates[-1]) <= _NEGLIGIBLE * scale:  # as any floor can make it
        rates, changes, doublings = rates[:-1], changes[:-1], doublings[:-1]
    if not len(rates):
        return Course(last, last, last if last <= 0 else math.inf)
    highest = last + max(_RECOVERY * changes[-1], -changes[-1]) * (last > 0)
    is_slow = bool(np.all(abs(changes / doublings)[-2:] <= _MOST_CHANGE * scale))
    if abs(rates[-1]) <= _NEGLIGIBLE * scale:
        return Course(last, last, highest, is_slow)
    ratio = rates[-1] * doublings[-2] / changes[-2] if len(rates) > 1 and changes[-2] else math.inf
    if not _OVERSHOOT < ratio < _DYING ** doublings[-1]:
        return Course(last, last, highest)
    return Course(last, last + changes[-1] * ratio / (1 - ratio), highest, is_slow)


def rounding_of(values: Array) -> Array:
    """Return how far each value may be off, if all were printed to equal digits or decimals."""
    printed = [Decimal(f"{value:.10g}").normalize() for value in values.tolist()]
    first, digits = np.transpose([(one.adjusted(), len(one.as_tuple().digits)) for one in printed])
    return 10.0 ** np.maximum(first - digits.max() + 1, (first - digits + 1).min()) / 2
