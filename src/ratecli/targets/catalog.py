"""From what the user typed after `--target` to a function."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from numpy.random import Generator

from ratecli.errors import InputError, suggest
from ratecli.targets import saved
from ratecli.targets.base import Target
from ratecli.targets.closed_forms import Quadratic, cusp
from ratecli.targets.expression import Expression
from ratecli.targets.function import UserFunction
from ratecli.targets.series import fourier, lacunary, sobolev
from ratecli.usercode import Carried, is_function


@dataclass(frozen=True)
class Family:
    draw: Callable[[int, float, Generator], Target]
    smoothness: float  # the default, or inf for a family that has no other
    random: bool = True


FAMILIES = {
    "fourier": Family(fourier, math.inf),
    "sobolev": Family(sobolev, 4.0),
    "lacunary": Family(lacunary, 1.5),
    "cusp": Family(cusp, 1.5),
    "quadratic": Family(lambda dim, _smoothness, _rng: Quadratic(dim), math.inf, random=False),
}


def make_target(text: str, dim: int | None, smoothness: float | None, rng: Generator) -> Target:
    """A family is drawn from `rng`; every other kind of target is the same for all seeds."""
    if family := FAMILIES.get(text):
        if smoothness and family.smoothness == math.inf:
            raise InputError(
                f"--smoothness does not apply to the {text} target, which is analytic. "
                "Drop it, or use --target sobolev."
            )
        return family.draw(dim or 1, smoothness or family.smoothness, rng)
    if isinstance(text, Carried) and isinstance(text.value, Target):
        return _as_stated(text.value, text, dim, smoothness)
    if is_function(text):
        return UserFunction(text, dim or 1, smoothness)
    if is_saved(text):
        return _as_stated(saved.load(Path(text)), text, dim, smoothness)
    if re.fullmatch(r"[A-Za-z_]{3,}", text):
        raise InputError(f"Unknown target {text}. {suggest(text, FAMILIES)}")
    return Expression(text, dim, smoothness)


def is_saved(text: str) -> bool:
    """Whether the text names a saved target."""
    if text in FAMILIES or is_function(text):
        return False
    return text.lower().endswith(".json") or os.path.isfile(text)  # noqa: PTH113 (takes any text)


def _as_stated(target: Target, path: str, dim: int | None, smoothness: float | None) -> Target:
    target.smoothness = target.smoothness or smoothness
    for name, given in (("dim", dim), ("smoothness", smoothness)):
        if given and given != (stored := getattr(target, name)):
            raise InputError(f"{path} has {name} {stored:g}, not {given:g}. Drop --{name}.")
    return target
