"""Approximating a known function: the error against the width."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ratecli.errors import flag
from ratecli.nets.losses import Largest, Loss, WithQuotients
from ratecli.problems import metrics
from ratecli.problems.base import Split
from ratecli.problems.metrics import Predictor, Probe
from ratecli.problems.target import OnTarget
from ratecli.problems.theory import Regime, Theory, most_pieces
from ratecli.settings import SAMPLES_ONLY
from ratecli.settings.curve import Model, Training, Widths
from ratecli.targets.base import Target

_FEWEST_PARAMETERS = 128  # a smaller network gets as many points as this one
_FEWEST_IN_A_POOL, _POOL_EACH = 2**19, 64  # points, and points for each parameter


@dataclass(frozen=True)
class Approximation(OnTarget):
    against, size_setting = "width", "widths"
    is_exact = True

    sweep: Widths = Widths()

    def inapplicable(self) -> dict[str, str]:
        reasons = dict.fromkeys(SAMPLES_ONLY, "against width, where the target is known exactly")
        reasons["width"] = f"against width, which takes {flag.widths}"
        if self.metric not in ("mse", "l2"):
            reasons["batch_size"] = f"to a fit in the {self.metric} error"
        return super().inapplicable() | reasons

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.sweep.widths

    def at_size(self, size: int, model: Model, training: Training) -> tuple[Model, Training]:
        return replace(model, width=size, tunes_width=False), training

    def split(self, seed: int, size: int, parameters: int) -> "FittingPoints":
        return FittingPoints(self, seed, size, parameters)

    def network_rate(self, model: Model) -> Theory:
        regime = self.regime()
        return regime.approximation(model) if isinstance(regime, Regime) else regime

    def least_error(self, model: Model, target: Target) -> float | None:
        """Bound the error of a piecewise linear network on a parabola from below (Lemma D.1)."""
        covered = self.function.inputs == "uniform" and self.metric != "h1" and not model.truncate
        if not (covered and model.traits.piecewise_degree == 1):
            return None
        per_piece = 8 if self.metric == "linf" else math.sqrt(180)
        on_square = (1 / most_pieces(model.width, model.depth)) ** 2 / per_piece
        error = abs(target.square_term()) * on_square
        return (error**2 if self.metric == "mse" else error) or None  # it may underflow


@dataclass(frozen=True)
class FittingPoints(Split):
    """Fitting points grow with the network, and stand in for the whole domain."""

    is_exact = True

    problem: Approximation
    parameters: int

    @property
    def rows(self) -> int:
        """Count the terms of the loss, which for h1 include the gradients."""
        return self._count * (self.dim + 1 if self.problem.metric == "h1" else 1)

    @property
    def has_plain_loss(self) -> bool:
        return self.problem.metric in ("mse", "l2")

    @property
    def is_alone(self) -> bool:
        return len(self.problem.sizes) == 1

    def for_network(self, width: int, parameters: int) -> Self:
        return replace(self, size=width, parameters=parameters)

    def loss(self, plain: bool = False) -> Loss:
        """Return the loss in the metric itself, which only an exactly known target allows."""
        rule, dim = self.probe("fitting"), self.dim
        if plain or self.has_plain_loss:
            return Loss(rule.x, rule.values, rule.weights)
        if self.problem.metric == "linf":
            return Largest(rule.x, rule.values, rule.weights)
        # Long enough for some pairs to straddle each kink, and pointing into the cube.
        length = min(2 * len(rule.x) ** (-1 / dim), 1 / (8 * self.size))
        steps = np.where(rule.x.T < 0.5, length, -length)
        x = np.vstack([rule.x, *(rule.x + np.outer(steps[k], np.eye(dim)[k]) for k in range(dim))])
        return WithQuotients(x, rule.target(x), rule.weights, steps)

    def for_batches(self) -> Loss:
        """Return a pool of points so large that its batches are as good as fresh ones."""
        count = max(_FEWEST_IN_A_POOL, _POOL_EACH * self.parameters)
        pool = self.problem.probe(self.seed, count, "batches")
        return Loss(pool.x, pool.values, pool.weights)

    def probe(self, purpose: str, metric: str | None = None) -> Probe:
        return self.problem.probe(self.seed, self._count, purpose, metric)

    def measured(self, model: Predictor) -> tuple[float, dict[str, Any]]:
        return self.error(model), {
            "fitting_error": metrics.error_at(model, self.probe("fitting"), self.problem.metric)
        }

    @property
    def _count(self) -> int:
        return self.problem.sweep.points * max(_FEWEST_PARAMETERS, self.parameters)
