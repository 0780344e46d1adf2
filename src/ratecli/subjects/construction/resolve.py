"""From the settings that a user gave to complete constructions, or to one clear refusal."""

import math
from typing import Any, TypeVar

from ratecli.activations import properties
from ratecli.core.values import Given, validate
from ratecli.errors import InputError
from ratecli.subjects.construction.settings import MAX_PIECES, Construction

Kind = TypeVar("Kind", bound=Construction)

MAX_DEGREE = 12

_BUILDABLE = "gelu", "silu", "softplus", "tanh", "sigmoid"  # those that parts/stencils.py has
_ASSUMPTIONS = {"3.1": "smooth", "3.2": "Lipschitz", "3.3": "like a step or like ReLU"}


def resolve(kind: type[Kind], given: Given) -> Kind:
    folded = given.get("activation") == "relu"
    unused = ("norm", "smoothness") if folded else ("norm",)
    used = {name: value for name, value in given.items() if name not in unused}
    stated = validate(kind, {"target": "quadratic" if folded else "sobolev"} | used)
    if stated.against != "width":
        raise InputError("A construction sees no samples. Use --against width.")
    if stated.inputs != "uniform":
        raise InputError("A construction is measured under uniform inputs. Drop --inputs.")
    if stated.dtype != "float64":
        raise InputError(
            "The constructions subtract nearly equal numbers, which float32 cannot do: their error "
            "would be rounding. Drop --dtype."
        )
    if stated.metric == "h1":
        raise InputError("The theorems cover no h1 error. Use --metric l2, mse or linf.")
    stated = (stated if stated.random else stated.model_copy(update={"repeats": 1})).with_target()
    return stated.model_copy(update=(_of_fold if folded else _of_theorem)(stated, given))


def _of_fold(stated: Construction, given: Given) -> dict[str, Any]:
    if stated.target != "quadratic" or stated.dimension > 1:
        raise InputError(
            "relu is not smooth (Assumption 3.1), so the theorems exclude it. Its one construction "
            "is for --target quadratic in one dimension; for other targets, use gelu or tanh."
        )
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
    if name in _BUILDABLE:
        return
    unmet = [number for number, holds in properties(name).assumptions.items() if holds is False]
    reason = f"ratecli has no stencils for {name}"
    if unmet:
        lack = f"{name} is not {_ASSUMPTIONS[unmet[0]]} (Assumption {unmet[0]})"
        reason = f"{lack}, so the theorems exclude it"
    raise InputError(f"{reason}. Use {', '.join(_BUILDABLE)}.")
