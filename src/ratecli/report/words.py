"""The phrases that the terminal and the figures share."""

import math

from ratecli.experiment.settings import Experiment
from ratecli.rates.cautions import SYMBOLS
from ratecli.rates.fit import Fit
from ratecli.rates.intervals import Estimate

METRICS = {"mse": "mean squared error", "l2": "L2 error", "linf": "sup error", "h1": "H1 error"}
AXES = {"samples": "sample size", "width": "width"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(fit: Fit) -> str:
    return f"{SYMBOLS[fit.against]} = {fit.sizes[0]}..{fit.sizes[-1]}"


def with_interval(estimate: Estimate, level: float, sign: str = "") -> str:
    """An estimate to two decimals, or to as many more as its interval needs."""
    if (interval := estimate.interval(level)) is None:
        return f"{estimate.value:{sign}.2f} (no interval)"
    low, high = interval
    form = f"{sign}.{min(6, max(2, math.ceil(-math.log10(max(high - low, 1e-9) / 4))))}f"
    return f"{estimate.value:{form}} ({100 * level:g}% interval {low:{form}} to {high:{form}})"


def smoothness(value: float | None) -> str:
    if value is None:
        return "unknown"
    return "infinite" if value == math.inf else f"{value:g}"


def setup(experiment: Experiment, varied: str | None = None) -> list[tuple[str, str]]:
    """Headed lines that say what was run, leaving out the setting in which the arms differ."""
    e = experiment
    absent = {varied, *e.inapplicable()}
    if varied in ("solver", "norm", "target"):  # and what follows from it
        absent |= {"solver": {"steps"}, "norm": {"bound"}, "target": {"dim", "smoothness"}}[varied]

    def growing(power: float) -> str:
        return f" x (n/128)^{power:g}" if power else ""

    def line(**phrases: str | float | None) -> str:
        return ", ".join(str(text) for name, text in phrases.items() if text and name not in absent)

    target = line(
        target=e.target,
        dim=count(e.dimension, "dimension"),
        smoothness=e.smoothness and f"smoothness {e.smoothness:g}",
        noise=f"noise {e.noise:g}",
        inputs=f"{e.inputs} inputs",
    )
    network = line(
        activation=e.activation,
        depth=f"depth {e.depth}",
        width=f"width {e.width}{growing(e.width_growth)}",
        bound=f"{e.norm} norm at most {e.bound:g}{growing(e.bound_growth)}",
        truncate=e.truncate and f"truncated at {e.truncate:g}",
    )
    training = line(
        solver={"adam": "Adam", "lm": "Levenberg-Marquardt"}[e.solver],
        steps=count(e.steps, "step"),
        select=f"tuned on {e.select} points",
        repeats=e.repeats > 1 and count(e.repeats, "repeat"),
        seed=f"seed {e.seed}",
    )
    return [("Target", target), ("Network", network), ("Training", training)]
