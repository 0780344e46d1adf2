"""From what the user typed after `--target` to a function."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from numpy.random import Generator

from ratecli.errors import InputError, suggest
from ratecli.files import anchored
from ratecli.targets import saved
from ratecli.targets.base import Recipe, Target, UserFunction
from ratecli.targets.expression import Expression
from ratecli.targets.families import Quadratic, compositional, cusp, fourier, lacunary, sobolev
from ratecli.usercode import Carried, is_function
from ratecli.wording import flag


@dataclass(frozen=True)
class Family:
    draw: Callable[..., Target]  # from the dimension, the smoothness and a generator
    smoothness: float  # the default, or inf for a family that has no other
    random: bool = True
    options: tuple[str, ...] = ()  # the further fields of a `Recipe` that it takes, as keywords


FAMILIES = {
    "fourier": Family(fourier, math.inf, options=("frequency_scale",)),
    "sobolev": Family(sobolev, 4.0),
    "lacunary": Family(lacunary, 1.5),
    "cusp": Family(cusp, 1.5),
    "compositional": Family(compositional, 2.0, options=("intrinsic_dim",)),
    "quadratic": Family(lambda dim, _smoothness, _rng: Quadratic(dim), math.inf, random=False),
}


def make_target(text: str, recipe: Recipe, rng: Generator) -> Target:
    """A family is drawn from `rng`; every other kind of target is the same for all seeds."""
    dim, smoothness = recipe.dim, recipe.smoothness
    if family := FAMILIES.get(text):
        if smoothness and family.smoothness == math.inf:
            raise InputError(
                f"--smoothness does not apply to the {text} target, which is analytic. "
                "Drop it, or use --target sobolev."
            )
        options = {name: getattr(recipe, name) for name in family.options}
        return family.draw(dim or 1, smoothness or family.smoothness, rng, **options)
    if isinstance(text, Carried) and isinstance(text.value, Target):
        return _as_stated(text.value, text, recipe)
    if is_function(text):
        return UserFunction(text, dim or 1, smoothness)
    if is_saved(text):
        return _as_stated(saved.load(Path(text)), text, recipe)
    if re.fullmatch(r"[A-Za-z_]{3,}", text):
        raise InputError(f"Unknown target {text}. {suggest(text, FAMILIES)}")
    return Expression(text, dim, smoothness)


def is_saved(text: str) -> bool:
    """Whether the text names a saved target."""
    if text in FAMILIES or is_function(text):
        return False
    return text.lower().endswith(".json") or os.path.isfile(anchored(text))  # noqa: PTH113 (takes any text)


def _as_stated(target: Target, path: str, recipe: Recipe) -> Target:
    target.smoothness = target.smoothness or recipe.smoothness
    for name in "dim", "smoothness", "intrinsic_dim":
        given, stored = getattr(recipe, name), getattr(target, name) or target.dim
        if given and given != stored:
            raise InputError(f"{path} has {name} {stored:g}, not {given:g}. Drop {flag(name)}.")
    return target
