"""Tune Adam. A grid that the user gives is trained in full; otherwise candidates share work.

The error hardly depends on the learning rate, so short runs choose it. They cannot choose the L2
coefficient, which acts slowly. So one run with a light penalty takes most of the steps, and
branches from it finish under heavier ones. That order matters: a penalty removes a neuron quickly,
and a lighter one does not bring it back. The best branch then gets one more of the same length.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product

import torch
from torch import Tensor

from ratecli.subjects.network.search.base import Search
from ratecli.subjects.network.search.trials import (
    CLEAR_MARGIN,
    MOST_TRIALS,
    SLIGHT_MARGIN,
    Trial,
    Trials,
    Winner,
)
from ratecli.subjects.network.settings import BRANCH_SHARE, RACE_SHARE
from ratecli.subjects.network.task import Task
from ratecli.subjects.network.training import batched, starts
from ratecli.subjects.network.training.adam import Adam, Candidate, Engine
from ratecli.targets.data import stream

_BRISK_RATE = 0.01  # the check tries this too, as more steps of a tiny rate would show nothing
_WARM_UP = 15  # steps. Adam's first ones move every weight by the whole rate, spoiling a good start
_BLOWN_UP = 100  # times the loss at the start
_RATE_STEP, _DECAY_STEP = 4, 2.2  # from the end of a grid to the next value
_LEVEL = 1.05  # errors within this factor may lie on the plateau of light penalties
_LIGHTER = 10  # the factor by which all the L2 coefficients fall when the lightest wins


class AdamSearch(Search):
    """Its networks are in standard units, until they are scored or returned."""

    def tune(self) -> Winner | None:
        e = self.task.experiment
        decays = e.decays_at(self.task.size)
        if "weight_decay" not in e.extend:
            trials = self._grid(decays, e.steps)
        elif "lr" in e.extend:
            for rate in self._race(decays[0]):
                if math.isfinite((trials := self._walk(rate, decays)).best.score):
                    break
        else:
            trials = self._trials([t for rate in e.lr for t in self._walk(rate, decays).tried])
        winner = trials.winner(e.extend)
        return winner and replace(winner, theta=self.task.in_target_units(winner.theta))

    def _grid(self, decays: Sequence[float], steps: int) -> Trials:
        e, trials = self.task.experiment, self._trials()
        rates: Sequence[float] = e.lr
        while rates:
            self._try(trials, rates, decays, steps)
            rates = trials.beyond("lr", CLEAR_MARGIN, _RATE_STEP) if "lr" in e.extend else []
        return trials

    def _race(self, decay: float) -> list[float]:
        """The learning rates, best first."""
        steps = math.ceil(RACE_SHARE * self.task.experiment.steps)
        scores = self._grid([decay], steps).scores("lr")
        return sorted(scores, key=scores.__getitem__)

    def _walk(self, rate: float, decays: Sequence[float]) -> Trials:
        """Go to heavier penalties while they win, or start again from lighter ones."""
        steps, trials = self.task.experiment.steps, self._trials()
        branch, before = math.ceil(BRANCH_SHARE * steps), math.inf

        def lighter_may_win() -> bool:
            lightest, score = min(trials.scores("weight_decay").items())
            return bool(lightest) and score <= SLIGHT_MARGIN * trials.best.score < before

        while len(trials.tried) < MOST_TRIALS:
            (trunk,) = self._train([Candidate(rate, decays[0])], steps - branch)
            self._try(trials, [rate], decays, branch, trunk)
            while heavier := trials.heavier(_LEVEL, _DECAY_STEP):
                self._try(trials, [rate], heavier, branch, trials.best.theta)
            if lighter_may_win():
                self._try(trials, [rate], [decays[0] / _DECAY_STEP], branch, trunk)
            if not lighter_may_win():
                break
            decays, before = [decay / _LIGHTER for decay in decays], trials.best.score
        self._try(trials, [rate], [trials.vertex("weight_decay")], branch, trials.best.theta)
        return trials

    def _trials(self, tried: Sequence[Trial] = ()) -> Trials:
        return Trials(lambda theta: self.task.score(self.task.in_target_units(theta)), list(tried))

    def _try(
        self,
        trials: Trials,
        rates: Sequence[float],
        decays: Sequence[float],
        steps: int,
        start: Tensor | None = None,
    ) -> None:
        candidates = [Candidate(*point) for point in product(rates, decays)]
        trials.add(candidates, self._train(candidates, steps, start))

    def _harder(self, winner: Winner) -> list[Tensor]:
        task, rate = self.task, winner.lr or 0.0
        candidates = [Candidate(rate, winner.weight_decay)]
        if rate < _BRISK_RATE:  # at which a penalty hardly acts, so that any may have won
            usual = max(task.experiment.decays_at(task.size))
            candidates.append(Candidate(_BRISK_RATE, min(usual, winner.weight_decay)))
        start = task.units.to_standard(task.architecture, winner.theta)
        more = self._train(candidates, self.check_steps - task.experiment.steps, start)
        return list(map(task.in_target_units, more))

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
        return _BLOWN_UP * max(_loss(self.task, self._start), of_zero, 1e-12)

    def _engine(self) -> Engine:
        if self.task.experiment.engine == "torch":
            return batched.train
        from ratecli.subjects.network.training.fused import engine

        return partial(engine.train, threads=self.threads)


def _loss(task: Task, theta: Tensor) -> float:
    problem, units = task.standard_problem, task.units
    output = task.network(task.in_target_units(theta))(problem.x)
    return problem.loss((output - units.shift) / units.scale)
