"""A target with its inputs and noise, apart from whatever learns it."""

import re
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import betaincinv

from ratecli.arrays import Array
from ratecli.targets.base import Recipe, Target
from ratecli.targets.catalog import make_target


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


def stream(seed: int, purpose: str) -> Generator:
    """Random numbers that depend on nothing else, so every arm and size sees the same ones."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), seed])
