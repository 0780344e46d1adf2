"""The exponent that theory predicts, and whether a run is covered. No unknown constant is guessed.

All of these are worst cases over a smoothness class, up to logarithms, so one target may converge
faster. Theorem numbers are those of Liu, Wang, Wu and Zhang (arXiv 2602.19691).
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ratecli.settings.curve import DERIVATIVES, Model


@dataclass(frozen=True)
class Prediction:
    alpha: float
    kind: Literal["guarantee", "ceiling", "minimax", "best"]
    source: str
    unmet: tuple[str, ...] = ()  # the hypotheses that this run lacks

    @property
    def applies(self) -> bool:
        return not self.unmet


@dataclass(frozen=True)
class NoPrediction:
    reason: str


Theory = Prediction | NoPrediction | None  # None where no theorem is about such a thing

ANALYTIC = NoPrediction("on an analytic target, the error can fall faster than any power")


@dataclass(frozen=True)
class Regime:
    """A regime is the targets of smoothness s that vary in d of their `inputs` directions."""

    s: float
    inputs: int = 1
    d: int = 1
    metric: str = "l2"
    is_uniform: bool = True

    def exponent(self, order: float, per_order: float) -> float:
        """Return the metric's exponent, when the L2 error's is order * per_order."""
        lost = DERIVATIVES.get(self.metric, 0)  # each costs one order
        return (order - lost) * per_order * (2 if self.metric == "mse" else 1)

    # Against width

    def approximation(self, model: Model) -> Prediction | NoPrediction:
        if model.traits.smoothness == math.inf:
            return self._smooth_guarantee(model)
        if degree := model.traits.piecewise_degree:
            return self._piecewise_ceiling(model, degree)
        return NoPrediction(f"no result covers {model.activation}")

    def _smooth_guarantee(self, model: Model) -> Prediction | NoPrediction:
        if (s := self.s) == math.inf:
            return ANALYTIC
        needs = {
            "no fixed bound": model.norm == "none",
            f"a metric other than {self.metric}": self.metric not in DERIVATIVES,
        }
        if model.depth == 2:
            return Prediction(
                self.exponent(s, 1 / self.d), "guarantee", "Mhaskar 1996", unmet(needs)
            )
        needs |= _assumptions(model)
        # The sup norm bounds the error under any inputs; Theorem 4.1 is for uniform ones.
        in_l2 = self.metric != "linf" and self.is_uniform
        source, depth = ("Theorem 4.1", 6) if in_l2 else ("Theorem 4.4", 7)
        needs[f"depth {depth}"] = model.depth >= depth
        return Prediction(self.exponent(s, 2 / self.d), "guarantee", source, unmet(needs))

    def _piecewise_ceiling(self, model: Model, degree: int) -> Prediction | NoPrediction:
        if self.inputs > 1:
            return NoPrediction("the ceiling of Proposition 6.1 is proved only in one dimension")
        if model.depth == 2:  # a spline saturates at this order
            alpha = self.exponent(min(self.s, degree + 1), 1)
        elif degree == 1:  # W^(L-1) linear pieces, or W^2 parameters, whichever runs out first
            alpha = min(self.exponent(2, model.depth - 1), self.exponent(self.s, 2))
        else:
            return NoPrediction(f"no result covers {model.activation} beyond depth 2")
        needs = {
            "a piecewise linear activation": degree == 1,
            f"a metric other than {self.metric}": self.metric not in DERIVATIVES,
            "uniform inputs": self.is_uniform,
        }
        return Prediction(alpha, "ceiling", "Proposition 6.1", unmet(needs))

    # Against samples

    def best(self, is_noisy: bool) -> Prediction | NoPrediction:
        """Return the rate that no method beats on the whole class.

        Without noise, bumps of width h = n^(-1/d) and height h^s hide between n points.
        """
        if (s := self.s) == math.inf:
            alpha = 1.0 if self.metric == "mse" else 0.5
            found = Prediction(alpha, "minimax", "Stone 1982, as s grows", ("a finite s",))
            return found if is_noisy else ANALYTIC
        if not is_noisy:
            return Prediction(self.exponent(s, 1 / self.d), "minimax", "optimal recovery")
        lacking = unmet({"a theorem for the intrinsic dimension": self.d == self.inputs})
        return Prediction(self.exponent(s, 1 / (2 * s + self.d)), "minimax", "Stone 1982", lacking)

    def learning(self, model: Model, is_noisy: bool) -> Prediction | NoPrediction:
        """Return the same rate, with what the theorem needs for these networks to reach it."""
        if isinstance(best := self.best(is_noisy), NoPrediction):
            return best
        if not is_noisy:
            return replace(best, unmet=("a theorem for noiseless samples",))
        source, growth = "Theorem C.4" if model.norm == "l2" else "Theorem 5.1", self.width_schedule
        is_finite = self.s < math.inf
        needs = {
            "a theorem for the intrinsic dimension": self.d == self.inputs,
            "a finite s": is_finite,
            **_assumptions(model),
            "depth 7": model.depth >= 7,
            "truncation": model.truncate is not None,
            f"--width-growth {growth:.3g}" if is_finite else "a growing width": (
                model.tunes_width
                or (model.width_growth > 0 and abs(model.width_growth - growth) <= 0.01)
            ),
            "a growing bound": model.norm != "none" and model.bound_growth > 0,
            "the mse or l2 metric": self.metric in ("mse", "l2"),
        }
        return replace(
            best, source=source if is_finite else f"{source} as s grows", unmet=unmet(needs)
        )

    @property
    def width_schedule(self) -> float:
        """Return the width's power of n that balances approximation against the covering number."""
        return self.d / (4 * self.s + 2 * self.d)


