"""The reasons to distrust an exponent. Each message names its cause and what to do next."""

import math
from collections.abc import Iterator

import numpy as np

from ratecli.arrays import ROUND_OFF
from ratecli.stats.anomalies import outliers
from ratecli.stats.codes import Caution
from ratecli.stats.evidence import is_on_known_target
from ratecli.stats.intervals import Estimate
from ratecli.stats.regression import Regression
from ratecli.stats.shape import FEWEST_SIZES
from ratecli.stats.table import size_text, suspects
from ratecli.wording import abridged

_VAGUE = 0.5  # of the exponent, as the half-width of a floor model's interval
_PLAIN_RISE = 1.25
_DETERMINISTIC = "If nothing in it is random, use --deterministic."
_MOST_CUTS, _MOST_RUNS = 4, 100_000  # the limits of the search for a range to suggest


def statistical_cautions(fit: Regression, cause: str | None = None) -> list[Caution]:
    """Warn of the curve's shape. The remedy for the warning `cause` comes before any other."""
    first = f"Mend {cause} first." if cause else ""
    rules = rising, _stalled, _outliers, _floor, no_interval, _correlated, _untested, _unsettled
    found = (caution for rule in rules for caution in rule(fit))
    floor = [found_floor(fit.floor or 0, f"{fit.plain.alpha:z.2f}")] if fit.floor_found else []
    return [*_copies(fit), *floor, *_departure(fit, first), *found, *_no_decay(fit, first)]


def _copies(fit: Regression) -> Iterator[Caution]:
    if copies := np.sum(~np.isnan(fit.attempts.error)) - len(fit.runs):
        remedy = "Remove them, or if they are separate runs, give each its own seed."
        if fit.logs.design == "single" and not fit.options.deterministic:
            remedy = f"That leaves one value per size. {_DETERMINISTIC}"
        yield Caution(
            "duplicate-rows",
            f"{copies:,} of {len(fit.attempts):,} rows repeat others exactly, and are counted "
            f"once. {remedy}",
        )
    explained = fit.options.deterministic or any(c.code == "second-size" for c in fit.data.cautions)
    if len(fit.runs) and not explained and (alike := suspects(fit.runs)):
        yield Caution(
            "duplicate-rows",
            f"{alike:,} of {len(fit.attempts):,} rows have the same size and error as others, and "
            "were kept. If they are copies, the interval is too narrow: remove them, and check "
            "that each run used its own seed.",
        )


def found_floor(floor: float, plain_slopes: str) -> Caution:
    return Caution(
        "flattening",
        f"The errors level off toward {floor:.4g}, so the law with a floor was fitted, and an "
        "exponent describes the distance from that floor. If you expect a floor, add --floor, or "
        f"give it with --limit. With --no-floor, the plain law has {plain_slopes}.",
    )


def _departure(fit: Regression, remedy: str) -> Iterator[Caution]:
    if (departure := fit.shape.departure) is None or fit.is_score:
        return
    if departure != "exponential" and _rise(fit) > _PLAIN_RISE:  # which `rising` describes better
        return
    # Noise would swamp single local orders, so it takes the two halves of the curve.
    steps = 1 if fit.options.deterministic else len(fit.local_orders) // 2
    orders = -np.diff(fit.centres) / np.diff(fit.logs.x)
    first, last = (np.mean(orders[end]) for end in (slice(steps), slice(-steps, None)))
    course = f"The local exponent goes from about {first:z.2f} to {last:z.2f}"
    average = "so the exponent is only an average over this range"
    if remedy and departure == "flattening":
        yield Caution(departure, f"{course}, {average}. {remedy}")
        return
    floor = " If the error has a floor, fit it with --floor, or give a known one with --limit."
    messages = {
        "exponential": f"{course}, as it does when the error falls faster than any power, so no "
        "exponent describes it. Plot the log error against the size itself." + _per_halving(fit),
        "flattening": f"{course}, {average}.{'' if is_on_known_target(fit.data) else floor}",
        "steepening": f"{course}, {average}. The first sizes may be too coarse to show the rate.",
        "irregular": f"The errors stray from the fitted law by more than their noise, {average}. "
        "Look at the local exponents, and at --plot.",
    }
    yield Caution(departure, messages[departure] + _window(fit))


