"""What every solver offers: a task's best network, and harder tries for the checks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from torch import Tensor

from ratecli.arrays import Array
from ratecli.networks.balls import Ball
from ratecli.subjects.network.task import Task
from ratecli.subjects.network.training import starts

_CLEAR_MARGIN = 1.1  # the neighbour's score over the winner's


@dataclass(frozen=True)
class Winner:
    theta: Tensor
    weight_decay: float
    lr: float | None = None
    edges: tuple[str, ...] = ()


@dataclass(frozen=True)
class Search(ABC):
    """`narrower` holds the layers of the previous width's winner, if there is one."""

    task: Task
    threads: int = 1
    narrower: list[Tensor] | None = None
    check_steps: int = 0

    @abstractmethod
    def tune(self) -> Winner | None:
        """The best network over the tuning grid; None if every candidate diverged."""

    def retrained_error(self, winner: Winner) -> float:
        """The error after more optimization, which competes with the winner as a candidate would.

        Longer training often does worse, since the winner's penalty was tuned for fewer steps.
        That shows a stale penalty, not an exponent held back by the optimizer.
        """
        return self.task.test_error(min([winner.theta, *self._harder(winner)], key=self.task.score))

    def unbounded_error(self, winner: Winner) -> float:
        task = replace(self.task, ball=Ball())
        return task.test_error(min([winner.theta, *self._again(task, winner)], key=task.score))

    def evidence(self, winner: Winner) -> dict[str, Any]:
        """The fields of the measurement that only this search can give."""
        return {}

    def _harder(self, winner: Winner) -> list[Tensor]:
        """Networks from more optimization."""
        longer = self.task.experiment.model_copy(update={"steps": self.check_steps})
        return self._again(replace(self.task, experiment=longer), winner)

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        """Networks like the winner, for a task with another ball."""
        return [found.theta] if (found := replace(self, task=task).tune()) else []

    def _first_start(self, task: Task, rng: Generator) -> Tensor:
        architecture, problem = task.architecture, task.problem
        if task.experiment.init == "torch":
            return task.ball.project(starts.torch_default(architecture, problem.x, rng))
        return starts.inside(architecture, starts.spread(architecture, problem, rng), task.ball)

    def _choose(
        self, thetas: Sequence[Tensor], axes: dict[str, Sequence[float]]
    ) -> tuple[int, tuple[str, ...]] | None:
        """The index of the best network on the grid, and the edges that held it back."""
        scores = np.array([self.task.score(theta) for theta in thetas])
        if np.isinf(scores).all():
            return None
        grid = scores.reshape([len(values) for values in axes.values()])
        return int(scores.argmin()), binding_edges(grid, axes)


def binding_edges(scores: Array, axes: dict[str, Sequence[float]]) -> tuple[str, ...]:
    """The ends of the grid at which the best score lies, clearly ahead of its inner neighbour."""
    best = np.unravel_index(scores.argmin(), scores.shape)
    edges = []
    for axis, (name, values) in enumerate(axes.items()):
        line = scores.min(axis=tuple(other for other in range(scores.ndim) if other != axis))
        for end, index, inner in (("low", 0, 1), ("high", len(values) - 1, -2)):
            at_edge = len(values) > 1 and best[axis] == index and values[index] > 0
            if at_edge and line[inner] > _CLEAR_MARGIN * line[index]:
                edges.append(f"{name}:{end}")
    return tuple(edges)
