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

from ratecli.arrays import Array, stream, subnormals
from ratecli.errors import InputError, describe, flag, suggest
from ratecli.files import anchored
from ratecli.settings.curve import beta_parameters
from ratecli.targets import families, saved
from ratecli.targets.base import Recipe, Target, UserFunction, show_point
from ratecli.targets.expression import Expression
from ratecli.usercode import Carried, is_function, load_function

_RADII = 0.1 ** np.arange(0.5, 10.1, 0.5)  # of the boxes that close in on the most extreme value
_AT_ONCE = 1024  # points that a user's sampler is asked for
_POLE = 30  # the growth over the last five powers of ten: that of a distance to the power -0.3


@dataclass(frozen=True)
class Family:
    draw: Callable[..., Target]  # from the dimension, the smoothness and a generator
    smoothness: float | None  # the default, or inf for a family that has no other
    random: bool = True
    options: tuple[str, ...] = ()  # the further fields of a `Recipe` that it takes, as keywords


FAMILIES = {
    "fourier": Family(families.fourier, math.inf, options=("frequency_scale",)),
    "sobolev": Family(families.sobolev, 4.0),
    "lacunary": Family(families.lacunary, 1.5),
    "cusp": Family(families.cusp, 1.5),
    "compositional": Family(families.compositional, 2.0, options=("intrinsic_dim",)),
    "quadratic": Family(lambda dim, *_: families.Quadratic(dim), math.inf, random=False),
    "teacher": Family(families.teacher, None, options=("intrinsic_dim",)),
}


def make_target(text: str, recipe: Recipe, rng: Generator) -> Target:
    """Make the target that `text` names. Only a family is drawn from `rng`, and varies by seed."""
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


@dataclass(frozen=True)
class Data:
    """A target with its inputs, drawn for each seed. A smaller sample starts every larger one."""

    target: str
    recipe: Recipe
    inputs: str

    def draw_target(self, seed: int) -> Target:
        return make_target(self.target, self.recipe, stream(seed, "target"))

    def draw_inputs(self, seed: int, n: int) -> Array:
        return self.points(stream(seed, "inputs"), n)

    def points(self, rng: Generator, n: int) -> Array:
        """Draw n inputs. A user's come in shuffled blocks, so that any first few are a sample."""
        if not is_function(self.inputs):
            return self.distribute(rng.random((n, self.recipe.dim or 1)))
        blocks = (sampled(self.inputs, rng) for _ in range(0, n, _AT_ONCE))
        return np.vstack([rng.permutation(block) for block in blocks])[:n]

    def blocks(
        self, target: Target, seed: int, n: int, noise: float, most: int
    ) -> Iterator[tuple[Array, Array]]:
        """Yield a noisy sample of the seed's target, in parts of at most `most` points."""
        inputs, errors = stream(seed, "inputs"), stream(seed, "noise")
        for first in range(0, n, most):
            x = self.points(inputs, min(most, n - first))
            yield x, target(x) + noise * errors.standard_normal(len(x))

    def distribute(self, unit: Array) -> Array:
        """Turn points that are uniform in the cube into points with the inputs' distribution."""
        return unit if self.inputs == "uniform" else betaincinv(*beta_parameters(self.inputs), unit)


@subnormals(kept=True)
def sampled(sampler: str, rng: Generator) -> Array:
    """Return a block of points from a user's sampler."""
    function = load_function(sampler)
    remedy = "It is given n and rng, and must return an (n, d) array of numbers from 0 to 1."
    try:
        x = np.array(function(n=_AT_ONCE, rng=rng), float)
    except (Exception, SystemExit) as error:
        raise InputError(f"{sampler} failed ({describe(error)}). {remedy}", "inputs") from error
    if x.ndim not in (1, 2) or len(x) != _AT_ONCE or not x.size:
        fault = f"the shape {x.shape} for n = {_AT_ONCE}"
    elif (outside := ~((x >= 0) & (x <= 1))).any():
        fault = f"the coordinate {x[outside][0]:.6g}"
    else:
        return x.reshape(_AT_ONCE, -1)
    raise InputError(f"{sampler} gave {fault}. {remedy}", "inputs")


def sampler_dim(sampler: str) -> int:
    """Return the dimension of a user's points, once it is known that rng alone decides them."""
    first, again, other = (sampled(sampler, stream(seed, "probe")) for seed in (0, 0, 1))
    if not np.array_equal(first, again) or np.array_equal(np.sort(first, 0), np.sort(other, 0)):
        raise InputError(
            f"{sampler} does not draw its points at random from rng, so a run could not be "
            "repeated, or would be tested on its own samples. Draw them with rng alone.",
            "inputs",
        )
    return int(first.shape[1])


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
    """Refuse a target that fails or is random at trial points, the centre and corners included."""
    points = stream(0, "probe").random((61, target.dim))
    values = target(np.vstack([points, np.full((1, target.dim), 0.5), points.round()]))
    if not np.allclose(target(points[:7]), values[:7], rtol=0, atol=1e-5 * abs(values).max()):
        raise InputError(
            f"The target {target.description} gave two values at one point. It must depend on that "
            f"point alone; for noise, use {flag.noise}."
        )


def refuse_poles(target: Target) -> None:
    """Refuse an unbounded target: a few points would decide the error, which would not settle."""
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
