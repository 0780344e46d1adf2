"""Train our networks with Adam."""

import math
from dataclasses import replace
from functools import cached_property, partial

import torch
from torch import Tensor

from ratecli.arrays import stream
from ratecli.nets import starts
from ratecli.nets.adam import Adam, Candidate, Engine, train_batch
from ratecli.subjects.network.search.base import Search
from ratecli.subjects.network.search.trials import Winner
from ratecli.subjects.network.search.tuning import BLOWN_UP, Tuner
from ratecli.subjects.network.task import Task

_WARM_UP = 15  # steps. Adam's first ones move every weight by the whole rate, spoiling a good start


class AdamSearch(Search):
    """Its networks are in standard units, until they are scored or returned."""

    def tune(self) -> Winner | None:
        winner = self._tuner().tune()
        return winner and replace(winner, theta=self.task.in_target_units(winner.theta))

    def _tuner(self) -> Tuner:
        task = self.task
        return Tuner(
            task.experiment, task.size, self._train, lambda t: task.score(task.in_target_units(t))
        )

    def _harder(self, winner: Winner) -> list[Tensor]:
        task = self.task
        start = replace(winner, theta=task.units.to_standard(task.architecture, winner.theta))
        return list(map(task.in_target_units, self._tuner().further(start, self.check_steps)))

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        candidate = Candidate(winner.lr or 0.0, winner.weight_decay)
        (theta,) = replace(self, task=task)._train([candidate], task.experiment.steps)
        return [task.in_target_units(theta)]

    def _train(
        self, candidates: list[Candidate], steps: int, start: Tensor | None = None
    ) -> list[Tensor]:
        """From the task's first start, unless another is given."""
        task, centred = self.task, self.task.experiment.init == "spread"
        warm_up = min(_WARM_UP, math.ceil(steps / 5)) if centred else 1
        adam = Adam(task.architecture, task.ball, steps, centred, task.units, warm_up)
        start = self._start if start is None else start
        thetas = self._engine()(adam, start, task.standard_problem, candidates)
        return [t if _loss(task, t) <= self._most_loss else t * math.nan for t in thetas]

    @cached_property
    def _start(self) -> Tensor:
        task, rng = self.task, stream(self.task.seed, "start")
        architecture, problem = task.architecture, task.standard_problem
        if task.experiment.init == "torch":
            return self._first_start(task, rng)
        start = starts.spread(architecture, problem, rng)
        free = task.in_target_units(start)
        inside = starts.inside(architecture, free, task.ball)
        return start if inside.equal(free) else task.units.to_standard(architecture, inside)

    @cached_property
    def _most_loss(self) -> float:
        """A bound keeps a wild run finite, but it has diverged all the same."""
        problem = self.task.standard_problem
        of_zero = problem.loss(torch.zeros_like(problem.y))
        return BLOWN_UP * max(_loss(self.task, self._start), of_zero, 1e-12)

    def _engine(self) -> Engine:
        if self.task.experiment.engine == "torch":
            return train_batch
        from ratecli.nets.simd import engine

        return partial(engine.train, threads=self.threads)


def _loss(task: Task, theta: Tensor) -> float:
    problem, units = task.standard_problem, task.units
    output = task.network(task.in_target_units(theta))(problem.x)
    return problem.loss((output - units.shift) / units.scale)
