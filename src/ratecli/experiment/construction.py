"""The settings of the paper's explicit networks, which are built and not trained."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from ratecli.activations import ACTIVATIONS, properties
from ratecli.errors import InputError
from ratecli.experiment.resolve import Given, refuse_inapplicable, validate, with_target
from ratecli.experiment.settings import Experiment, stream
from ratecli.experiment.values import Sizes
from ratecli.targets.base import Target
from ratecli.targets.catalog import FAMILIES, make_target

MAX_DEGREE = 12
MAX_PIECES = 10**6

_SETTINGS = {
    *("against", "metric", "target", "dim", "smoothness", "inputs", "activation", "depth", "norm"),
    *("cells", "degree", "repeats", "seed", "device", "dtype"),
}
_ASSUMPTIONS = {"3.1": "smooth", "3.2": "Lipschitz", "3.3": "like a step or like ReLU"}


class Construction(Experiment, frozen=True):
    """An experiment against width whose sizes are the K of the theorems, or ReLU's pieces."""

    cells: Sizes = (4, 6, 8, 12, 16)
    degree: Annotated[int, Field(ge=0)] = 1

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.cells

    @property
    def folded(self) -> bool:
        return self.activation == "relu"

    @property
    def random(self) -> bool:
        return self.target in FAMILIES.keys() - {"quadratic"}

    def draw_target(self, seed: int) -> Target:
        """An analytic family has every smoothness, so here one may be declared for it."""
        analytic = self.target in FAMILIES and FAMILIES[self.target].smoothness == math.inf
        smoothness = None if analytic else self.smoothness
        return make_target(self.target, self.dim, smoothness, stream(seed, "target"))

    def inapplicable(self) -> dict[str, str]:
        used = _SETTINGS - ({"degree", "smoothness"} if self.folded else set())
        return dict.fromkeys(self.model_dump().keys() - used, "to this construction")


def resolve_constructions(arms: Sequence[Given]) -> list[Construction]:
    return list(map(resolve_construction, arms))


def resolve_construction(given: Given) -> Construction:
    folded = given.get("activation") == "relu"
    defaults = {"against": "width", "metric": "l2", "norm": "none", "dtype": "float64"}
    defaults |= {"target": "quadratic" if folded else "sobolev", "repeats": "1"}
    stated = validate(Construction, defaults | dict(given))
    if stated.dtype != "float64":
        raise InputError(
            "The constructions subtract nearly equal numbers, which float32 cannot do: their error "
            "would be rounding. Drop --dtype."
        )
    if stated.metric == "h1":
        raise InputError("The theorems cover no h1 error. Use --metric l2, mse or linf.")
    if stated.repeats > 1 and not stated.random:
        raise InputError("Nothing here is random, so repeats would be copies. Drop --repeats.")
    stated = with_target(stated)
    return stated.model_copy(update=(_of_fold if folded else _of_theorem)(stated, given))


def _of_fold(stated: Construction, given: Given) -> dict[str, Any]:
    if stated.target != "quadratic" or stated.dimension > 1:
        raise InputError(
            "relu is not smooth (Assumption 3.1), so the theorems exclude it. Its one construction "
            "is for --target quadratic in one dimension; for other targets, use gelu or tanh."
        )
    refuse_inapplicable([stated], given)
    fitting = [m for m in (2, 4, 8, 16, 32) if m ** (stated.depth - 1) <= MAX_PIECES] or [2]
    cells = stated.cells if "cells" in given else tuple(fitting[-4:])
    if cells[-1] ** (stated.depth - 1) > MAX_PIECES:
        raise InputError(
            f"That network would have {cells[-1]}^{stated.depth - 1} linear pieces. Past "
            f"{MAX_PIECES:,}, its error nears float64's rounding. Lower --cells or --depth."
        )
    return {"cells": cells}


def _of_theorem(stated: Construction, given: Given) -> dict[str, Any]:
    _check_activation(stated.activation)
    least = 7 if stated.metric == "linf" else 6
    depth = stated.depth if "depth" in given else least
    if not least <= depth <= 7:
        raise InputError(
            f"There is no construction of depth {depth} for the {stated.metric} error: Theorem 4.1 "
            "has depth 6 for l2, and Theorem 4.4 depth 7 for linf. Drop --depth."
        )
    degree = stated.degree
    if "degree" not in given and stated.smoothness:
        degree = math.ceil(stated.smoothness) - 1
    if degree > MAX_DEGREE:
        raise InputError(
            f"Polynomials of degree {degree} would drown in rounding. Use --degree {MAX_DEGREE} "
            "or less."
        )
    cells = stated.cells if "cells" in given else _default_cells(stated.dimension, degree, depth)
    return {"depth": depth, "degree": degree, "cells": cells}


def _default_cells(dim: int, degree: int, depth: int) -> tuple[int, ...]:
    """They end before rounding sets in, and take under a minute."""
    if dim == 1:
        return (4, 6, 8, 12, 16) if degree < 3 else (3, 4, 6, 8, 12) if degree < 4 else (2, 3, 4, 5)
    if dim == 2:
        return (2, 3, 4, 6) if depth == 6 and degree < 4 else (2, 3, 4)
    return (2, 3) if dim == 3 and depth == 6 else (1, 2)


def _check_activation(name: str) -> None:
    choices = [known.name for known in ACTIVATIONS.values() if all(known.assumptions.values())]
    if name in choices:
        return
    unmet = [number for number, holds in properties(name).assumptions.items() if holds is False]
    reason = f"ratecli cannot tell whether {name} meets the theorems' Assumptions 3.1 to 3.3"
    if unmet:
        lack = f"{name} is not {_ASSUMPTIONS[unmet[0]]} (Assumption {unmet[0]})"
        reason = f"{lack}, so the theorems exclude it"
    raise InputError(f"{reason}. Use {', '.join(choices)}.")
