"""Full-batch projected Adam with cosine decay, as both engines carry it out.

With g the gradient of the loss plus weight_decay * theta, step t = 1..T is

    m <- beta1 m + (1 - beta1) g        v <- beta2 v + (1 - beta2) g^2
    theta <- project(theta - lr size_t m / (sqrt(v) + epsilon_t))

where size_t and epsilon_t carry the cosine and the corrections of bias. This is
`torch.optim.Adam` under `CosineAnnealingLR`, after any linear warm-up. With centred inputs theta
is the network of 2x - 1, which is far better conditioned, and its output is in standard units.
What gets projected is still the network of x, in the target's units.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

from ratecli.arrays import Array
from ratecli.networks.balls import Ball
from ratecli.networks.dense import Architecture
from ratecli.subjects.network.training.problem import Problem
from ratecli.subjects.network.training.units import Units

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Candidate(NamedTuple):
    """One point of the tuning grid."""

    lr: float
    weight_decay: float


def schedule(steps: int, warm_up: int = 1) -> Array:
    """One row (size_t, epsilon_t) for each step."""
    t = np.arange(1, steps + 1)
    cosine = (1 + np.cos(np.pi * (t - 1) / steps)) / 2
    root = np.sqrt(1 - BETA2**t)
    sizes = np.minimum(t / warm_up, 1) * cosine * root / (1 - BETA1**t)
    return np.stack([sizes, EPSILON * root], axis=1)


@dataclass(frozen=True)
class Adam:
    architecture: Architecture
    ball: Ball
    steps: int
    centred: bool
    units: Units = Units()  # noqa: RUF009 (it is frozen)
    warm_up: int = 1  # the step at which the rate is first whole

    @property
    def truncation(self) -> tuple[float, float]:
        """The least and the greatest output, in standard units."""
        limit, units = self.architecture.truncate or math.inf, self.units
        return (-limit - units.shift) / units.scale, (limit - units.shift) / units.scale

    def schedule(self) -> Array:
        return schedule(self.steps, self.warm_up)

    def inputs(self, x: Tensor) -> Tensor:
        return 2 * x - 1 if self.centred else x

    def from_raw(self, theta: Tensor) -> Tensor:
        return self.architecture.to_centred(theta) if self.centred else theta

    def to_raw(self, theta: Tensor) -> Tensor:
        return self.architecture.to_raw(theta) if self.centred else theta

    def pull_inside(self, theta: Tensor) -> Tensor:
        """The change to theta that projects it. Inside the ball it is zero, even in rounding."""
        real = self.units.to_target(self.architecture, self.to_raw(theta))
        change = self.ball.project(real) - real
        return self.from_raw(Units(self.units.scale).to_standard(self.architecture, change))


class Engine(Protocol):
    def __call__(
        self, adam: Adam, start: Tensor, problem: Problem, candidates: Sequence[Candidate]
    ) -> Tensor:
        """Train from `start` once per candidate. Both it and the result are networks of x.

        Their outputs, and the problem, are in standard units. A candidate that diverges gives a
        row that is not finite, and affects no other.
        """
