"""How each solver finds a task's best network, and how it tries harder for the checks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from ratecli.experiment.jobs import CHECK_FACTOR
from ratecli.experiment.settings import stream
from ratecli.measure.task import Task
from ratecli.networks.balls import Ball
from ratecli.training import batched, starts
from ratecli.training.adam import Adam, Candidate, Engine
from ratecli.training.levenberg import Levenberg

_PROMISING = 1.3  # times the best score so far
_CLEAR_MARGIN = 1.1  # the neighbour's score over the winner's
_BLOWN_UP = 100  # times the loss at the start
_MARGINS = (0.0, -1.0), (0.5, 0.5), (1.5, 1.5)  # the first suits ramps, which reach the right end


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

    @abstractmethod
    def tune(self) -> Winner | None:
        """The best network over the tuning grid; None if every candidate diverged."""

    @abstractmethod
    def try_harder(self, winner: Winner) -> Tensor:
        """What more optimization makes of the winner."""

    @abstractmethod
    def unbind(self, winner: Winner) -> Tensor:
        """What the winner becomes without the norm bound."""

    @property
    def unbounded(self) -> Task:
        return replace(self.task, ball=Ball())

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


class AdamSearch(Search):
    def tune(self) -> Winner | None:
        experiment = self.task.experiment
        axes = {"lr": experiment.lr, "weight_decay": experiment.decays_at(self.task.size)}
        candidates = [Candidate(*values) for values in product(*axes.values())]
        thetas = self._train(self.task, candidates, experiment.steps)
        if (choice := self._choose(thetas, axes)) is None:
            return None
        best, edges = choice
        return Winner(thetas[best], candidates[best].weight_decay, candidates[best].lr, edges)

    def try_harder(self, winner: Winner) -> Tensor:
        return self._repeat(self.task, winner, CHECK_FACTOR * self.task.experiment.steps)

    def unbind(self, winner: Winner) -> Tensor:
        return self._repeat(self.unbounded, winner, self.task.experiment.steps)

    def _repeat(self, task: Task, winner: Winner, steps: int) -> Tensor:
        return self._train(task, [Candidate(winner.lr or 0.0, winner.weight_decay)], steps)[0]

    def _train(self, task: Task, candidates: list[Candidate], steps: int) -> list[Tensor]:
        problem, start = task.problem, self._first_start(task, stream(task.seed, "start"))
        adam = Adam(task.architecture, task.ball, steps, centred=task.experiment.init == "spread")
        thetas = self._engine()(adam, start, problem, candidates)

        def loss(theta: Tensor) -> float:
            return problem.loss(task.network(theta)(problem.x))

        # A bound keeps a wild run finite, but it has diverged all the same.
        limit = _BLOWN_UP * max(loss(start), problem.loss(torch.zeros_like(problem.y)))
        return [theta if loss(theta) <= limit else theta * math.nan for theta in thetas]

    def _engine(self) -> Engine:
        if self.task.experiment.engine == "torch":
            return batched.train
        from ratecli.training.fused import engine

        return partial(engine.train, threads=self.threads)


class LevenbergSearch(Search):
    def tune(self) -> Winner | None:
        decays = self.task.experiment.decays_at(self.task.size)
        thetas = [self._solve(decay, "start", self.narrower) for decay in decays]
        if (choice := self._choose(thetas, {"weight_decay": decays})) is None:
            return None
        best, edges = choice
        return Winner(thetas[best], decays[best], edges=edges)

    def try_harder(self, winner: Winner) -> Tensor:
        """More steps do not free a stalled run, so fresh starts compete with them."""
        task = self.task
        if task.experiment.against == "samples":
            start = self._first_start(task, stream(task.seed, "restart"))
            return self._finish(task, winner.weight_decay, start, CHECK_FACTOR)
        fresh = self._solve(winner.weight_decay, "restart", None)
        return min(winner.theta, fresh, key=task.score)

    def unbind(self, winner: Winner) -> Tensor:
        return self._finish(self.unbounded, winner.weight_decay, winner.theta, 0.25)

    def _solve(self, decay: float, purpose: str, narrower: list[Tensor] | None) -> Tensor:
        task, rng = self.task, stream(self.task.seed, purpose)
        if task.experiment.against == "samples":
            return self._finish(task, decay, self._first_start(task, rng), 1)
        architecture = task.architecture
        solver = Levenberg(architecture, task.problem, task.ball, decay)
        start = self._lattice(solver, rng)
        best = self._finish(task, decay, start, 1)
        rivals = []
        if narrower is not None:
            rivals.append(starts.widened(architecture, start, narrower))
        if architecture.depth > 2 and architecture.dim == 1 and task.experiment.init == "spread":
            folded = starts.folded(architecture, task.problem, task.ball)
            rivals.append(starts.inside(architecture, folded, task.ball))
        for rival in rivals:  # a rival gets all the steps only if it shows promise in a quarter
            tried = self._finish(task, decay, rival, 0.25)
            if task.score(tried) < _PROMISING * task.score(best):
                best = min(best, self._finish(task, decay, tried, 0.75), key=task.score)
            best = min(best, tried, rival, key=task.score)
        return best

    def _lattice(self, solver: Levenberg, rng: Generator) -> Tensor:
        """Evenly spread bends, with the margins that fit best."""
        task, architecture = self.task, self.task.architecture
        if task.experiment.init == "torch":
            return self._first_start(task, rng)

        def objective(theta: Tensor) -> float:
            solution = solver.complete(theta)
            return math.inf if solution is None else solution.objective

        lattices = (starts.lattice(architecture, task.problem.x, rng, ends) for ends in _MARGINS)
        return min((starts.inside(architecture, one, task.ball) for one in lattices), key=objective)

    def _finish(self, task: Task, decay: float, start: Tensor, share: float) -> Tensor:
        """Train for a share of the steps, and as many again toward the sup norm if that is due."""
        solver = Levenberg(task.architecture, task.problem, task.ball, decay)
        steps = math.ceil(share * task.experiment.steps)
        theta = solver.train(start, steps)
        return solver.level(theta, steps) if task.problem.worst_case else theta


SEARCHES: dict[str, type[Search]] = {"adam": AdamSearch, "lm": LevenbergSearch}


def binding_edges(scores: NDArray[np.float64], axes: dict[str, Sequence[float]]) -> tuple[str, ...]:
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