def _per_halving(fit: Regression) -> str:
    """Return a sentence on the order per halving, if the sizes may be levels of refinement."""
    sizes = fit.logs.sizes
    if fit.axis.step or np.any(np.diff(sizes) != 1):
        return ""
    order = (fit.centres[-2] - fit.centres[-1]) / math.log(2)
    return f" If each {fit.axis.symbol} halves a step, the order per halving is {order:.2f}."


def _rise(fit: Regression) -> float:
    """Return the last error over the least, if that is a clear rise, and otherwise 1."""
    means, least = fit.logs.means, fit.turning_point
    return 1 if least is None else math.exp(min(means[-1] - means[least], 700))


def rising(fit: Regression) -> Iterator[Caution]:
    if (k := fit.turning_point) is not None:
        yield Caution(
            "rising",
            f"The error is least at {fit.axis.at([fit.sizes[k]])}, and rises to {_rise(fit):.4g} "
            "times that at the end, so it does not converge. Look for overfitting, instability or "
            f"round-off. {_part_before(fit, k)}",
        )


def _stalled(fit: Regression) -> Iterator[Caution]:
    if (k := fit.stalling_point) is not None:
        yield Caution(
            "stalled",
            f"The error stops falling at {fit.axis.at([fit.sizes[k]])}, so an exponent over all "
            "sizes hides that it no longer converges. Look for a tolerance, a bias or noise that "
            f"holds it up. If you expect a floor, add --floor or --limit. {_part_before(fit, k)}",
        )


def _part_before(fit: Regression, k: int) -> str:
    ends = f"{fit.sizes[k]:.10g}:" if fit.axis.step else f":{fit.sizes[k]:.10g}"
    return f"--range {ends} fits the part before."


def _correlated(fit: Regression) -> Iterator[Caution]:
    if fit.correlation and not fit.logs.one_run:
        effect = "The interval is widened for that" if fit.interval else "That leaves no interval"
        yield Caution(
            "correlated",
            "Neighbouring errors stray from the law together, as in the log of one run or on a "
            f"bent curve (their correlation may be {fit.correlation:.2f}). {effect}. Only "
            "several seeds can show how much runs differ.",
        )


def _untested(fit: Regression) -> Iterator[Caution]:
    if fit.interval and not fit.shape.tested:
        needs = "four sizes" if len(fit.sizes) < FEWEST_SIZES else "repeats at every size"
        yield Caution(
            "shape-untested",
            f"Nothing shows that the errors follow the law, since that test needs {needs}. "
            "Measure more.",
        )


def _window(fit: Regression) -> str:
    """Suggest the longest range without an alarm, less one more size at the end that was cut."""
    if fit.shape.departure not in ("flattening", "steepening"):
        return ""
    sizes = fit.logs.sizes if fit.shape.departure == "flattening" else fit.logs.sizes[::-1]
    cuts = min(len(sizes) - FEWEST_SIZES, _MOST_CUTS) if len(fit.runs) <= _MOST_RUNS else 0
    for cut in range(1, cuts + 1):
        for kept in sizes[:-cut], sizes[::-1][:-cut]:  # the likelier end first
            if fit.refit(fit.runs[np.isin(fit.runs.size, kept)]).shape.departure is None:
                ends = ":".join(f"{end:.10g}" for end in sorted((kept[0], kept[-2])))
                return f" To explore, try --range {ends}; a range picked afterwards may mislead."
    return " --range fits a part of the curve."


def _outliers(fit: Regression) -> Iterator[Caution]:
    flagged = outliers(fit.logs)
    if not flagged.any() or (fit.logs.design == "single" and fit.exponential):
        return
    runs, rest = fit.runs[flagged], fit.refit(fit.runs[~flagged])
    listed = abridged(
        f"{error:.3g} at {fit.axis.symbol} = {size_text(size)}"
        for size, error in zip(runs.size, runs.error, strict=True)
    )
    where = "off the line of the others" if fit.logs.design == "single" else "above the other runs"
    refit = "" if rest.alpha is None else f"; without, the exponent is {rest.alpha:z.2f}"
    if rest.interval:
        refit += " ({:z.2f} to {:z.2f})".format(*rest.interval)
    remedy = "Check for a failed run or a typo."
    if is_on_known_target(fit.data):
        remedy = "More --repeats would give it less weight."
    yield Caution("outlier", f"Far {where}: {listed}. Nothing was left out{refit}. {remedy}")


