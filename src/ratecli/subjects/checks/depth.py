"""The warning that a deep network's exponent may be that of the way in which it was found."""

from collections.abc import Iterator

import numpy as np

from ratecli.stats.evidence import geometric_means, numbers
from ratecli.stats.regression import Regression
from ratecli.subjects.checks.declaring import NEAR_THE_LEAST, check
from ratecli.subjects.checks.effects import effect_of

SHALLOW_RATIO = 1 / 3  # of the deep network's error
REFERENCE_RATIO, REFERENCE_SHIFT = 0.5, 0.3  # likewise, and of the exponent

_SHORTFALLS = {
    "no start": "This activation has no structured start for this problem, so descent alone found "
    "these networks, and the best may converge faster. A comparison would favour any arm that has "
    "such a start. Use --depth 2; or to compare what descent finds, give all arms --init descent "
    "and any gate --strict --allow local-optimum.",
    "no descent": "Descent improved the narrow networks, but the widest are too large for it, so "
    "the exponent is too low. Use smaller --widths.",
}


@check(
    "local-optimum",
    "doubt",
    "training missed better networks",
    depth=float,
    fitting_error=float,
    lower_bound=float,
    shallow_error=float,
    reference_error=float,
    depth_unused=bool,
    shortfall=str,
)
def _local_optimum(fit: Regression) -> Iterator[str]:
    """Warn if other networks show a deep one's local optimum, which retraining seldom leaves."""
    runs = fit.runs
    deep = (numbers(runs, "depth") > 2) & (numbers(runs, "fitting_error") > 0)
    if not deep.any():
        return
    if geometric_means(fit, runs.error / numbers(runs, "lower_bound"))[-1] < NEAR_THE_LEAST:
        return
    if geometric_means(fit, runs.error / numbers(runs, "resolution"))[0] <= 1:  # all are exact
        return
    shortfalls = [
        text for name, text in _SHORTFALLS.items() if name in runs.evidence.get("shortfall", ())
    ]
    if shortfalls:
        yield shortfalls[0]
    elif found := _better_networks(fit):
        yield "{}, so the best networks may converge faster than these. {}".format(*found)


def _better_networks(fit: Regression) -> tuple[str, str] | None:
    """Return what shows that there are better networks, and the remedy."""
    runs, resolution = fit.runs, numbers(fit.runs, "resolution")
    as_it_is = "Report it as this training's exponent."
    given = [fit.data.settings.get(name) for name in ("solver", "init", "weight_decay")]
    if given != ["lm", "spread", [0]]:
        as_it_is += " The default --solver and --init, with no --weight-decay, may do better."
    shallow = effect_of(fit, np.maximum(numbers(runs, "shallow_error"), resolution))
    if shallow is None:
        cause = "These deep networks were never compared with shallower ones"
        return cause, "Measure them again with this release."
    if shallow.ratio < SHALLOW_RATIO:
        where, ratio = fit.axis.at([shallow.size]), f"{shallow.ratio:.2g} times the error"
        return f"At {where}, a network of depth 2 that is no larger has {ratio}", as_it_is
    reference = np.maximum(numbers(runs, "reference_error"), resolution)
    effect = effect_of(fit, np.minimum(reference, runs.error))
    if effect and effect.ratio < REFERENCE_RATIO and abs(effect.shift or 0) > REFERENCE_SHIFT:
        cause = (
            f"The structured start (of tanh, unless this is a ReLU) has {effect.ratio:.2g} times "
            f"the error at {fit.axis.at([effect.size])}, and moves the exponent by "
            f"{effect.shift:+.2f}"
        )
        return cause, as_it_is
    if np.mean(numbers(runs, "depth_unused") > 0) >= 0.5:
        cause = "The errors are those of a smaller depth, where this activation's rate is capped"
        return (
            cause,
            "Report it as that depth's exponent. For ReLU at depth 5, try --widths 48,64,96.",
        )
    return None
