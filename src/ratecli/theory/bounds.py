"""The paper's counts and bounds for one class of networks. No unknown constant is guessed."""

import math
from dataclasses import dataclass

import numpy as np

from ratecli.activations import properties
from ratecli.experiment.settings import Experiment
from ratecli.targets.base import Target
from ratecli.theory.predictions import NoPrediction, Prediction, approximation_rate


def most_pieces(width: int, depth: int) -> int:
    """The linear pieces that a ReLU network on a line can have (Lemma D.2)."""
    return (width + 1) ** (depth - 1)


def least_error(experiment: Experiment, target: Target, width: int) -> float | None:
    """That of any piecewise linear network on a parabola, from its pieces (Lemma D.1)."""
    e, degree = experiment, properties(experiment.activation).piecewise_degree
    problem = e.against, e.inputs, degree, e.truncate
    if problem != ("width", "uniform", 1, None) or e.metric == "h1":
        return None
    on_square = (1 / most_pieces(width, e.depth)) ** 2 / (
        8 if e.metric == "linf" else math.sqrt(180)
    )
    error = abs(target.square_term()) * on_square
    return (error**2 if e.metric == "mse" else error) or None  # it may underflow


@dataclass(frozen=True)
class Summary:
    """For smoothness s, and the network and the one sample size of an experiment."""

    experiment: Experiment
    s: float

    @property
    def d(self) -> int:
        return self.experiment.dimension

    @property
    def n(self) -> int:
        return self.experiment.samples[0]

    @property
    def approximation(self) -> Prediction | NoPrediction:
        """Of the L2 error in the width, at this depth and with a bound that may grow."""
        unbounded = self.experiment.model_copy(update={"norm": "none", "metric": "l2"})
        return approximation_rate(unbounded, self.s)

    @property
    def relu_ceiling(self) -> Prediction | NoPrediction:
        relu = self.experiment.model_copy(update={"activation": "relu", "metric": "l2"})
        return approximation_rate(relu, self.s)

    def in_parameters(self, alpha: float) -> float:
        """The parameters grow as the width at depth 2, and as its square beyond."""
        return alpha / (1 if self.experiment.depth == 2 else 2)

    @property
    def optimal(self) -> float:
        """In the parameter count, which Theorems 4.1 and 4.4 reach."""
        return self.s / self.d

    @property
    def lifting_depth(self) -> int | None:
        """From which Proposition 6.1 no longer keeps ReLU from the theorems' rate in the width."""
        return max(3, math.ceil(self.s) + 1) if self.d == 1 else None

    @property
    def minimax(self) -> float:
        """Of the mean squared error in n."""
        return 2 * self.s / (2 * self.s + self.d)

    @property
    def width_growth(self) -> float:
        """The power of n that balances approximation against the covering number."""
        return self.d / (4 * self.s + 2 * self.d)

    @property
    def parameters(self) -> int:
        return self.experiment.parameters_at(self.n)

    @property
    def log_covering_number(self) -> float | None:
        """A bound at sup radius 1/n (Lemma C.3); None without a bounded Lipschitz class.

        With Q = 2 max(1, Lip) B (W + 1), it is the parameters times log(1 + L Q^L n). The l2 ball
        lies within the linf ball of its radius, so the bound holds for it too.
        """
        e, lipschitz = self.experiment, properties(self.experiment.activation).lipschitz
        if lipschitz is None or math.isinf(lipschitz) or e.norm == "none":
            return None
        q = 2 * max(1, lipschitz) * max(1, e.bound) * (max(e.width, self.d) + 1)
        return self.parameters * float(
            np.logaddexp(0, math.log(e.depth * self.n) + e.depth * math.log(q))
        )
