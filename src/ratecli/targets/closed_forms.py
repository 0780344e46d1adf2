"""The cusp and the quadratic."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ratecli.arrays import Array
from ratecli.targets.base import Target


@dataclass(eq=False)
class Cusp(Target):
    """|x - centre|^s, which has smoothness s at the centre and is analytic elsewhere.

    For even s that would be a polynomial, so one factor of |x - centre| becomes x1 - centre1.
    """

    smoothness: float
    centre: Array
    description = "a cusp at a random point"

    def __post_init__(self) -> None:
        self.dim = len(self.centre)

    def _values(self, x: Array) -> Array:
        offset = x - self.centre
        distance: Array = np.linalg.norm(offset, axis=1)
        if self.smoothness % 2:
            return distance**self.smoothness
        return offset[:, 0] * distance ** (self.smoothness - 1)

    def _gradient(self, x: Array) -> Array:
        s, offset = self.smoothness, x - self.centre
        distance: Array = np.linalg.norm(offset, axis=1, keepdims=True)
        radial: Array = np.divide(offset, distance, out=np.zeros_like(offset), where=distance > 0)
        if s % 2:
            return s * distance ** (s - 1) * radial
        return distance ** (s - 1) * (np.eye(1, self.dim) + (s - 1) * radial[:, :1] * radial)


def cusp(dim: int, smoothness: float, rng: Generator) -> Cusp:
    return Cusp(smoothness, rng.uniform(0.25, 0.75, dim))


@dataclass(eq=False)
class Quadratic(Target):
    dim: int
    smoothness = math.inf
    description = "the sum of squares"

    def _values(self, x: Array) -> Array:
        return np.asarray(np.square(x).sum(axis=1))

    def _gradient(self, x: Array) -> Array:
        return 2 * x
