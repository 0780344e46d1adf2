"""The networks that a search has tried, and whether a better one may lie beyond their grid."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from torch import Tensor

CLEAR_MARGIN = 1.1  # a neighbour's score over the winner's
SLIGHT_MARGIN = 1.02
MOST_TRIALS = 32
_CRUSHING = 1.0  # an L2 coefficient that leaves no neuron


@dataclass(frozen=True)
class Winner:
    theta: Tensor
    weight_decay: float
    lr: float | None = None
    edges: tuple[str, ...] = ()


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
        """The best score at each value of a setting, in the order of the values."""
        ranked = sorted(self.tried, key=lambda trial: (getattr(trial, name) or 0, -trial.score))
        return {getattr(trial, name): trial.score for trial in ranked}

    def winning_end(self, name: str, margin: float) -> str | None:
        """`low` or `high`, if that end of the setting's values beats its neighbour by a margin."""
        values, scores = zip(*self.scores(name).items(), strict=True)
        for end, outer, inner in ("low", 0, 1), ("high", -1, -2):
            at_edge = len(values) > 1 and values[outer] > 0 and scores[outer] == min(scores)
            if at_edge and scores[inner] > margin * scores[outer]:
                return end
        return None

    def beyond(self, name: str, margin: float, factor: float) -> list[float]:
        """The values to try next: one past the end that wins, or each neighbour of a lone value."""
        values = list(self.scores(name))
        low, high = values[0] / factor, values[-1] * factor
        if len(values) == 1:
            return [low, high] if low else []
        if len(self.tried) >= MOST_TRIALS:
            return []
        return {"low": [low], "high": [high], None: []}[self.winning_end(name, margin)]

    def heavier(self, margin: float, factor: float) -> list[float]:
        """The next L2 coefficient, unless the heaviest is behind. Light ones all do alike."""
        heaviest, score = max(self.scores("weight_decay").items())
        keeps_up = score <= margin * self.best.score < math.inf and len(self.tried) < MOST_TRIALS
        return [factor * heaviest] if keeps_up and 0 < heaviest < _CRUSHING else []

    def vertex(self, name: str) -> float:
        """The best value, refined by a parabola in logarithms through it and its neighbours."""
        points = list(self.scores(name).items())
        k = min(range(len(points)), key=lambda k: points[k][1])
        near = np.array(points[max(k - 1, 0) : k + 2])
        if len(near) < 3 or not np.all((near > 0) & (near < math.inf)):
            return points[k][0]
        a, b, _ = np.polyfit(np.log(near[:, 0]), np.log(near[:, 1]), deg=2)
        return float(f"{math.exp(-b / (2 * a)):.2g}") if a > 1e-6 else points[k][0]

    def winner(self, extended: Collection[str]) -> Winner | None:
        """None if all diverged. Only a grid that was not `extended` can have held it back."""
        if math.isinf((best := self.best).score):
            return None
        names = (name for name in ("lr", "weight_decay") if name not in extended)
        edges = (f"{name}:{end}" for name in names if (end := self.winning_end(name, CLEAR_MARGIN)))
        return Winner(best.theta, best.weight_decay, best.lr, tuple(edges))
