"""Ridge regression with the kernel exp(-|x - x'|^2 / (2 scale^2)), about the sample's mean.

The penalty is added to the kernel matrix's diagonal. A grid on a small part of the sample finds the
valley of good settings, and a search follows it as the part grows, since each trial costs n^3.
"""

import math
from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor

from ratecli.arrays import Array
from ratecli.core.subject import Job
from ratecli.subjects.common.fitted import Fitted
from ratecli.subjects.common.learner import Learner
from ratecli.subjects.common.split import Split

_SCALES = range(-24, 9)  # powers of sqrt(2), times the cube's diagonal
_PENALTIES = range(-30, 8)  # powers of 3
_GRID_ROWS = 128
_GAIN = 1.01  # the least by which a step must divide the score
_ENTRIES = 2**23  # of a kernel matrix between new points and the sample, at one time

Point = tuple[int, int]  # among the scales and the penalties


def fit(learner: Learner, job: Job) -> Fitted | None:
    split = Split(learner, job.seed, job.size)
    search = _Search(split, len(split.weights))
    return search.fitted(*search.best())


class _Search:
    """On the first `rows` of the sample."""

    def __init__(self, split: Split, rows: int) -> None:
        self.split, (x, y) = split, split.training
        self.x, self.mean = torch.tensor(x[:rows]), float(y[:rows].mean())
        self.y = torch.tensor(y[:rows, None] - self.mean)
        self._last: tuple[Array, int, Tensor] | None = None
        self._own: tuple[int, Tensor] | None = None
        self._scores: dict[Point, float] = {}

    def best(self) -> Point:
        if len(self.y) > _GRID_ROWS:
            scale, penalty = _Search(self.split, max(_GRID_ROWS, len(self.y) // 4)).best()
        else:
            grid = product(_SCALES[::2], _PENALTIES[::3])
            scale, penalty = min(grid, key=lambda point: self.score(*point))
        penalties: dict[int, int] = {}

        def at_its_best(k: int) -> float:
            if k not in penalties:
                start = penalties.get(k - 1, penalties.get(k + 1, penalty))
                penalties[k] = _descend(lambda j: self.score(k, j), start, _PENALTIES)
            return self.score(k, penalties[k])

        scale = _descend(at_its_best, scale, _SCALES)
        return scale, penalties[scale]

    def score(self, scale: int, penalty: int) -> float:
        if (scale, penalty) not in self._scores:
            found = self.fitted(scale, penalty)
            self._scores[scale, penalty] = self.split.score(found) if found else math.inf
        return self._scores[scale, penalty]

    def fitted(self, scale: int, penalty: int) -> Fitted | None:
        """None if rounding leaves the matrix singular."""
        if not self._own or self._own[0] != scale:
            self._own = scale, self._kernel(self.x, scale)
        self._own[1].fill_diagonal_(1 + 3.0**penalty)
        factor, failed = torch.linalg.cholesky_ex(self._own[1].mT)
        if failed:
            return None
        half = torch.linalg.solve_triangular(factor, self.y, upper=False)
        weights = torch.linalg.solve_triangular(factor.mT, half, upper=True)[:, 0]
        evidence = {"parameters": len(weights), "scale": self._length(scale)}
        return Fitted(
            lambda x: self._predict(x, scale, weights), evidence | {"penalty": 3.0**penalty}
        )

    def _predict(self, x: Array, scale: int, weights: Tensor) -> Array:
        """Trials at one scale meet the same points in turn, so their matrix is kept."""
        if len(x) * len(weights) > _ENTRIES:
            parts = torch.tensor(x).split(max(1, _ENTRIES // len(weights)))
            return torch.cat([self._kernel(p, scale) @ weights for p in parts]).numpy() + self.mean
        if not self._last or self._last[0] is not x or self._last[1] != scale:
            self._last = x, scale, self._kernel(torch.tensor(x), scale)
        return (self._last[2] @ weights).numpy() + self.mean

    def _kernel(self, x: Tensor, scale: int) -> Tensor:
        distances = torch.cdist(x, self.x, compute_mode="donot_use_mm_for_euclid_dist")
        return distances.square_().mul_(-0.5 / self._length(scale) ** 2).clamp_(min=-300).exp_()

    def _length(self, scale: int) -> float:
        return math.sqrt(self.x.shape[1] * 2.0**scale)


def _descend(score: Callable[[int], float], start: int, allowed: range) -> int:
    """To a value that no neighbour clearly beats. From a failure, it goes upward."""
    while math.isinf(score(start)) and start + 1 in allowed:
        start += 1
    for step in -1, 1:
        while start + step in allowed and _GAIN * score(start + step) < score(start):
            start += step
    return start
