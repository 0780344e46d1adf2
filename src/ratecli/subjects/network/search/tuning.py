"""Tune Adam. A grid that the user gives is trained in full; otherwise candidates share work.

The error hardly depends on the learning rate, so short runs choose it. They cannot choose the L2
coefficient, which acts slowly. So one run with a light penalty takes most of the steps, and
branches from it finish under heavier ones. That order matters: a penalty removes a neuron quickly,
and a lighter one does not bring it back. The best branch then gets one more of the same length.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

from torch import Tensor

from ratecli.nets.adam import Candidate
from ratecli.subjects.network.search.trials import (
    CLEAR_MARGIN,
    MOST_TRIALS,
    SLIGHT_MARGIN,
    Trials,
    Winner,
)
from ratecli.subjects.network.tuned import BRANCH_SHARE, RACE_SHARE, Tuned

BLOWN_UP = 100  # times the loss at the start, past which a run has diverged
_BRISK_RATE = 0.01  # the check tries this too, as more steps of a tiny rate would show nothing
_RATE_STEP, _DECAY_STEP = 4, 2.2  # from the end of a grid to the next value
_LEVEL = 1.05  # errors within this factor may lie on the plateau of light penalties
_LIGHTER = 10  # the factor by which all the L2 coefficients fall when the lightest wins


@dataclass(frozen=True)
class Tuner:
    """`train` takes candidates, their steps, and a start or None for the first one."""

    settings: Tuned
    size: int
    train: Callable[[list[Candidate], int, Tensor | None], list[Tensor]]
    score: Callable[[Tensor], float]

    def tune(self) -> Winner | None:
        """None if every candidate diverged."""
        e = self.settings
        decays = e.decays_at(self.size)
        if "weight_decay" not in e.extend:
            trials = self._grid(decays, e.steps)
        elif "lr" in e.extend:
            for rate in self._race(decays[0]):
                if math.isfinite((trials := self._walk(rate, decays)).best.score):
                    break
        else:
            trials = Trials(self.score, [t for r in e.lr for t in self._walk(r, decays).tried])
        return trials.winner(e.extend)

    def further(self, winner: Winner, steps: int) -> list[Tensor]:
        """The winner after more optimization, up to so many steps in all."""
        rate = winner.lr or 0.0
        candidates = [Candidate(rate, winner.weight_decay)]
        if rate < _BRISK_RATE:  # at which a penalty hardly acts, so that any may have won
            usual = max(self.settings.decays_at(self.size))
            candidates.append(Candidate(_BRISK_RATE, min(usual, winner.weight_decay)))
        return self.train(candidates, steps - self.settings.steps, winner.theta)

    def _grid(self, decays: Sequence[float], steps: int) -> Trials:
        e, trials = self.settings, Trials(self.score)
        rates: Sequence[float] = e.lr
        while rates:
            self._try(trials, rates, decays, steps)
            rates = trials.beyond("lr", CLEAR_MARGIN, _RATE_STEP) if "lr" in e.extend else []
        return trials

    def _race(self, decay: float) -> list[float]:
        """The learning rates, best first."""
        steps = math.ceil(RACE_SHARE * self.settings.steps)
        scores = self._grid([decay], steps).scores("lr")
        return sorted(scores, key=scores.__getitem__)

    def _walk(self, rate: float, decays: Sequence[float]) -> Trials:
        """Go to heavier penalties while they win, or start again from lighter ones."""
        steps, trials = self.settings.steps, Trials(self.score)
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
