"""The phrases that the terminal and the figures share."""

import math
import re
from collections.abc import Callable, Sequence

from ratecli.stats.fit import Fit
from ratecli.stats.intervals import Estimate
from ratecli.stats.regression import Regression
from ratecli.stats.shape import DEPARTURES
from ratecli.stats.table import STEP_SIZE, Axis, size_text
from ratecli.subjects.arms import SELF_EVIDENT
from ratecli.wording import abridged, dashed

METRICS = {"mse": "mean squared error", "l2": "L2 error", "linf": "sup error", "h1": "H1 error"}
METRICS |= {"h2": "H2 error", "residual": "residual"}
METRICS |= {"rmse": "root mean squared error", "mae": "mean absolute error"}
METRICS |= {"error-rate": "error rate", "log-loss": "log loss"}
AXES = {"samples": "sample size", "width": "width", "steps": "steps", STEP_SIZE: "step size"}
AN_AVERAGE = "an average, as the slope varies"
_SCIENTIFIC = re.compile(r"([\d.]+|\))e([-+]\d+)")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MEANS = {"log": "geometric", "mean": "arithmetic"}


def metric(fits: Sequence[Regression], as_measured: bool = False) -> str:
    if label := fits[0].data.metric_label:
        return label
    names = {fit.data.metric for fit in fits}
    text = METRICS.get(name := names.pop(), name) if len(names) == 1 else "error"
    if fits[0].data.is_of_score and not as_measured:
        return f"1 - {text}"
    text, limits = text.removeprefix("neg_"), {fit.data.limit for fit in fits}
    limit = limits.pop() if len(limits) == 1 else None
    return text if limit is None else f"distance of {text} from {limit:.12g}"


def axis_name(axis: Axis) -> str:
    return axis.label or AXES.get(axis.name, axis.name)


def axis_title(axis: Axis) -> str:
    """Name an axis with its symbol, as in "sample size n"."""
    return " ".join(dict.fromkeys([axis_name(axis), axis.symbol]))


def subject(fits: Sequence[Fit]) -> str:
    axes = dict.fromkeys(" and ".join(map(axis_name, fit.axes)) for fit in fits)
    text = f"{metric(fits)} against {abridged(axes)}"
    means = dict.fromkeys(_MEANS[fit.average] for fit in fits if len(fit.runs) > len(fit.sizes))
    return f"{text} ({' or '.join(means)} mean over repeats)" if means else text


def refinement(fit: Fit) -> str:
    """Name one step of refinement, as in "doubling the sample size"."""
    if fit.axis.dim:
        return "halving h"
    name = axis_name(fit.axis)
    name = f"the {name}" if name in AXES.values() else name
    return f"{'halving' if fit.axis.step else 'doubling'} {name}"


def meaning(fits: Sequence[Fit]) -> str:
    floor = ""
    if any(fit.options.floor or fit.method == "gains" for fit in fits):
        floor = "'s distance from its floor, if it has one,"
    return f"With an exponent a, {refinement(fits[0])} divides the error{floor} by 2^a."


def span(fit: Fit) -> str:
    return " and ".join(each_span(fit)) or "no sizes"


def each_span(fit: Fit) -> list[str]:
    ends = zip(fit.axes, fit.ends, strict=False)
    return [
        f"{axis.symbol} = {size_text(first)}..{size_text(last)}" for axis, (first, last) in ends
    ]


def spans(fits: Sequence[Fit]) -> str:
    fitted = [fit for fit in fits if fit.estimate] or fits[:1]
    ends = {tuple(fit.ends) for fit in fitted}
    return span(fitted[0]) if len(ends) == 1 else "each curve's own range"


def codes(fit: Fit) -> list[str]:
    return list(dict.fromkeys(caution.code for caution in fit.cautions))


def remark(fit: Fit) -> str:
    """Give the gist of the warnings, for a paper's table or legend."""
    if not fit.trusted:
        return "in doubt"
    if "decay-not-established" in (found := set(codes(fit))):
        return "no decay shown"
    if fit.floor_found or fit.method == "gains":
        return "above a floor"
    return AN_AVERAGE if found & {*DEPARTURES} else ""


def rounded(value: float, digits: int = 3) -> str:
    """Round a number, keeping its whole part. Only a huge or tiny one gets a power of ten."""
    if not 1e-2 <= value < 1e6:
        return f"{value:.{digits - 1}e}"
    return f"{value:.{max(0, digits - 1 - math.floor(math.log10(value)))}f}"


def short_size(size: float) -> str:
    return size_text(size) if size < 1e6 else f"{size:.4g}"


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%" if share > 1e-6 else "0%"


def raised(text: str) -> str:
    """Rewrite each number such as 2e-3 in a text as a power of ten with a raised exponent."""
    return typeset(text, "\N{MULTIPLICATION SIGN}", lambda power: f"10{power.translate(_RAISED)}")


def typeset(text: str, times: str, power_of_ten: Callable[[str], str]) -> str:
    return _SCIENTIFIC.sub(
        lambda m: ("" if m[1] == "1" else m[1] + times) + power_of_ten(str(int(m[2]))), text
    )


def order(value: float) -> str:
    """Write a local order, or "none" for NaN: a value on the wrong side of a fitted floor."""
    return "none" if math.isnan(value) else f"{value:z.2f}"


def might_be_deterministic(fit: Fit) -> bool:
    """Say whether a user's table has one value per size, yet --deterministic was not given."""
    is_single = len(fit.runs) == len(fit.sizes) and len(fit.axes) == 1
    return is_single and not (fit.options.deterministic or fit.data.evidence)


def exponent(fit: Fit) -> str:
    if fit.estimate is None:
        return "none"
    if fit.is_unknown:
        return "unknown"
    if fit.exponential:
        return "none, as the decay looks exponential"
    if fit.options.deterministic:
        return f"{fit.estimate.value:z.2f} on average"
    return with_interval(fit.estimate, fit.level)


def interval_name(level: float) -> str:
    return f"{100 * level:.10g}% interval"


def value_and_limits(estimate: Estimate, level: float, sign: str = "") -> tuple[str, str]:
    """Write an estimate and its interval to two decimals, or to as many as the interval needs."""
    if (interval := estimate.interval(level)) is None:
        return f"{estimate.value:{sign}z.2f}", ""
    low, high = interval
    decimals = math.ceil(-math.log10((high - low) / 4)) if high - low > 1e-8 else 2
    form = f"{sign}z.{min(6, max(2, decimals))}f"
    return f"{estimate.value:{form}}", f"{low:{form}} to {high:{form}}"


def with_interval(estimate: Estimate, level: float, sign: str = "") -> str:
    value, limits = value_and_limits(estimate, level, sign)
    return f"{value} ({interval_name(level)} {limits})" if limits else f"{value} (no interval)"


def setting(name: str, value: str) -> str:
    return value if name in SELF_EVIDENT else f"{dashed(name)} {value}"


def smoothness(value: float | None) -> str:
    if value is None:
        return "unknown"
    return "infinite" if value == math.inf else f"{value:g}"
