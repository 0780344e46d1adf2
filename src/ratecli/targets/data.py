"""A target with its inputs and noise, apart from whatever learns it."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from ratecli.arrays import Array, stream
from ratecli.errors import InputError
from ratecli.targets.base import Recipe, Target, show_point
from ratecli.targets.catalog import make_target

_RADII = 0.1 ** np.arange(0.5, 10.1, 0.5)  # of the boxes that close in on the most extreme value
_POLE = 30  # the growth over the last five powers of ten: that of a distance to the power -0.3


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

    def sample(self, seed: int, n: int, noise: float) -> tuple[Array, Array]:
        x = self.draw_inputs(seed, n)
        return x, self.draw_target(seed)(x) + noise * stream(seed, "noise").standard_normal(n)

    def distribute(self, unit: Array) -> Array:
        """Turn points that are uniform in the cube into points with the inputs' distribution."""
        return unit if self.inputs == "uniform" else betaincinv(*beta_parameters(self.inputs), unit)


class Observed(Target):
    """Values that are known at some points, and nowhere else."""

    smoothness, description = None, "in the data"

    def __init__(self, x: Array, y: Array) -> None:
        self.dim, self._x, self._y = x.shape[1], x, y

    def _values(self, x: Array) -> Array:
        assert x is self._x
        return self._y

    def _gradient(self, x: Array) -> Array:
        raise NotImplementedError


def beta_parameters(inputs: str) -> tuple[float, float]:
    """The (a, b) of an input distribution. The uniform one is beta(1,1)."""
    if inputs == "uniform":
        return 1.0, 1.0
    number = r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d\d?)?)\s*"
    match = re.fullmatch(rf"beta\({number},{number}\)", inputs)
    if not match or not all(float(group) > 0 for group in match.groups()):
        raise ValueError("Write uniform, or beta(a,b) with positive a and b, such as 'beta(2,5)'.")
    return float(match[1]), float(match[2])


# Try a target out, to refuse now what would give no error worth fitting.


def try_out(target: Target) -> None:
    """At the cube's centre and corners too."""
    points = stream(0, "probe").random((61, target.dim))
    values = target(np.vstack([points, np.full((1, target.dim), 0.5), points.round()]))
    if not np.allclose(target(points[:7]), values[:7], rtol=0, atol=1e-5 * abs(values).max()):
        raise InputError(
            f"The target {target.description} gave two values at one point. It must depend on that "
            "point alone; for noise, use --noise."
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