def _assumptions(model: Model) -> dict[str, bool]:
    """Check the paper's three assumptions. One that is not known to hold counts as unmet."""
    holds = model.traits.assumptions
    return {
        "a smooth activation": bool(holds["3.1"]),
        "a Lipschitz activation (Assumption 3.2)": bool(holds["3.2"]),
        "an activation like a step or like ReLU far from 0 (Assumption 3.3)": bool(holds["3.3"]),
    }


def unmet(hypotheses: dict[str, bool]) -> tuple[str, ...]:
    return tuple(name for name, holds in hypotheses.items() if not holds)


def most_pieces(width: int, depth: int) -> int:
    """Return the linear pieces that a ReLU network on a line can have (Lemma D.2)."""
    return (width + 1) ** (depth - 1)


def piece_limit(width: int, depth: int) -> str:
    limit = most_pieces(width, depth)
    return "(W+1)^(L-1) = " + (f"{limit:,}" if limit < 10**15 else f"{width + 1}^{depth - 1}")


@dataclass(frozen=True)
class Summary:
    """`ratecli theory` prints this for some networks, targets of one smoothness and n samples."""

    regime: Regime  # in the L2 error
    model: Model
    n: int

    @property
    def approximation(self) -> Prediction | NoPrediction:
        """Predict the rate in the width, at this depth and with a bound that may grow."""
        return self.regime.approximation(replace(self.model, norm="none"))

    @property
    def relu_ceiling(self) -> Prediction | NoPrediction:
        return self.regime.approximation(replace(self.model, activation="relu"))

    def in_parameters(self, alpha: float) -> float:
        """The parameters grow as the width at depth 2, and as its square beyond."""
        return alpha / (1 if self.model.depth == 2 else 2)

    @property
    def optimal(self) -> float:
        """Return the best rate in the parameter count, which Theorems 4.1 and 4.4 reach."""
        return self.regime.s / self.regime.d

    @property
    def lifting_depth(self) -> int | None:
        """Return the depth from which Proposition 6.1 allows ReLU the theorems' rate."""
        return max(3, math.ceil(self.regime.s) + 1) if self.regime.inputs == 1 else None

    @property
    def minimax(self) -> float:
        """Return the best rate of the mean squared error in n."""
        return 2 * self.regime.s / (2 * self.regime.s + self.regime.d)

    @property
    def parameters(self) -> int:
        return self.model.parameters(self.regime.inputs)

    @property
    def log_covering_number(self) -> float | None:
        """Return a bound at sup radius 1/n (Lemma C.3); None without a bounded Lipschitz class.

        With Q = 2 max(1, Lip) B (W + 1), it is the parameters times log(1 + L Q^L n). The l2 ball
        lies within the linf ball of its radius, so the bound holds for it too.
        """
        model, lipschitz = self.model, self.model.traits.lipschitz
        if lipschitz is None or math.isinf(lipschitz) or model.norm == "none":
            return None
        q = 2 * max(1, lipschitz) * max(1, model.bound) * (max(model.width, self.regime.inputs) + 1)
        power = math.log(model.depth * self.n) + model.depth * math.log(q)
        return self.parameters * float(np.logaddexp(0, power))
