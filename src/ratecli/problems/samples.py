"""Learning from samples: the error against their number."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ratecli.arrays import Array, Mask
from ratecli.errors import InputError, flag
from ratecli.nets.losses import Loss
from ratecli.problems import metrics
from ratecli.problems.base import Description, Problem, Split
from ratecli.problems.merging import CELLS, coarsened, merged
from ratecli.problems.metrics import Predictor, Probe
from ratecli.problems.target import OnTarget
from ratecli.problems.theory import Regime, Theory
from ratecli.settings.curve import DERIVATIVES, REFERENCE_SAMPLES, Model, Sampling, Training, Widths
from ratecli.settings.options import Given
from ratecli.targets.catalog import Observed

_BLOCK = 5 * 2**13  # samples that are drawn at once; whole fives, of which one may be held out
_FIFTHS = slice(None, None, 5)
_FEWEST_CELLS = 128  # into which samples are merged
_CELLS_EACH = 8  # for each fitted coefficient


@dataclass(frozen=True)
class Learning(Problem):
    against = size_setting = "samples"

    sampling: Sampling = Sampling()

    def examined(self, given: Given, seed: int, most_samples: int) -> Self:
        if self.selection == "holdout" and self.sizes[0] < 2:
            raise InputError(
                f"{flag.select} holdout has nothing to hold out of 1 sample. Raise {flag.samples}."
            )
        return super().examined(given, seed, most_samples)

    def inapplicable(self) -> dict[str, str]:
        reason = f"against samples, but with {flag.against} width"
        return super().inapplicable() | dict.fromkeys(Widths.options(), reason)

    @property
    def selection(self) -> str:
        return self.sampling.select

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.sampling.samples

    def at_size(self, size: int, model: Model, training: Training) -> tuple[Model, Training]:
        ratio = size / REFERENCE_SAMPLES
        width = max(1, round(model.width * ratio**model.width_growth))
        decays = tuple(decay * ratio**training.decay_growth for decay in training.weight_decay)
        return (
            replace(model, width=width, bound=model.bound * ratio**model.bound_growth),
            replace(training, weight_decay=decays),
        )


@dataclass(frozen=True)
class Sample(Split):
    """A smaller sample is the start of a larger one."""

    @property
    @abstractmethod
    def drawn(self) -> tuple[Array, Array]:
        """Return its x and y, with any that are held out for tuning."""

    def loss(self, plain: bool = False) -> Loss:
        x, y = map(self.without_holdout, self.drawn)
        return Loss(x, y, np.full(len(y), 1 / len(y)))

    def score(self, model: Predictor) -> float:
        if self.problem.selection != "holdout":
            return super().score(model)
        return metrics.error_at(model, self._held_out, "log-loss" if self.classes else "mse")

    @cached_property
    def _held_out(self) -> Probe:
        x, y = self.drawn
        return observed(x[self.holdout], y[self.holdout])

    @property
    def holdout(self) -> Mask:
        """Return every fifth sample, so that both parts stay nested."""
        return np.arange(self.size) % 5 == 0

    def without_holdout(self, rows: NDArray[Any]) -> NDArray[Any]:
        return rows[~self.holdout] if self.problem.selection == "holdout" else rows


def observed(x: Array, y: Array) -> Probe:
    return Probe(Observed(x, y), x, np.full(len(y), 1 / len(y)))


@dataclass(frozen=True)
class FromSamples(Learning, OnTarget):
    """The target is known, so the error is the distance from it, without the noise."""

    @classmethod
    def suits(cls, given: Given) -> bool:
        return super().suits(given) or given["against"] == "steps"

    @property
    def is_noisy(self) -> bool:
        return self.sampling.noise > 0

    def split(self, seed: int, size: int, parameters: int = 0) -> "TargetSample":
        return TargetSample(self, seed, size)

    def best_rate(self) -> Theory:
        regime = self.regime()
        return regime.best(self.is_noisy) if isinstance(regime, Regime) else regime

    def network_rate(self, model: Model) -> Theory:
        regime = self.regime()
        return regime.learning(model, self.is_noisy) if isinstance(regime, Regime) else regime

    @property
    def width_schedule(self) -> float | None:
        regime = self.regime()
        return regime.width_schedule if isinstance(regime, Regime) and self.is_noisy else None

    def describe(self) -> Description:
        found = super().describe()
        *target, inputs = found.phrases["Target"]
        found = found.with_phrases(Target=[*target, f"noise {self.sampling.noise:g}", inputs])
        return found._replace(tuned_on=f"{self.selection} points")


@dataclass(frozen=True)
class TargetSample(Sample):
    problem: FromSamples

    @cached_property
    def drawn(self) -> tuple[Array, Array]:
        return next(self._blocks(self.size))

    def probe(self, purpose: str, metric: str | None = None) -> Probe:
        return self.problem.probe(self.seed, 1, purpose, metric)

    def measured(self, model: Predictor) -> tuple[float, dict[str, Any]]:
        probe = self.probe("test")
        constant = metrics.sizes(probe.values - probe.weights @ probe.values, self.problem.metric)
        baseline = metrics.summary(constant, self.problem.metric, probe.weights)
        is_of_values = self.problem.metric not in DERIVATIVES
        return self.error(model), {"baseline_error": baseline} if is_of_values else {}

    @property
    def is_uniform(self) -> bool:
        return self.problem.function.inputs == "uniform"

    def condensed(self, coefficients: int | None = None) -> Loss:
        if (rows := self.condensed_rows(coefficients)) == self.size:
            return self.loss()
        loss = self._merged if self._is_merged else self.loss()
        return coarsened(loss, rows // 2) if rows < 2 * CELLS else loss

    def condensed_rows(self, coefficients: int | None = None) -> int:
        """Count the merged points. Without noise none are merged, as a network may resolve each."""
        if self.dim > 1 or not self.is_noisy:
            return self.size
        needed = max(_FEWEST_CELLS, _CELLS_EACH * (coefficients or CELLS))
        rows = 2 * min(CELLS, 1 << (needed - 1).bit_length())
        return rows if self.size > 2 * rows else self.size

    @property
    def _is_merged(self) -> bool:
        return self.condensed_rows() < self.size

    @cached_property
    def _merged(self) -> Loss:
        if self.problem.selection != "holdout":
            return merged(self._blocks())
        return merged((np.delete(x, _FIFTHS, 0), np.delete(y, _FIFTHS)) for x, y in self._blocks())

    @cached_property
    def _held_out(self) -> Probe:
        if not self._is_merged:
            return super()._held_out
        loss = merged((x[_FIFTHS], y[_FIFTHS]) for x, y in self._blocks())
        return Probe(Observed(loss.x, loss.y), loss.x, loss.weights)

    def _blocks(self, most: int = _BLOCK) -> Iterator[tuple[Array, Array]]:
        target = self.probe("validation").target  # which is kept, with its table of values
        noise = self.problem.sampling.noise
        return self.problem.draws.blocks(target, self.seed, self.size, noise, most)
