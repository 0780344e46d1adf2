"""The exponent that theory predicts against width, and whether a run is covered.

All of these are worst cases over a smoothness class, up to logarithms, so one target may converge
faster. Theorem numbers are those of Liu, Wang, Wu and Zhang (arXiv 2602.19691).
"""

import math

from ratecli.core.theory import NoPrediction, Prediction
from ratecli.subjects.common.settings import NetworkSettings
from ratecli.subjects.common.target import TargetSettings
from ratecli.targets.base import Target

ANALYTIC = NoPrediction("on an analytic target, the error can fall faster than any power")


def usable_smoothness(e: TargetSettings) -> float | NoPrediction:
    if (s := e.smoothness or e.target_smoothness) is None:
        return NoPrediction("the target's smoothness is unknown; declare it with --smoothness")
    if e.metric == "h1" and s <= 1:
        return NoPrediction("the h1 error needs a smoothness above 1")
    return s


def approximation_rate(experiment: NetworkSettings, s: float) -> Prediction | NoPrediction:
    activation = experiment.traits
    if activation.smoothness == math.inf:
        return _smooth_guarantee(experiment, s)
    if degree := activation.piecewise_degree:
        return _piecewise_ceiling(experiment, s, degree)
    return NoPrediction(f"no result covers {experiment.activation}")


def in_metric(experiment: TargetSettings, order: float, per_order: float) -> float:
    """The exponent of the chosen metric, when the L2 error's is order * per_order."""
    lost = experiment.metric == "h1"  # a derivative costs one order
    return (order - lost) * per_order * (2 if experiment.metric == "mse" else 1)


def unmet(hypotheses: dict[str, bool]) -> tuple[str, ...]:
    return tuple(name for name, holds in hypotheses.items() if not holds)


def _smooth_guarantee(experiment: NetworkSettings, s: float) -> Prediction | NoPrediction:
    e, d = experiment, experiment.intrinsic_dim or experiment.dimension  # the first layer has U
    if s == math.inf:
        return ANALYTIC
    hypotheses = {"no fixed bound": e.norm == "none", "a metric other than h1": e.metric != "h1"}
    if e.depth == 2:
        return Prediction(in_metric(e, s, 1 / d), "guarantee", "Mhaskar 1996", unmet(hypotheses))
    # The sup norm bounds the error under any inputs; Theorem 4.1 is for uniform ones.
    uniform = e.metric != "linf" and e.inputs == "uniform"
    source, depth = ("Theorem 4.1", 6) if uniform else ("Theorem 4.4", 7)
    hypotheses[f"depth {depth}"] = e.depth >= depth
    return Prediction(in_metric(e, s, 2 / d), "guarantee", source, unmet(hypotheses))


def _piecewise_ceiling(
    experiment: NetworkSettings, s: float, degree: int
) -> Prediction | NoPrediction:
    e = experiment
    if e.dimension > 1:
        return NoPrediction("the ceiling of Proposition 6.1 is proved only in one dimension")
    if e.depth == 2:  # a spline saturates at this order
        alpha = in_metric(e, min(s, degree + 1), 1)
    elif degree == 1:  # W^(L-1) linear pieces, or W^2 parameters, whichever runs out first
        alpha = min(in_metric(e, 2, e.depth - 1), in_metric(e, s, 2))
    else:
        return NoPrediction(f"no result covers {e.activation} beyond depth 2")
    hypotheses = {
        "a piecewise linear activation": degree == 1,
        "a metric other than h1": e.metric != "h1",
        "uniform inputs": e.inputs == "uniform",
    }
    return Prediction(alpha, "ceiling", "Proposition 6.1", unmet(hypotheses))


def most_pieces(width: int, depth: int) -> int:
    """The linear pieces that a ReLU network on a line can have (Lemma D.2)."""
    return (width + 1) ** (depth - 1)


def least_error(experiment: NetworkSettings, target: Target, width: int) -> float | None:
    """That of any piecewise linear network on a parabola, from its pieces (Lemma D.1)."""
    e, degree = experiment, experiment.traits.piecewise_degree
    problem = e.against, e.inputs, degree
    if problem != ("width", "uniform", 1) or e.metric == "h1":
        return None
    on_square = (1 / most_pieces(width, e.depth)) ** 2 / (
        8 if e.metric == "linf" else math.sqrt(180)
    )
    error = abs(target.square_term()) * on_square
    return (error**2 if e.metric == "mse" else error) or None  # it may underflow


def piece_limit(width: int, depth: int) -> str:
    limit = most_pieces(width, depth)
    return "(W+1)^(L-1) = " + (f"{limit:,}" if limit < 10**15 else f"{width + 1}^{depth - 1}")
