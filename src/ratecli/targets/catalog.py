"""From what the user typed after `--target` to a function, and to samples of it."""

import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.special import betaincinv

from ratecli.arrays import Array, stream
from ratecli.errors import InputError, flag, suggest
from ratecli.files import anchored
from ratecli.settings.curve import beta_parameters
from ratecli.targets import saved
from ratecli.targets.base import Recipe, Target, UserFunction, show_point
from ratecli.targets.expression import Expression
from ratecli.targets.families import Quadratic, compositional, cusp, fourier, lacunary, sobolev
from ratecli.usercode import Carried, is_function

_RADII = 0.1 ** np.arange(0.5, 10.1, 0.5)  # of the boxes that close in on the most extreme value
_POLE = 30  # the growth over the last five powers of ten: that of a distance to the power -0.3


# From what the user typed after `--target` to a function.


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
                f"{flag.smoothness} does not apply to the {text} target, which is analytic. "
                f"Drop it, or use {flag.target} sobolev."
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


# A target with its inputs and noise, apart from whatever learns it.


@dataclass(frozen=True)
class Data:
    """Each seed has its own draw. A smaller sample is always the start of a larger one."""

    target: str
    recipe: Recipe
    inputs: str

    def draw_target(self, seed: int) -> Target:
        return make_target(self.target, self.recipe, stream(seed, "target"))

    def draw_inputs(self, seed: int, n: int) -> Array:
        return self.distribute(stream(seed, "inputs").random((n, self.recipe.dim or 1)))

    def blocks(
        self, target: Target, seed: int, n: int, noise: float, most: int
    ) -> Iterator[tuple[Array, Array]]:
        """A noisy sample of the seed's target, in parts of at most so many points."""
        inputs, errors = stream(seed, "inputs"), stream(seed, "noise")
        for first in range(0, n, most):
            x = self.distribute(inputs.random((min(most, n - first), self.recipe.dim or 1)))
            yield x, target(x) + noise * errors.standard_normal(len(x))

    def distribute(self, unit: Array) -> Array:
        """Turn points that are uniform in the cube into points with the inputs' distribution."""
        return unit if self.inputs == "uniform" else betaincinv(*beta_parameters(self.inputs), unit)


class Observed(Target):
    """Values that are known at some points, and nowhere else."""

    dim, smoothness, description = 0, None, "in the data"

    def __init__(self, x: Array, y: Array) -> None:
        self._x, self._y = x, y

    def _values(self, x: Array) -> Array:
        assert x is self._x
        return self._y

    def _gradient(self, x: Array) -> Array:
        raise NotImplementedError


# Try a target out, to refuse now what would give no error worth fitting.


def try_out(target: Target) -> None:
    """At the cube's centre and corners too."""
    points = stream(0, "probe").random((61, target.dim))
    values = target(np.vstack([points, np.full((1, target.dim), 0.5), points.round()]))
    if not np.allclose(target(points[:7]), values[:7], rtol=0, atol=1e-5 * abs(values).max()):
        raise InputError(
            f"The target {target.description} gave two values at one point. It must depend on that "
            f"point alone; for noise, use {flag.noise}."
        )


def refuse_poles(target: Target) -> None:
    """Near one, a few test points would decide the error, and its integral would not settle."""
    rng = stream(0, "poles")
    points = rng.random((1024, target.dim))
    centre = np.median(values := target(points))

    def highest(points: Array, values: Array) -> tuple[float, Array]:
        return abs(values - centre).max(), points[abs(values - centre).argmax()]

    peaks = [highest(points, values)]
    for radius in _RADII:
        low, high = (np.clip(peaks[-1][1] + side * radius, 0, 1) for side in (-1, 1))
        points = rng.uniform(low, high, (32, target.dim))
        peaks.append(max(peaks[-1], highest(points, target(points)), key=lambda peak: peak[0]))
    (height, place), (earlier, _) = peaks[-1], peaks[len(peaks) // 2]
    if height > _POLE * earlier > 1e-12 * abs(centre):
        raise InputError(
            f"The target {target.description} grows without bound near {show_point(place)}, so "
            f"the integral of its error does not settle. Make it bounded on [0,1]^{target.dim}."
        )
