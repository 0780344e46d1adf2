"""The rates against samples, and the paper's counts and bounds. No unknown constant is guessed."""

import math
from dataclasses import dataclass

import numpy as np

from ratecli.core.theory import NoPrediction, Prediction
from ratecli.subjects.common.theory import (
    ANALYTIC,
    approximation_rate,
    in_metric,
    unmet,
    usable_smoothness,
)
from ratecli.subjects.network.settings import Experiment


def predict(experiment: Experiment) -> Prediction | NoPrediction:
    if isinstance(s := usable_smoothness(experiment), NoPrediction):
        return s
    if experiment.against == "width":
        return approximation_rate(experiment, s)
    return _minimax(experiment, s) if experiment.noise else _recovery(experiment, s)


def schedule(experiment: Experiment, s: float) -> float:
    """The power of n, for the width, that balances approximation against the covering number."""
    d = experiment.intrinsic_dim or experiment.dimension
    return d / (4 * s + 2 * d)


def _minimax(experiment: Experiment, s: float) -> Prediction:
    e, d = experiment, experiment.intrinsic_dim or experiment.dimension
    source = "Theorem C.4" if e.norm == "l2" else "Theorem 5.1"
    if s == math.inf:
        alpha, source = (1.0 if e.metric == "mse" else 0.5), f"{source} as s grows"
    else:
        alpha = in_metric(e, s, 1 / (2 * s + d))
    growth = schedule(e, s)
    hypotheses = {
        "a theorem for the intrinsic dimension": d == e.dimension,
        "a finite s": s < math.inf,
        "a smooth activation": all(e.traits.assumptions.values()),
        "depth 7": e.depth >= 7,
        "truncation": e.truncate is not None,
        "a growing width" if s == math.inf else f"--width-growth {growth:.3g}": (
            e.width_growth > 0 and abs(e.width_growth - growth) <= 0.01
        ),
        "a growing bound": e.norm != "none" and e.bound_growth > 0,
        "the mse or l2 metric": e.metric in ("mse", "l2"),
    }
    return Prediction(alpha, "minimax", source, unmet(hypotheses))


def _recovery(experiment: Experiment, s: float) -> Prediction | NoPrediction:
    """Bumps of width h = n^(-1/d) and height h^s hide between n points, whatever the method."""
    if s == math.inf:
        return ANALYTIC
    alpha = in_metric(experiment, s, 1 / (experiment.intrinsic_dim or experiment.dimension))
    return Prediction(alpha, "minimax", "optimal recovery", ("a theorem for noiseless samples",))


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
        """The depth from which Proposition 6.1 allows ReLU the theorems' rate in the width."""
        return max(3, math.ceil(self.s) + 1) if self.d == 1 else None

    @property
    def minimax(self) -> float:
        """Of the mean squared error in n."""
        return 2 * self.s / (2 * self.s + self.d)

    @property
    def width_growth(self) -> float:
        return schedule(self.experiment, self.s)

    @property
    def parameters(self) -> int:
        return self.experiment.parameters_at(self.n)

    @property
    def log_covering_number(self) -> float | None:
        """A bound at sup radius 1/n (Lemma C.3); None without a bounded Lipschitz class.

        With Q = 2 max(1, Lip) B (W + 1), it is the parameters times log(1 + L Q^L n). The l2 ball
        lies within the linf ball of its radius, so the bound holds for it too.
        """
        e, lipschitz = self.experiment, self.experiment.traits.lipschitz
        if lipschitz is None or math.isinf(lipschitz) or e.norm == "none":
            return None
        q = 2 * max(1, lipschitz) * max(1, e.bound) * (max(e.width, self.d) + 1)
        return self.parameters * float(
            np.logaddexp(0, math.log(e.depth * self.n) + e.depth * math.log(q))
        )
