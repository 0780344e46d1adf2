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
DISQUALIFYING: dict[str, str] = {  # each with its gist
    "optimizer-limited": "training stopped too early",
    "width-limited": "the network is too narrow",
    "local-optimum": "training missed better networks",
    "grid-edge": "the tuning grid is too narrow",
    "bound-active": "the bound on the weights limits the error",
    "precision-floor": "rounding limits the error",
    "undersampled": "there are too few fitting points",
    "truncation-active": "the truncation limits the error",
    "series-resolved": "at these sizes the target is smoother than stated",
    "diverged": "runs that diverged are left out",
    "failed": "runs that failed are left out",
    "near-limit": "the error is too near its limit to measure",
    "floor-unidentified": "the data cannot tell it from the floor",
    "rising": "the error rises at the end",
    "second-size": "another size changes too",
    "sizes-tied": "the two sizes move together",
}


@dataclass(frozen=True)
class Caution:
    """The message names the cause and what to do next."""

    code: Code
    message: str
    missing: bool = False  # whether errors that should be there are not, so that no gate may pass