def _floor(fit: Regression) -> Iterator[Caution]:
    if fit.law is None or not fit.law.has_floor:
        return
    interval, spare = fit.interval, len(fit.logs.x) - 3
    if interval is None and spare and fit.weights is not None:  # judge by the residuals
        scatter = np.linalg.norm(fit.centres - fit.law(fit.logs.x)) / math.sqrt(spare)
        stderr = float(scatter * np.linalg.norm(fit.weights))
        interval = Estimate(fit.law.alpha, stderr, spare).interval(fit.level)
    if interval is None or interval[1] - fit.law.alpha > _VAGUE * abs(fit.law.alpha):
        yield Caution(
            "floor-unidentified",
            "These errors cannot tell the floor from the exponent: quite different pairs fit them "
            "about as well. Add repeats, and sizes well before and after the curve levels off.",
        )


def no_interval(fit: Regression) -> Iterator[Caution]:
    if fit.alpha is None:
        needed = fit.options.fewest_sizes
        yield Caution("no-interval", f"An exponent needs errors at {needed} sizes. Measure more.")
    elif fit.interval is None and not fit.options.deterministic:
        yield Caution("no-interval", _why_no_interval(fit))


def _why_no_interval(fit: Regression) -> str:
    logs, repeat = fit.logs, "Repeat the runs with five seeds or more."
    if logs.one_run:
        return f"The errors of one seed move together, so they give no interval. {repeat}"
    if fit.is_too_smooth:
        return (
            "The errors bend smoothly away from the law, so their scatter does not show their "
            f"noise, and gives no interval. {repeat} {_DETERMINISTIC}"
        )
    if logs.design == "single":
        cause = "These errors follow the law to within rounding, so they give no interval."
        if fit.method == "least squares":
            limit = "five sizes with --floor" if fit.options.floor else "four sizes"
            cause = f"Unless most sizes are repeated, an interval needs {limit}."
        return f"{cause} If the table is random, add repeats. {_DETERMINISTIC}"
    if fit.method == "least squares" and fit.options.average == "log":
        return f"--floor gives an interval only if sizes are repeated. {repeat}"
    if fit.method == "least squares":
        return (
            "--average mean has a sound interval only with seed labels and two runs at each size. "
            "Name the seeds with --seed-column, or use --average log."
        )
    if fit.weights is None:
        return "The sizes do not determine the exponent. Measure over a wider range."
    return "All repeats gave the same slope, so they give no interval. Check that the seeds differ."


def _unsettled(fit: Regression) -> Iterator[Caution]:
    if not (fit.options.deterministic and fit.law) or fit.settled:
        return
    orders = ", ".join(f"{order:z.3f}" for order in fit.local_orders[-3:])
    cause = f"The local orders end with {orders}, which does not show small changes that die away"
    if np.isnan(fit.local_orders[-3:]).any():
        cause = "The last values lie on both sides of the fitted floor, so they have no order"
    yield Caution("not-settled", f"{cause}. Refine further, since a lower order may take over.")


def _no_decay(fit: Regression, first: str) -> Iterator[Caution]:
    if fit.alpha is None:
        return
    lowest = fit.local_orders[-1] if fit.options.deterministic else fit.alpha
    if (fit.interval[0] if fit.interval else lowest) <= ROUND_OFF:
        cause = "The interval reaches 0" if fit.interval else "The exponent is not above 0"
        remedy = "Add repeats, or widen the range of sizes."
        if fit.options.deterministic:
            remedy = "Look at the local orders, and at --plot."
        if fit.is_score:
            cause = f"{fit.data.metric} is a score that rises"
            remedy = f"Fit its distance from the best with --limit {fit.data.best_score:g}."
        elif fit.grows:
            cause = "The values grow"
            if not fit.data.evidence:
                remedy = (
                    "If they approach a limit, give it with --limit, or fit it with --floor. A "
                    "step, such as h, takes --step-column, and a size --size-column."
                )
        yield Caution(
            "decay-not-established",
            f"{cause}, so this does not show convergence. {first or remedy}",
        )
