"""One size and seed of an experiment, as tensors on its device."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import Array
from ratecli.nets import metrics
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, Network
from ratecli.nets.devices import DTYPES
from ratecli.nets.losses import Problem, Units
from ratecli.subjects.common.split import Split
from ratecli.subjects.network.settings import Experiment


@dataclass(frozen=True)
class Task:
    experiment: Experiment
    seed: int
    size: int
    ball: Ball
    _shallower: dict[int, "Task"] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(cls, experiment: Experiment, seed: int, size: int) -> "Task":
        return cls(experiment, seed, size, Ball(experiment.norm, experiment.bound_at(size)))

    def at_depth(self, depth: int) -> "Task":
        """The same task for a network of another depth."""
        if depth == self.experiment.depth:
            return self
        experiment = self.experiment.model_copy(update={"depth": depth})
        return self._shallower.setdefault(depth, replace(self, experiment=experiment))

    @cached_property
    def architecture(self) -> Architecture:
        e = self.experiment
        return Architecture(e.dimension, e.width_at(self.size), e.depth, e.activation, e.truncate)

    @cached_property
    def problem(self) -> Problem:
        return self._problem(Units())

    @cached_property
    def units(self) -> Units:
        """`--init torch` reproduces a plain set-up, which takes a target's values as they are."""
        plain = self.experiment.init == "torch" and not self.experiment.data
        return Units() if plain else Units.of(self._training[1])

    @cached_property
    def standard_problem(self) -> Problem:
        return self._problem(self.units)

    def in_target_units(self, theta: Tensor) -> Tensor:
        return self.units.to_target(self.architecture, theta)

    def network(self, theta: Tensor) -> Network:
        return Network(self.architecture, self.ball.enclose(theta))

    def restore(self, theta: Array) -> Network:
        """The network with these stored parameters."""
        return Network(self.architecture, self._tensor(theta))

    @cached_property
    def split(self) -> Split:
        return Split(self.experiment, self.seed, self.size)

    def probe(self, purpose: str, metric: str | None = None) -> metrics.Probe:
        return self.split.probe(purpose, metric)

    def score(self, theta: Tensor) -> float:
        """What chooses among candidates: lower is better, and inf has diverged."""
        return self.split.score(self.network(theta)) if theta.isfinite().all() else math.inf

    def test_error(self, theta: Tensor, metric: str | None = None) -> float:
        return self.split.test_error(self.network(theta), metric)

    @cached_property
    def _training(self) -> tuple[Array, Array, Array | None]:
        """The x, y and steps of the problem."""
        if self.experiment.against == "samples" or self.experiment.metric != "h1":
            return *self.split.training, None
        rule, dim = self.probe("fitting"), self.architecture.dim
        # Long enough for some pairs to straddle each kink, and pointing into the cube.
        x, length = rule.x, min(2 * len(rule.x) ** (-1 / dim), 1 / (8 * self.size))
        steps = np.where(x.T < 0.5, length, -length)
        x = np.vstack([x, *(x + np.outer(steps[k], np.eye(dim)[k]) for k in range(dim))])
        return x, rule.target(x), steps

    def _problem(self, units: Units) -> Problem:
        """The units change before y is rounded, so that every target gives the same digits."""
        inputs, values, steps = self._training
        x, y = self._tensor(inputs), self._tensor((values - units.shift) / units.scale)
        if self.experiment.against == "samples":
            return Problem.unweighted(x, y)
        weights, worst_case = self.probe("fitting").weights, self.experiment.metric == "linf"
        return Problem(
            x, y, self._tensor(weights), None if steps is None else self._tensor(steps), worst_case
        )

    def _tensor(self, array: Array) -> Tensor:
        experiment = self.experiment
        return torch.tensor(array, dtype=DTYPES[experiment.dtype], device=experiment.device)
