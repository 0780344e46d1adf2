"""The phrases that the terminal and the figures share."""

import math
from collections.abc import Sequence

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


def setup(experiments: Sequence[Experiment]) -> list[tuple[str, str]]:
    """Headed lines that say what was run. Where arms differ, each one's phrase is given."""
    arms = [_phrases(experiment) for experiment in experiments]
    lines = []
    for heading in arms[0]:
        variants = (
            dict.fromkeys(texts) for texts in zip(*(arm[heading] for arm in arms), strict=True)
        )
        merged = (" / ".join(filter(None, texts)) for texts in variants)
        lines.append((heading, ", ".join(filter(None, merged))))
    return lines


def _phrases(e: Experiment) -> dict[str, list[str]]:
    def growing(power: float) -> str:
        return f" x (n/128)^{power:g}" if power else ""

    sampled = e.against == "samples"
    bound = f"{e.norm} norm at most {e.bound:g}{growing(e.bound_growth)}"
    return {
        "Target": [
            e.target,
            count(e.dimension, "dimension"),
            f"smoothness {e.smoothness:g}" if e.smoothness else "",
            f"noise {e.noise:g}" if sampled else "",
            f"{e.inputs} inputs",
        ],
        "Network": [
            e.activation,
            f"depth {e.depth}",
            f"width {e.width}{growing(e.width_growth)}" if sampled else "",
            "no bound" if e.norm == "none" else bound,
            f"truncated at {e.truncate:g}" if e.truncate else "",
        ],
        "Training": [
            {"adam": "Adam", "lm": "Levenberg-Marquardt"}[e.solver],
            f"{e.init} start",
            count(e.steps, "step"),
            f"tuned on {e.select} points" if sampled else "",
            count(e.repeats, "repeat") if e.repeats > 1 else "",
            f"seed {e.seed}",
        ],
    }
