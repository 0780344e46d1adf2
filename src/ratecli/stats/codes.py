"""The warnings that a curve can carry."""

from dataclasses import dataclass
from typing import Literal, get_args

# Under these, an exponent measures something other than it seems to.
Disqualifying = Literal[
    "optimizer-limited",
    "width-limited",
    "local-optimum",
    "grid-edge",
    "bound-active",
    "precision-floor",
    "undersampled",
    "truncation-active",
    "series-resolved",
    "diverged",
    "failed",
    "near-limit",
    "floor-unidentified",
    "rising",
    "second-size",
    "sizes-tied",
]
Departure = Literal["exponential", "flattening", "steepening", "irregular"]
Code = Literal[
    Disqualifying,
    Departure,
    "optimizer-unchecked",
    "optimistic-selection",
    "noise-floor",
    "incomplete",
    "no-interval",
    "decay-not-established",
    "not-settled",
    "shape-untested",
    "correlated",
    "imprecise",
    "sizes-differ",
    "outlier",
    "dropped-rows",
    "duplicate-rows",
    "short-rows",
    "pooled-groups",
    "similar-labels",
]

CODES: tuple[str, ...] = get_args(Code)
DEPARTURES: tuple[str, ...] = get_args(Departure)
DISQUALIFYING: tuple[str, ...] = get_args(Disqualifying)


@dataclass(frozen=True)
class Caution:
    """The message names the cause and what to do next."""

    code: Code
    message: str
    missing: bool = False  # whether errors that should be there are not, so that no gate may pass
