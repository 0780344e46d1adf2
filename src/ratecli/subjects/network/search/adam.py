"""Tune Adam over its grid."""

import math
from functools import partial
from itertools import product

import torch
from torch import Tensor

from ratecli.subjects.network.search.base import Search, Winner
from ratecli.subjects.network.task import Task
from ratecli.subjects.network.training import batched
from ratecli.subjects.network.training.adam import Adam, Candidate, Engine
from ratecli.targets.data import stream

_BRISK_RATE = 0.01  # the check tries this too, as more steps of a tiny rate would show nothing
_BLOWN_UP = 100  # times the loss at the start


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

    def _harder(self, winner: Winner) -> list[Tensor]:
        rates = sorted({winner.lr or 0.0, max(winner.lr or 0.0, _BRISK_RATE)})
        candidates = [Candidate(rate, winner.weight_decay) for rate in rates]
        return self._train(self.task, candidates, self.check_steps)

    def _again(self, task: Task, winner: Winner) -> list[Tensor]:
        candidate = Candidate(winner.lr or 0.0, winner.weight_decay)
        return self._train(task, [candidate], task.experiment.steps)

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
        from ratecli.subjects.network.training.fused import engine

        return partial(engine.train, threads=self.threads)
