"""Tuning: the networks that have been tried, and which to try next.

Adam's tuning costs about two trainings:

1. Two learning rates race for a few steps. While an end wins clearly, one further out joins.
2. One run takes most of the steps under the lightest L2 coefficient. From there, a branch takes
   the remaining steps under each coefficient.
3. While the heaviest keeps up, the best branch goes on under a heavier one. While the lightest
   does, step 2 starts again with lighter ones.
4. The best goes on once more, at the vertex of a parabola through its neighbours.

The lightest goes first, since a penalty removes a neuron quickly and a lighter one does not bring
it back. Short runs cannot choose a penalty, which acts slowly, so a user's own are trained in full.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ratecli.nets.adam import Candidate
from ratecli.nets.setup import Setup
from ratecli.nets.solvers import DECOUPLED
from ratecli.settings.curve import Training

CLEAR_MARGIN = 1.1  # a neighbour's score over the winner's
SLIGHT_MARGIN = 1.02
MOST_TRIALS = 32
RACE_SHARE, BRANCH_SHARE = 0.05, 0.2  # of the steps, to try a rate and an L2 coefficient
_CRUSHING = 1.0  # an L2 coefficient that leaves no neuron
BLOWN_UP = 100  # times the loss at the start, past which a run has diverged
_BRISK_RATE = 0.01  # the check tries this too, as more steps of a tiny rate would show nothing
_RATE_STEP, _DECAY_STEP = 4, 2.2  # from the end of a grid to the next value
_LEVEL = 1.05  # errors within this factor may lie on the plateau of light penalties
_LIGHTER = 10  # the factor by which all the L2 coefficients fall when the lightest wins


# The networks that a search has tried, and whether a better one may lie beyond their grid.


@dataclass(frozen=True)
class Winner:
    theta: Tensor
    weight_decay: float
    lr: float | None = None
    edges: tuple[str, ...] = ()
    start: str | None = None  # the kind of start from which it came
    descended: bool = True  # whether descent moved its hidden layers from there


class Trial(NamedTuple):
    score: float
    lr: float | None
    weight_decay: float
    theta: Tensor


@dataclass
class Trials:
    score: Callable[[Tensor], float]  # lower is better, and inf has diverged
    tried: list[Trial] = field(default_factory=list)

    def add(self, points: Iterable[tuple[float | None, float]], thetas: Iterable[Tensor]) -> None:
        """Each point is a learning rate and an L2 coefficient."""
        for (lr, decay), theta in zip(points, thetas, strict=True):
            self.tried.append(Trial(self.score(theta), lr, decay, theta))

    @property
    def best(self) -> Trial:
        return min(self.tried, key=lambda trial: trial.score)

    def scores(self, name: str) -> dict[float, float]:
        """Return the best score at each value of a setting, in the order of the values."""
        ranked = sorted(self.tried, key=lambda trial: (getattr(trial, name) or 0, -trial.score))
        return {getattr(trial, name): trial.score for trial in ranked}

    def winning_end(self, name: str, margin: float) -> str | None:
        """Return `low` or `high`, if that end of the values beats its neighbour by a margin."""
        values, scores = zip(*self.scores(name).items(), strict=True)
        for end, outer, inner in ("low", 0, 1), ("high", -1, -2):
            at_edge = len(values) > 1 and values[outer] > 0 and scores[outer] == min(scores)
            if at_edge and scores[inner] > margin * scores[outer]:
                return end
        return None

    def beyond(self, name: str, margin: float, factor: float) -> list[float]:
        """List what to try next: one past the end that wins, or each neighbour of a lone value."""
        values = list(self.scores(name))
        low, high = values[0] / factor, values[-1] * factor
        if len(values) == 1:
            return [low, high] if low else []
        if len(self.tried) >= MOST_TRIALS:
            return []
        if name == "lr" and math.isinf(self.best.score):
            return [low]
        return {"low": [low], "high": [high], None: []}[self.winning_end(name, margin)]

    def heavier(self, margin: float, factor: float) -> list[float]:
        """List the next L2 coefficient, unless the heaviest is behind. Light ones do alike."""
        heaviest, score = max(self.scores("weight_decay").items())
        keeps_up = score <= margin * self.best.score < math.inf and len(self.tried) < MOST_TRIALS
        return [factor * heaviest] if keeps_up and 0 < heaviest < _CRUSHING else []

    def vertex(self, name: str) -> float:
        """Refine the best value by a parabola in logarithms through it and its neighbours."""
        points = list(self.scores(name).items())
        k = min(range(len(points)), key=lambda k: points[k][1])
        near = np.array(points[max(k - 1, 0) : k + 2])
        if len(near) < 3 or not np.all((near > 0) & (near < math.inf)):
            return points[k][0]
        a, b, _ = np.polyfit(np.log(near[:, 0]), np.log(near[:, 1]), deg=2)
        return float(f"{math.exp(-b / (2 * a)):.2g}") if a > 1e-6 else points[k][0]

    def winner(self, extended: Collection[str]) -> Winner | None:
        """Return None if all diverged. Only a grid that was not `extended` can hold it back."""
        if math.isinf((best := self.best).score):
            return None
        names = (name for name in ("lr", "weight_decay") if name not in extended)
        edges = (f"{name}:{end}" for name in names if (end := self.winning_end(name, CLEAR_MARGIN)))
        return Winner(best.theta, best.weight_decay, best.lr, tuple(edges))


# From candidates, their steps, and a start or None for the first one, to their networks.
Train = Callable[[list[Candidate], int, Tensor | None], list[Tensor]]


@dataclass(frozen=True)
class Tuner:
    setup: Setup
    train: Train
    score: Callable[[Tensor], float]

    @property
    def training(self) -> Training:
        return self.setup.training

    def tune(self) -> Winner | None:
        """Return the winner, or None if every candidate diverged."""
        training = self.training
        decays = training.weight_decay
        if "weight_decay" not in training.extend:
            trials = self._grid(decays, training.steps)
        elif "lr" in training.extend:
            for rate in self._race(decays[0]):
                if math.isfinite((trials := self._walk(rate, decays)).best.score):
                    break
        else:
            trials = Trials(
                self.score, [t for r in training.lr for t in self._walk(r, decays).tried]
            )
        return trials.winner(training.extend)

    def further(self, winner: Winner, steps: int, trainer: Callable[[str], Train]) -> list[Tensor]:
        """Return the winner after more optimization, up to so many steps in all.

        A slow optimizer may gain little from more steps, far from any optimum. So Adam, as
        `trainer` gives it, also goes on from there, for at least its usual steps.
        """
        rate, more = winner.lr or 0.0, steps - self.training.steps
        # At a low rate a penalty hardly acts, so that any may have won.
        brisk = Candidate(_BRISK_RATE, min(max(self.training.weight_decay), winner.weight_decay))
        candidates = [Candidate(rate, winner.weight_decay), *[brisk] * (rate < _BRISK_RATE)]
        found, solver = self.train(candidates, more, winner.theta), self.training.solver
        adam = "adamw" if solver in DECOUPLED else "adam"
        if solver != adam:
            found += trainer(adam)([brisk], max(more, Training.steps), winner.theta)
        return found

    def _grid(self, decays: Sequence[float], steps: int) -> Trials:
        training, trials = self.training, Trials(self.score)
        rates: Sequence[float] = training.lr
        while rates:
            self._try(trials, rates, decays, steps)
            rates = trials.beyond("lr", CLEAR_MARGIN, _RATE_STEP) if "lr" in training.extend else []
            rates = [r for r in rates if r <= max(self.setup.points.highest_rate, *training.lr)]
        return trials

    def _race(self, decay: float) -> list[float]:
        steps = math.ceil(RACE_SHARE * self.training.steps)
        scores = self._grid([decay], steps).scores("lr")
        return sorted(scores, key=scores.__getitem__)

    def _walk(self, rate: float, decays: Sequence[float]) -> Trials:
        """Go to heavier penalties while they win, or start again from lighter ones."""
        steps, trials = self.training.steps, Trials(self.score)
        branch, before = math.ceil(BRANCH_SHARE * steps), math.inf

        def lighter_may_win() -> bool:
            lightest, score = min(trials.scores("weight_decay").items())
            return bool(lightest) and score <= SLIGHT_MARGIN * trials.best.score < before

        while len(trials.tried) < MOST_TRIALS:
            (trunk,) = self.train([Candidate(rate, decays[0])], steps - branch, None)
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

    def _try(
        self,
        trials: Trials,
        rates: Sequence[float],
        decays: Sequence[float],
        steps: int,
        start: Tensor | None = None,
    ) -> None:
        candidates = [Candidate(*point) for point in product(rates, decays)]
        trials.add(candidates, self.train(candidates, steps, start))
