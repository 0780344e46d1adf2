"""One draw from a data set: its rows for each purpose, and the errors on those held out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ratecli.arrays import Array, Index, Mask, stream
from ratecli.data.splits import Splitter
from ratecli.nets.losses import CrossEntropy, Loss
from ratecli.problems import metrics
from ratecli.problems.metrics import OF_ROWS, Predictor, Probe
from ratecli.problems.samples import Sample, observed
from ratecli.wording import listing

if TYPE_CHECKING:
    from ratecli.data.dataset import Dataset
    from ratecli.data.encoding import Encoding
    from ratecli.data.scoring import Scorer

NO_MISTAKES = 1e-15  # stands for an error rate of 0, which has no logarithm
_STRETCHES = 10  # of the latest rows, which are taken to be independent of each other
_AT_ONCE = 2**15  # rows, to save memory
_HALVINGS = 3  # of the held-out rows, from which a score gets its standard error


class Scaling(NamedTuple):
    """A scaling takes the encoded inputs to units in which the training rows span [0,1]."""

    columns: Index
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

    source: Callable[[], "tuple[Dataset, Splitter]"] = field(compare=False)  # read only if needed
    doubts: dict[str, Any] = field(compare=False)  # as evidence
    form: str = "encoded"  # or, for a user's model, "given" or as an "array"

    @cached_property
    def data(self) -> "Dataset":
        return self.source()[0]

    @cached_property
    def places(self) -> dict[str, Index]:
        """Return the rows of each purpose."""
        found = self.source()[1].drawn(self.seed, self.size)
        held = self._holdout(rows := found["sample"]) & (self.problem.selection == "holdout")
        return found | {"fitting": rows[~held], "holdout": rows[held]}

    @cached_property
    def encoder(self) -> "tuple[Encoding, Scaling]":
        """Fit the encoding to the rows that are trained on, and to no others."""
        rows = self.data.table.iloc[self.places["fitting"]]
        x = (encoding := self.data.encoding.fitted(rows))(rows)
        factor = 1 / np.where((span := np.ptp(x, axis=0)) > 0, span, np.inf)
        return encoding, Scaling(np.arange(len(span)), x.min(axis=0), factor)

    @property
    def labels(self) -> tuple[Any, ...]:
        return self.data.classes

    @property
    def drawn(self) -> tuple[Array, Array]:
        return (probe := self.probe("sample")).x, probe.values

    @property
    def example(self) -> Array:
        return self.inputs(self.places["sample"][:3]) if self.form == "array" else super().example

    def _holdout(self, rows: Index) -> Mask:
        """Choose the latest fifth, or every fifth of the units."""
        if (time := self.data.time) is not None:
            held = time[rows] >= np.quantile(time[rows], 0.8)
        else:
            units = rows if self.data.together is None else self.data.together[rows]
            held = np.cumsum(np.diff(units, prepend=units[0]) != 0) % 5 == 0
        return self.holdout if held.all() else held

    def loss(self, plain: bool = False) -> Loss:
        probe = self.probe("fitting")
        found = probe.x, probe.values, probe.weights
        return CrossEntropy(*found, self.classes) if self.classes else Loss(*found)

    def probe(self, purpose: str, metric: str | None = None) -> Probe:
        if purpose not in self._probes:
            rows = self.places[purpose]
            self._probes[purpose] = observed(self.inputs(rows), self.data.y[rows])
        return self._probes[purpose]

    @cached_property
    def _probes(self) -> dict[str, Probe]:
        return {}

    def inputs(self, rows: Index) -> Any:
        if self.form != "encoded":
            return self.data.rows(rows) if self.form == "given" else as_array(self.data.rows(rows))
        encoding, scaling = self.encoder
        x = np.empty((len(rows), len(scaling.columns)))
        for part in (slice(start, start + _AT_ONCE) for start in range(0, len(rows), _AT_ONCE)):
            x[part] = scaling(encoding(self.data.table.iloc[rows[part]]))
        return x

    def score(self, model: Predictor) -> float:
        """A count of mistakes or a score is too coarse to choose by."""
        own = self.problem.metric in OF_ROWS and self.problem.selection != "holdout"
        metric = "log-loss" if self.classes else self.problem.metric if own else "mse"
        return metrics.error_at(model, self.probe(self.problem.selection), metric)

    def error(self, model: Predictor, metric: str | None = None) -> float:
        """There is nothing between the rows for the sup norm to search."""
        if (metric := metric or self.problem.metric) in OF_ROWS:
            return metrics.error_at(model, self.probe("test"), metric)
        return self._scorer(model, metric).error(np.arange(len(self.places["test"])))

    def measured(self, model: Predictor) -> tuple[float, dict[str, Any]]:
        data, rows, metric = self.data, self.places["test"], self.problem.metric
        error, found = (self._by_rows if metric in OF_ROWS else self._by_scorer)(model)
        sample, is_fixed = self.places["sample"], data.time is not None or data.test_x is not None
        units = len(sample if data.together is None else np.unique(data.together[sample]))
        found |= self.doubts | {
            "held_out_rows": len(rows),
            "held_out_share": 1.0 if is_fixed else len(rows) / len(data.y),
            "rows_per_input": units / (self.problem.dim + 1),
        }
        if data.exact:
            is_part = len(data.exact.inputs) < len(data.encoding.inputs)
            found["exact_error"] = data.exact.rounding ** (2 if metric == "mse" else 1)
            found["exact_inputs"] = listing(data.exact.inputs) if is_part else ""
        return error or (NO_MISTAKES if self.classes else 0.0), found

    @cached_property
    def _test_units(self) -> Index:
        data, rows = self.data, self.places["test"]
        if data.test_x is not None:
            return rows
        if data.time is not None:
            return np.arange(len(rows)) * _STRETCHES // len(rows)
        return rows if data.together is None else data.together[rows]

    def _by_rows(self, model: Predictor) -> tuple[float, dict[str, Any]]:
        metric = self.problem.metric
        losses = metrics.losses(model, self.probe("test"), metric)
        if math.isinf(error := metrics.summary(losses, metric)):
            return error, {}
        parts = np.bincount(self._test_units, losses - losses.mean())
        stderr = float(np.linalg.norm(parts)) / len(losses)
        stderr = stderr and stderr / (2 * error if metric in metrics.ROOTS else 1)
        return error, {
            "held_out_stderr": None if metric == "linf" else stderr,
            "baseline_error": self._baseline,
        }

    @property
    def _baseline(self) -> float:
        """Return the error of the best constant; or in time, if less, of the row before."""
        y, metric = self.probe("test").values, self.problem.metric
        if self.classes:
            shares = np.unique(y, return_counts=True)[1] / len(y)
            return float(-shares @ np.log(shares) if metric == "log-loss" else 1 - shares.max())
        centre = {"mae": np.median(y), "linf": y.min() + np.ptp(y) / 2}.get(metric, y.mean())
        guesses = [y - centre, *[np.diff(y)] * (self.data.time is not None and len(y) > 1)]
        return min(metrics.summary(metrics.sizes(one, metric), metric) for one in guesses)

    def _by_scorer(self, model: Predictor) -> tuple[float, dict[str, Any]]:
        from ratecli.data.scoring import Scorer, best_of

        y, metric, rng = self.probe("test").values, self.problem.metric, stream(self.seed, "halves")
        scorer, every = self._scorer(model, metric), np.arange(len(y))
        usual = np.full(len(y), y.mean())
        if self.classes:
            counts = np.bincount(y.astype(int), minlength=self.classes)
            usual = np.tile(np.log(counts + 1e-9), (len(y), 1))
        halves = rng.random((_HALVINGS, self._test_units.max() + 1))[:, self._test_units] < 0.5
        pairs = ((every[half], every[~half]) for half in halves if 0 < half.sum() < len(y))
        gaps = np.array([scorer.error(one) - scorer.error(other) for one, other in pairs])
        error, gaps, best = scorer.error(every), gaps[np.isfinite(gaps)], best_of(metric)
        found = {
            "held_out_stderr": math.sqrt(np.mean(gaps**2)) / 2 if len(gaps) else None,
            "baseline_error": Scorer.of(metric, y, self.labels, usual).error(every),
        }
        return error, found | ({} if best is None else {"value": best - error, "best_score": best})

    def _scorer(self, model: Predictor, metric: str) -> "Scorer":
        from ratecli.data.scoring import Scorer

        probe, decide = self.probe("test"), getattr(model, "decide", None)
        output = (getattr(model, "rank", None) or model.predict)(probe.x)
        return Scorer.of(metric, probe.values, self.labels, output, decide and decide(probe.x))


def as_array(rows: Any) -> Array:
    rows = rows.detach().cpu() if hasattr(rows, "detach") else rows
    found = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)
    return found.astype(float) if found.dtype == object else found
