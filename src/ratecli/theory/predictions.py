"""The exponent that theory predicts for an experiment, and whether the experiment is covered.

All of these are worst cases over a smoothness class, up to logarithms, so one target may converge
faster. Theorem numbers are those of Liu, Wang, Wu and Zhang (arXiv 2602.19691).
"""

import math
from dataclasses import dataclass
from typing import Literal

from ratecli.activations import properties
from ratecli.experiment.construction import Construction
from ratecli.experiment.settings import Experiment


@dataclass(frozen=True)
class Prediction:
    alpha: float
    kind: Literal["guarantee", "ceiling", "minimax"]
    source: str
    unmet: tuple[str, ...]  # the hypotheses that this run lacks

    @property
    def applies(self) -> bool:
        return not self.unmet


@dataclass(frozen=True)
class NoPrediction:
    reason: str


_ANALYTIC = NoPrediction("on an analytic target, the error can fall faster than any power")


def predict(experiment: Experiment) -> Prediction | NoPrediction:
    s = experiment.smoothness or experiment.target_smoothness
    if s is None:
        return NoPrediction("the target's smoothness is unknown; declare it with --smoothness")
    if experiment.metric == "h1" and s <= 1:
        return NoPrediction("the h1 error needs a smoothness above 1")
    if experiment.against == "samples":
        return _minimax(experiment, s) if experiment.noise else _recovery(experiment, s)
    if isinstance(experiment, Construction) and not experiment.folded:
        s = min(s, experiment.degree + 1)  # its polynomials can use no more
    return approximation_rate(experiment, s)


def approximation_rate(experiment: Experiment, s: float) -> Prediction | NoPrediction:
    activation = properties(experiment.activation)
    if activation.smoothness == math.inf:
        return _smooth_guarantee(experiment, s)
    if degree := activation.piecewise_degree:
        return _piecewise_ceiling(experiment, s, degree)
    return NoPrediction(f"no result covers {experiment.activation}")


def _in_metric(experiment: Experiment, order: float, per_order: float) -> float:
    """The exponent of the chosen metric, when the L2 error's is order * per_order."""
    lost = experiment.metric == "h1"  # a derivative costs one order
    return (order - lost) * per_order * (2 if experiment.metric == "mse" else 1)


def _unmet(hypotheses: dict[str, bool]) -> tuple[str, ...]:
    return tuple(name for name, holds in hypotheses.items() if not holds)


def _minimax(experiment: Experiment, s: float) -> Prediction:
    e, d = experiment, experiment.dimension
    source = "Theorem C.4" if e.norm == "l2" else "Theorem 5.1"
    if s == math.inf:
        alpha, source = (1.0 if e.metric == "mse" else 0.5), f"{source} as s grows"
    else:
        alpha = _in_metric(e, s, 1 / (2 * s + d))
    schedule = d / (4 * s + 2 * d)
    hypotheses = {
        "a finite s": s < math.inf,
        "a smooth activation": all(properties(e.activation).assumptions.values()),
        "depth 7": e.depth >= 7,
        "truncation": e.truncate is not None,
        "a growing width" if s == math.inf else f"--width-growth {schedule:.3g}": (
            e.width_growth > 0 and abs(e.width_growth - schedule) <= 0.01
        ),
        "a growing bound": e.norm != "none" and e.bound_growth > 0,
        "the mse or l2 metric": e.metric in ("mse", "l2"),
    }
    return Prediction(alpha, "minimax", source, _unmet(hypotheses))


def _recovery(experiment: Experiment, s: float) -> Prediction | NoPrediction:
    """Bumps of width h = n^(-1/d) and height h^s hide between n points, whatever the method."""
    if s == math.inf:
        return _ANALYTIC
    alpha = _in_metric(experiment, s, 1 / experiment.dimension)
    return Prediction(alpha, "minimax", "optimal recovery", ("a theorem for noiseless samples",))


def _smooth_guarantee(experiment: Experiment, s: float) -> Prediction | NoPrediction:
    e, d = experiment, experiment.dimension
    if s == math.inf:
        return _ANALYTIC
    hypotheses = {"no fixed bound": e.norm == "none", "a metric other than h1": e.metric != "h1"}
    if e.depth == 2:
        return Prediction(_in_metric(e, s, 1 / d), "guarantee", "Mhaskar 1996", _unmet(hypotheses))
    # The sup norm bounds the error under any inputs; Theorem 4.1 is for uniform ones.
    uniform = e.metric != "linf" and e.inputs == "uniform"
    source, depth = ("Theorem 4.1", 6) if uniform else ("Theorem 4.4", 7)
    hypotheses[f"depth {depth}"] = e.depth >= depth
    return Prediction(_in_metric(e, s, 2 / d), "guarantee", source, _unmet(hypotheses))


def _piecewise_ceiling(experiment: Experiment, s: float, degree: int) -> Prediction | NoPrediction:
    e = experiment
    if e.dimension > 1:
        return NoPrediction("the ceiling of Proposition 6.1 is proved only in one dimension")
    if e.depth == 2:  # a spline saturates at this order
        alpha = _in_metric(e, min(s, degree + 1), 1)
    elif degree == 1:  # W^(L-1) linear pieces, or W^2 parameters, whichever runs out first
        alpha = min(_in_metric(e, 2, e.depth - 1), _in_metric(e, s, 2))
    else:
        return NoPrediction(f"no result covers {e.activation} beyond depth 2")
    hypotheses = {
        "a piecewise linear activation": degree == 1,
        "a metric other than h1": e.metric != "h1",
        "uniform inputs": e.inputs == "uniform",
    }
    return Prediction(alpha, "ceiling", "Proposition 6.1", _unmet(hypotheses))
