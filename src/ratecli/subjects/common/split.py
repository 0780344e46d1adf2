"""The points of one size and seed: those to learn from, to choose by, and to be judged on."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratecli.arrays import Array
from ratecli.nets import metrics
from ratecli.nets.metrics import Predictor, Probe
from ratecli.subjects.common import points
from ratecli.subjects.common.learner import Learner
from ratecli.subjects.common.rows import scaled
from ratecli.targets.data import Observed

_HOLDOUT = slice(None, None, 5)  # every fifth sample, so that both parts stay nested


@dataclass(frozen=True)
class Split:
    """It depends on no setting of the model, so that all arms of a comparison share it."""

    learner: Learner
    seed: int
    size: int

    @cached_property
    def training(self) -> tuple[Array, Array]:
        if self.learner.against == "width":
            return self.probe("fitting").x, self.probe("fitting").values
        x, y = self._sample
        return self._without_holdout(x), self._without_holdout(y)

    @cached_property
    def weights(self) -> Array:
        """Of the training points, summing to 1."""
        if self.learner.against == "width":
            return self.probe("fitting").weights
        return _even(len(self.training[1]))

    def probe(self, purpose: str, metric: str | None = None) -> Probe:
        """The `fitting`, `validation` or `test` points."""
        if self.learner.data:
            return _observed(*self._rows[purpose])
        metric = metric or self.learner.metric
        return points.probe(self.learner, self.seed, self.size, purpose, metric)

    def score(self, predictor: Predictor) -> float:
        """What chooses among candidates: lower is better, and inf has diverged."""
        if self.learner.select == "holdout":
            x, y = self._sample
            return metrics.error_at(predictor, _observed(x[_HOLDOUT], y[_HOLDOUT]), "mse")
        return metrics.error_at(predictor, self.probe(self.learner.select), self.learner.metric)

    def test_error(self, predictor: Predictor, metric: str | None = None) -> float:
        metric = metric or self.learner.metric
        measure = metrics.error_at if self.learner.data else metrics.error
        return measure(predictor, self.probe("test", metric), metric)

    def evidence(self, predictor: Predictor) -> dict[str, float | None]:
        """For a file: its held-out rows, and the standard error that their number leaves."""
        if not self.learner.data:
            return {}
        x, y = self._rows["test"]
        squares = (predictor.predict(x) - y) ** 2
        stderr = float(squares.std() / math.sqrt(len(y)))
        by_metric = {"mse": stderr, "l2": stderr and stderr / (2 * math.sqrt(squares.mean()))}
        return {"held_out_rows": len(y), "held_out_stderr": by_metric.get(self.learner.metric)}

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        if self.learner.data:
            return self._rows["sample"]
        return self.learner.draws.sample(self.seed, self.size, self.learner.noise)

    @cached_property
    def _rows(self) -> dict[str, tuple[Array, Array]]:
        """By purpose. Only the rows that are trained on decide how the inputs are scaled."""
        data, drawn = self.learner.dataset, self.learner.shares.drawn(self.seed, self.size)
        like = data.x[self._without_holdout(drawn["sample"])]
        return {name: (scaled(data.x[rows], like), data.y[rows]) for name, rows in drawn.items()}

    def _without_holdout(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.delete(rows, _HOLDOUT, axis=0) if self.learner.select == "holdout" else rows


def _observed(x: Array, y: Array) -> Probe:
    return Probe(Observed(x, y), x, _even(len(y)))


def _even(count: int) -> Array:
    return np.full(count, 1 / count)
