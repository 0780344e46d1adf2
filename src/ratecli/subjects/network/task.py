"""One size and seed of an experiment, as tensors on its device."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import Array
from ratecli.networks import metrics
from ratecli.networks.balls import Ball
from ratecli.networks.dense import Architecture, Network
from ratecli.networks.devices import DTYPES
from ratecli.subjects.network import points
from ratecli.subjects.network.settings import Experiment
from ratecli.subjects.network.training.problem import Problem

_HELD_OUT = slice(None, None, 5)  # every fifth sample, so that both parts stay nested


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
        if self.experiment.against == "width":
            return self._approximation()
        x, y = self._sample
        if self.experiment.select == "holdout":
            x, y = np.delete(x, _HELD_OUT, axis=0), np.delete(y, _HELD_OUT)
        return Problem.unweighted(self._tensor(x), self._tensor(y))

    def network(self, theta: Tensor) -> Network:
        return Network(self.architecture, self.ball.enclose(theta))

    def restore(self, theta: Array) -> Network:
        """The network with these stored parameters."""
        return Network(self.architecture, self._tensor(theta))

    def probe(self, purpose: str, metric: str | None = None) -> metrics.Probe:
        metric = metric or self.experiment.metric
        return points.probe(self.experiment, self.seed, self.size, purpose, metric)

    def score(self, theta: Tensor) -> float:
        """What chooses among candidates: lower is better, and inf has diverged."""
        experiment, network = self.experiment, self.network(theta)
        if not theta.isfinite().all():
            return math.inf
        if experiment.select != "holdout":
            return metrics.error_at(network, self.probe(experiment.select), experiment.metric)
        x, y = (self._tensor(array[_HELD_OUT]) for array in self._sample)
        return (network(x) - y).square().mean().nan_to_num(math.inf, math.inf).item()

    def test_error(self, theta: Tensor, metric: str | None = None) -> float:
        metric = metric or self.experiment.metric
        return metrics.error(self.network(theta), self.probe("test", metric), metric)

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        return self.experiment.data.sample(self.seed, self.size, self.experiment.noise)

    def _approximation(self) -> Problem:
        metric, dim = self.experiment.metric, self.architecture.dim
        rule = self.probe("fitting")
        x, y, steps = rule.x, rule.values, None
        if metric == "h1":
            # Long enough for some pairs to straddle each kink, and pointing into the cube.
            length = min(2 * len(x) ** (-1 / dim), 1 / (8 * self.size))
            offsets = np.where(x.T < 0.5, length, -length)
            x = np.vstack([x, *(x + np.outer(offsets[k], np.eye(dim)[k]) for k in range(dim))])
            y, steps = rule.target(x), self._tensor(offsets)
        return Problem(
            self._tensor(x), self._tensor(y), self._tensor(rule.weights), steps, metric == "linf"
        )

    def _tensor(self, array: Array) -> Tensor:
        experiment = self.experiment
        return torch.tensor(array, dtype=DTYPES[experiment.dtype], device=experiment.device)
