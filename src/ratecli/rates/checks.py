"""What retraining some of a curve's networks did to their errors, and so to the exponent."""

import math
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Literal

from ratecli.rates.fit import Fit


@dataclass(frozen=True)
class Effect:
    """`ratio` is the new error over the old at `size`, where it fell most."""

    size: int
    ratio: float
    shift: float | None  # of the exponent, if there is one


def optimizer_effect(fit: Fit) -> Effect | None:
    """The seeds that were retrained stand for all."""
    return _effect(fit, "retrained_error", others_unchanged=False)


def bound_effect(fit: Fit) -> Effect | None:
    """A network that was not retrained never came near its bound, so it would not change."""
    return _effect(fit, "unbounded_error", others_unchanged=True)


def _effect(
    fit: Fit, column: Literal["retrained_error", "unbounded_error"], others_unchanged: bool
) -> Effect | None:
    ratios = {}
    for size, rows in fit.measured.items():
        found = [new / row.error for row in rows if row.error and (new := getattr(row, column))]
        if found:
            share = len(found) / len(rows) if others_unchanged else 1
            ratios[size] = math.pow(geometric_mean(found), share)
    if not ratios:
        return None
    moved = Fit([replace(r, error=r.error and r.error * ratios.get(r.size, 1)) for r in fit.rows])
    shift = None if fit.alpha is None or moved.alpha is None else moved.alpha - fit.alpha
    size = min(ratios, key=ratios.__getitem__)
    return Effect(size, ratios[size], shift)
