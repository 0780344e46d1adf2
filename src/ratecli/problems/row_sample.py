"""One draw from a data set: its rows for each purpose, scaled, and the errors on those held out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ratecli.arrays import Array, Index, Mask
from ratecli.nets.losses import CrossEntropy, Loss
from ratecli.problems import metrics
from ratecli.problems.metrics import Predictor, Probe
from ratecli.problems.samples import Sample, observed
from ratecli.problems.splits import Splitter
from ratecli.tables.dataset import Dataset
from ratecli.wording import listing

NO_MISTAKES = 1e-15  # stands for an error rate of 0, which has no logarithm
_STRETCHES = 10  # of the latest rows, which are taken to be independent of each other


class Scaling(NamedTuple):
    """From the user's units to those in which the training rows span [0,1]."""

    columns: Index  # those that vary in the file
    low: Array
    factor: Array  # 0 for an input that the training rows hold fixed

    def __call__(self, x: Array) -> Array:
        scaled = x.take(self.columns, axis=1)
        scaled -= self.low
        scaled *= self.factor
        return scaled


@dataclass(frozen=True)
class RowSample(Sample):
    has_arbitrary_units = True
    highest_rate = 0.3  # a higher one may win a short race on noisy rows, and then never settle

    source: Callable[[], tuple[Dataset, Splitter]] = field(compare=False)  # read only if needed

    @cached_property
    def data(self) -> Dataset:
        return self.source()[0]

    @cached_property
    def places(self) -> dict[str, Index]:
        """The rows of each purpose."""
        return self.source()[1].drawn(self.seed, self.size)

    @cached_property
    def scaling(self) -> Scaling:
        """Only the rows that are trained on decide it."""
        x, columns = self.data.x[self.without_holdout(self.places["sample"])], self.data.varying
        low, span = x.min(axis=0)[columns], np.ptp(x, axis=0)[columns]
        return Scaling(columns, low, 1 / np.where(span > 0, span, np.inf))

    @property
    def labels(self) -> tuple[Any, ...]:
        return self.data.classes

    @cached_property
    def drawn(self) -> tuple[Array, Array]:
        return self._rows("sample")

    @property
    def holdout(self) -> Mask:
        """The latest fifth, or every fifth of the units."""
        rows, data = self.places["sample"], self.data
        if data.time is not None:
            held = data.time[rows] >= np.quantile(data.time[rows], 0.8)
        elif data.together is not None:
            units = data.together[rows]
            held = np.cumsum(np.diff(units, prepend=units[0]) != 0) % 5 == 0
        else:
            held = super().holdout
        return super().holdout if held.all() else held

    def loss(self, plain: bool = False) -> Loss:
        found = super().loss(plain)
        return (
            CrossEntropy(found.x, found.y, found.weights, self.classes) if self.classes else found
        )

    def probe(self, purpose: str, metric: str | None = None) -> Probe:
        if purpose not in self._probes:
            self._probes[purpose] = observed(*self._rows(purpose))
        return self._probes[purpose]

    @cached_property
    def _probes(self) -> dict[str, Probe]:
        return {}

    def _rows(self, purpose: str) -> tuple[Array, Array]:
        return self.scaling(self.data.x[self.places[purpose]]), self.data.y[self.places[purpose]]

    def error(self, model: Predictor, metric: str | None = None) -> float:
        """There is nothing between the rows for the sup norm to search."""
        return metrics.error_at(model, self.probe("test"), metric or self.problem.metric)

    def measured(self, model: Predictor) -> tuple[float, dict[str, Any]]:
        metric, data = self.problem.metric, self.data
        losses = metrics.losses(model, self.probe("test"), metric)
        if math.isinf(error := metrics.summary(losses, metric)):
            return error, {}
        evidence: dict[str, Any] = {
            "held_out_rows": len(losses),
            "held_out_share": 1.0 if data.time is not None else len(losses) / len(data.y),
            "held_out_stderr": self._stderr(losses, error),
            "baseline_error": self._baseline,
            "rows_per_input": self._independent_rows / (self.problem.dim + 1),
        }
        if data.exact:
            is_part = len(data.exact.inputs) < len(data.inputs)
            evidence["exact_error"] = data.exact.rounding ** (2 if metric == "mse" else 1)
            evidence["exact_inputs"] = listing(data.exact.inputs) if is_part else ""
        return error or (NO_MISTAKES if self.classes else 0.0), evidence

    @property
    def _independent_rows(self) -> int:
        rows, together = self.places["sample"], self.data.together
        return len(rows if together is None else np.unique(together[rows]))

    def _stderr(self, losses: Array, error: float) -> float | None:
        """That which the number of independent units leaves."""
        data, rows, metric = self.data, self.places["test"], self.problem.metric
        parts = losses - losses.mean()
        if data.time is not None:
            parts = np.bincount(np.arange(len(rows)) * _STRETCHES // len(rows), parts)
        elif data.together is not None:
            parts = np.bincount(data.together[rows], parts)
        stderr = float(np.linalg.norm(parts)) / len(rows)
        if metric in metrics.ROOTS:
            return stderr and stderr / (2 * error)
        return None if metric == "linf" else stderr

    @property
    def _baseline(self) -> float:
        """The error of the best constant; or in time, if less, of repeating the last response."""
        y, metric = self.probe("test").values, self.problem.metric
        if self.classes:
            shares = np.unique(y, return_counts=True)[1] / len(y)
            return float(-shares @ np.log(shares) if metric == "log-loss" else 1 - shares.max())
        centre = {"mae": np.median(y), "linf": y.min() + np.ptp(y) / 2}.get(metric, y.mean())
        residuals = [
            y - centre,
            *([np.diff(y)] if self.data.time is not None and len(y) > 1 else []),
        ]
        return min(metrics.summary(metrics.sizes(one, metric), metric) for one in residuals)
