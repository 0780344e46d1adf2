"""The phrases that the terminal and the figures share."""

import math
from collections.abc import Sequence

from ratecli.experiment.construction import Construction
from ratecli.experiment.settings import Experiment
from ratecli.rates.fit import Fit
from ratecli.rates.intervals import Estimate
from ratecli.rates.measurements import size_text, some
from ratecli.theory.bounds import most_pieces

METRICS = {"mse": "mean squared error", "l2": "L2 error", "linf": "sup error", "h1": "H1 error"}
AXES = {"samples": "sample size", "width": "width"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def metric(fits: Sequence[Fit]) -> str:
    names = {fit.data.metric for fit in fits}
    return METRICS.get(name := names.pop(), name) if len(names) == 1 else "error"


def axis(fits: Sequence[Fit]) -> str:
    return some(dict.fromkeys(AXES.get(fit.axis.name, fit.axis.name) for fit in fits))


def subject(fits: Sequence[Fit]) -> str:
    text = f"{metric(fits)} against {axis(fits)}"
    if all(fit.logs.design == "single" for fit in fits):
        return text
    mean = "geometric" if fits[0].options.average == "log" else "arithmetic"
    return f"{text} ({mean} mean over repeats)"


def span(fit: Fit) -> str:
    if not fit.sizes:
        return "no sizes"
    return f"{fit.axis.symbol} = {size_text(fit.sizes[0])}..{size_text(fit.sizes[-1])}"


def spans(fits: Sequence[Fit]) -> str:
    found = {span(fit) for fit in fits if fit.estimate} or {span(fits[0])}
    return found.pop() if len(found) == 1 else "ranges that differ between the curves"


def codes(fit: Fit) -> list[str]:
    return list(dict.fromkeys(caution.code for caution in fit.cautions))


def orders(fit: Fit) -> str:
    return " ".join(f"{order:z.2f}" for order in fit.local_orders.tolist())


def might_be_deterministic(fit: Fit) -> bool:
    """Whether a table, as opposed to a sweep of ours, has one value per size."""
    return fit.logs.design == "single" and not (fit.options.deterministic or fit.data.evidence)


def exponent(fit: Fit) -> str:
    if fit.estimate is None:
        return "none"
    if fit.exponential:
        return "none, as the decay looks exponential"
    if fit.options.deterministic:
        return f"{fit.estimate.value:z.2f} on average"
    return with_interval(fit.estimate, fit.level)


def interval_name(level: float) -> str:
    return f"{100 * level:.10g}% interval"


def value_and_limits(estimate: Estimate, level: float, sign: str = "") -> tuple[str, str]:
    """To two decimals, or to as many more as the interval needs."""
    if (interval := estimate.interval(level)) is None:
        return f"{estimate.value:{sign}z.2f}", ""
    low, high = interval
    decimals = math.ceil(-math.log10((high - low) / 4)) if high - low > 1e-8 else 2
    form = f"{sign}z.{min(6, max(2, decimals))}f"
    return f"{estimate.value:{form}}", f"{low:{form}} to {high:{form}}"


def with_interval(estimate: Estimate, level: float, sign: str = "") -> str:
    value, limits = value_and_limits(estimate, level, sign)
    return f"{value} ({interval_name(level)} {limits})" if limits else f"{value} (no interval)"


def piece_limit(width: int, depth: int) -> str:
    limit = most_pieces(width, depth)
    return (
        f"(W+1)^(L-1) = {limit:,}" if limit < 10**15 else f"(W+1)^(L-1) = {width + 1}^{depth - 1}"
    )


def smoothness(value: float | None) -> str:
    if value is None:
        return "unknown"
    return "infinite" if value == math.inf else f"{value:g}"


def setup(experiments: Sequence[Experiment]) -> list[tuple[str, str]]:
    """Headed lines that say what was run. Where arms differ, each one's phrase is given."""
    lines = []
    for kind in dict.fromkeys(map(type, experiments)):
        arms = [_phrases(experiment) for experiment in experiments if type(experiment) is kind]
        for heading in arms[0]:
            phrases = zip(*(arm[heading] for arm in arms), strict=True)
            lines.append((heading, ", ".join(filter(None, map(_alternatives, phrases)))))
    return lines


def _alternatives(phrases: Sequence[str]) -> str:
    """As in "depth 2 / 4": a phrase that differs from the last only at its end is cut to that."""
    parts = [phrase.rpartition(" ") for phrase in dict.fromkeys(filter(None, phrases))]
    starts = [None, *(start for start, _, _ in parts)]
    pairs = zip(parts, starts, strict=False)
    return " / ".join(part[2] if part[0] == before else "".join(part) for part, before in pairs)


def _phrases(e: Experiment) -> dict[str, list[str]]:
    def growing(power: float) -> str:
        return f" x (n/128)^{power:g}" if power else ""

    sampled = e.against == "samples"
    bound = f"{e.norm} norm at most {e.bound:g}{growing(e.bound_growth)}"
    target = [
        e.target,
        count(e.dimension, "dimension"),
        f"smoothness {e.smoothness:g}" if e.smoothness else "",
        f"noise {e.noise:g}" if sampled else "",
        f"{e.inputs} inputs",
    ]
    if isinstance(e, Construction):
        target += [count(e.repeats, "draw") if e.repeats > 1 else "", f"seed {e.seed}" * e.random]
        theorem = f"Theorem {4.1 if e.depth == 6 else 4.4}, with polynomials of degree {e.degree}"
        how = "folded into K pieces by each layer" if e.folded else f"built as in {theorem}"
        return {"Target": target, "Network": [e.activation, f"depth {e.depth}", how]}
    return {
        "Target": target,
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
