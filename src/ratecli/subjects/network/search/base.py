"""What every solver offers: a task's best network, and harder tries for the checks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator
from torch import Tensor

from ratecli.nets import starts
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.subjects.network.search.trials import CLEAR_MARGIN, Winner
from ratecli.subjects.network.settings import NARROW, Experiment
from ratecli.subjects.network.task import Task

_WIDEST, _MOST_PARAMETERS = 256, 2000  # past which the width check doubles no further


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

    def wider(self, winner: Winner) -> tuple[float, int]:
        """The error and `width` of the best network found by doubling while that clearly helps."""
        best, theta = self.task, winner.theta
        while True:
            task = replace(best, experiment=self._doubled(best.experiment, winner))
            found, before = replace(self, task=task).tune(), best.score(theta)
            if found is None or (score := task.score(found.theta)) >= before:
                break
            best, theta, winner = task, found.theta, found
            if CLEAR_MARGIN * score > before or not self._can_double(task.architecture):
                break
        return best.test_error(theta), best.experiment.width

    def _can_double(self, architecture: Architecture) -> bool:
        return architecture.width < _WIDEST and architecture.parameters < _MOST_PARAMETERS

    def _doubled(self, e: Experiment, winner: Winner) -> Experiment:
        """With the winner's settings, but a narrow network says little about the penalty."""
        changes = {"width": 2 * e.width, "lr": (winner.lr,), "extend": ("weight_decay",)}
        if not (e.width_at(self.task.size) < NARROW and e.is_noisy and "weight_decay" in e.extend):
            changes |= {"weight_decay": (winner.weight_decay,), "decay_growth": 0, "extend": ()}
        return e.model_copy(update=changes)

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
