"""The warnings that a setting of the network or of its training limited the errors."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ratecli.nets.setup import CHECK_FACTOR
from ratecli.settings.curve import AUTO
from ratecli.stats.evidence import geometric_means, numbers, share
from ratecli.stats.regression import Regression
from ratecli.subjects.checks.declaring import Advice, check
from ratecli.subjects.checks.effects import Effect, effect_of
from ratecli.usercode import is_function
from ratecli.wording import as_flag, spelled

RETRAINED = "retrained_error"  # the evidence of the optimizer check
OPTIMIZER_SHIFT = 0.05  # of the exponent
OPTIMIZER_RATIO = 0.84  # of the error at a lone size; over four doublings, the same shift
WIDTH_SHIFT, WIDTH_RATIO = 0.07, 0.78  # likewise; a wider network also has other luck
UNFINISHED_RATIO = 0.7  # of a student's error at any width, even if its exponent is steady
BOUND_RATIO = 0.7
FITTING_GAP = 1.5
EDGE_SHARE = 0.75  # of the repeats at one size
CAPPED_SHARE = 0.25  # likewise
SAMPLES_EACH = 8  # for a coefficient of a linear fit
SELECTIONS = "validation", "holdout", "test"


def _advising(fit: Regression, message: str, name: str, value: Any, otherwise: str) -> Advice:
    """Advise the value to try, if the curve was measured here and has that setting."""
    if not fit.data.settings.get(name):
        return Advice(f"{message} {otherwise}")
    return Advice(f"{message} Try {as_flag(name)} {spelled(value)}.", {name: value})


def _times(fit: Regression, name: str, factor: float) -> Any:
    return factor * (fit.data.settings.get(name) or 0)


def _is_built(fit: Regression) -> bool:
    """Say whether descent moved the hidden layers of none of the curve's networks."""
    return bool(np.all((numbers(fit.runs, "descended") == 0) & (numbers(fit.runs, "depth") > 0)))


def optimizer_effect(fit: Regression) -> Effect | None:
    """Return the effect of training for longer, if it is known.

    It is not if the check began at the smallest size, and could not afford the largest.
    """
    retrained = numbers(fit.runs, RETRAINED)
    if np.any(retrained > 0):
        checked = share(fit, retrained > 0) > 0
        if checked[0] and not checked[-1]:
            return None
    rounding = np.minimum(fit.runs.error, np.nan_to_num(numbers(fit.runs, "resolution")))
    return effect_of(fit, np.maximum(retrained, rounding))  # below which a gain means nothing


def bound_effect(fit: Regression) -> Effect | None:
    """Return the effect of lifting the bound. A network that never neared it would not change."""
    unbounded = numbers(fit.runs, "unbounded_error")
    retrained = share(fit, unbounded > 0)[fit.logs.k] > 0
    return effect_of(fit, np.where(retrained & ~(unbounded > 0), fit.runs.error, unbounded))


@check(
    "width-limited",
    "doubt",
    "the network is too narrow",
    wider_error=float,
    better_width=float,
    should_grow=bool,
    width_capped=bool,
)
def _width_limited(fit: Regression) -> Iterator[str | Advice]:
    capped = share(fit, numbers(fit.runs, "width_capped") > 0) >= CAPPED_SHARE
    if len(sizes := fit.logs.sizes[capped]):
        yield (
            f"At {fit.axis.at(sizes)}, the widest network that tuning tries keeps winning, so a "
            "wider one may do better. Use smaller sizes, or more noise."
        )
    if (effect := effect_of(fit, numbers(fit.runs, "wider_error"))) is None:
        return
    if effect.shift is None and effect.ratio < WIDTH_RATIO:
        consequence = "so the width limits it"
    elif effect.shift is not None and effect.shift > WIDTH_SHIFT:
        consequence = f"and moves the exponent by {effect.shift:+.2f}: the network is too narrow"
    else:
        return
    width = int(np.nanmax(numbers(fit.runs, "better_width")))
    remedy, raises = f"Try --width {width}.", {"width": width}
    if np.any(numbers(fit.runs, "should_grow") > 0):
        remedy = "Without noise, the width must keep up with n: add --width-growth 1."
        raises = {"width_growth": 1}
    if fit.data.settings.get("solver") == "linear":  # whose small samples would be overfitted
        remedy, raises = "Use --width auto.", {}
    yield Advice(
        f"A wider network at {fit.axis.at([effect.size])} multiplies the error by "
        f"{effect.ratio:.2g}, {consequence}. {remedy}",
        raises,
    )


@check("too-wide", "doubt", "the network overfits the small samples", width=float, descended=bool)
def _too_wide(fit: Regression) -> Iterator[str]:
    """Warn where coefficients near n, as least squares then blows up and steepens the curve."""
    width, settings = numbers(fit.runs, "width"), fit.data.settings  # a run's CSV has no settings
    is_tuned = settings.get("width") == AUTO if settings else len(set(width)) > 1
    is_linear = settings.get("solver") == "linear" if settings else _is_built(fit)
    if is_tuned or not is_linear or fit.axis.name != "samples":
        return
    coefficients = np.where(numbers(fit.runs, "depth") > 2, width**2 / 2, width)
    if len(sizes := fit.runs.size[fit.runs.size < SAMPLES_EACH * coefficients]):
        yield (
            f"At {fit.axis.at(sizes)}, there are under {SAMPLES_EACH} samples for each fitted "
            "coefficient, and no penalty, so the errors are inflated. Use --width auto."
        )


@check(
    "optimizer-limited",
    "doubt",
    "training stopped too early",
    retrained_error=float,
    depth=float,
    lr=float,
    descended=bool,
)
def _optimizer_limited(fit: Regression) -> Iterator[Advice]:
    if (effect := optimizer_effect(fit)) is None:
        return
    is_student = fit.axis.name == "width" and fit.data.settings.get("batch_size")
    least = UNFINISHED_RATIO if is_student else 0
    if effect.shift is not None and effect.shift > OPTIMIZER_SHIFT:
        consequence = (
            f"and moves the exponent by {effect.shift:+.2f}: training stopped too early to trust it"
        )
    elif effect.ratio < (OPTIMIZER_RATIO if effect.shift is None else least):
        consequence = "so training stopped too early to trust this error"
    else:
        return
    how, steps = "Training for longer", _times(fit, "steps", CHECK_FACTOR)
    remedy = f"Try --steps {steps}" if steps else "Try four times the --steps"
    raises = {"steps": steps} if steps else {}
    if fit.axis.name == "width" and _is_built(fit) and not fit.data.settings.get("polish"):
        how, remedy, raises = "Descent", "Add --polish", {"polish": True}
    elif fit.data.settings.get("solver") == "linear":
        how, remedy = "Moving the hidden layers", "Use --solver lm"
    elif fit.data.settings.get("solver") not in (None, "adam", "adamw", "lm"):
        how, remedy = "Going on, with this solver or with Adam,", f"{remedy}, or --solver adam"
    elif fit.data.settings.get("model", "network") != "network":
        remedy += ", and leave any --lr at its default"
    elif fit.axis.name == "width" and np.any(numbers(fit.runs, "lr") > 0):
        remedy += "" if fit.data.settings.get("batch_size") else ", or better --solver lm"
    else:
        remedy += ", and leave --init and any --lr at their defaults"
    yield Advice(
        f"{how} at {fit.axis.at([effect.size])} multiplies the error by {effect.ratio:.2g}, "
        f"{consequence}. {remedy}.",
        raises,
    )


@check(
    "optimizer-unchecked",
    "note",
    "the optimizer was not checked",
    retrained_error=float,
    selection=str,
    penalty=float,
)
def _optimizer_unchecked(fit: Regression) -> Iterator[str]:
    if optimizer_effect(fit):
        return
    settings = fit.data.settings
    checked = fit.data.size[numbers(fit.data, RETRAINED) > 0]
    if len(checked) and not np.any(numbers(fit.runs, RETRAINED) > 0):
        yield (
            f"The optimizer was checked only at {fit.axis.at(checked)}, outside --range. To "
            "check these sizes, measure a sweep that ends at the last of them."
        )
    elif any(c.code == "incomplete" for c in fit.data.cautions):
        return
    elif settings.get("solver") in ("linear", "lm") and settings["check"]:
        yield "These fits are too large to check that moving their hidden layers gains nothing."
    elif is_function(str(settings.get("model"))) and not (
        settings["solver"] or settings.get("data")
    ):
        yield (
            "This model fits itself, so the exponent may be that of its training. Return a torch "
            "module, which ratecli trains and checks with any --solver."
        )
    elif _is_trained(fit):
        yield "Nothing shows that training went on for long enough. Drop --no-check."


def _is_trained(fit: Regression) -> bool:
    """Say whether an optimizer was tuned. A model solved exactly has its own penalty instead."""
    if "check" in (settings := fit.data.settings) and settings["check"] is None:  # an estimator
        return False
    tuned = np.isin(fit.runs.evidence.get("selection", []), SELECTIONS).any()
    return bool(tuned and np.isnan(numbers(fit.runs, "penalty")).all())


@check(
    "bound-active",
    "doubt",
    "the bound on the weights limits the error",
    unbounded_error=float,
    unbounded_norm=float,
)
def _bound_active(fit: Regression) -> Iterator[Advice]:
    if (effect := bound_effect(fit)) and effect.ratio < BOUND_RATIO:
        moves = "" if effect.shift is None else f" and the exponent moves by {effect.shift:+.2f}"
        message = (
            f"The norm bound limits the error: without it, that at {fit.axis.at([effect.size])} "
            f"is {effect.ratio:.2g} times as large{moves}."
        )
        needed = np.nanmax([1, _times(fit, "bound", 2), *numbers(fit.runs, "unbounded_norm")])
        ample = 10.0 ** min(30, math.ceil(math.log10(needed)))
        yield _advising(fit, message, "bound", ample, "Raise --bound, or use --norm none.")


@check("undersampled", "doubt", "there are too few fitting points", fitting_error=float)
def _undersampled(fit: Regression) -> Iterator[Advice]:
    resolution = np.nan_to_num(numbers(fit.runs, "resolution"))
    fitting = np.maximum(numbers(fit.runs, "fitting_error"), resolution)
    gaps = geometric_means(fit, fit.runs.error / np.where(fitting > 0, fitting, np.nan))
    if len(sizes := fit.logs.sizes[gaps > FITTING_GAP]):
        message = (
            f"At {fit.axis.at(sizes)}, the error is up to {np.nanmax(gaps):.3g} times that on the "
            "fitting points, so they limit it, not the width."
        )
        yield _advising(fit, message, "points", _times(fit, "points", 2), "Raise --points.")


@check(
    "series-resolved",
    "rate",
    "at these sizes the target is smoother than stated",
    series_resolved=bool,
)
def _series_resolved(fit: Regression) -> Iterator[str]:
    if len(sizes := fit.runs.size[numbers(fit.runs, "series_resolved") > 0]):
        yield (
            f"At {fit.axis.at(sizes)}, the fit could resolve the last frequency of the "
            "target's series, past which it is smoother than stated. Use smaller sizes or a larger "
            "--smoothness."
        )


@check("truncation-active", "doubt", "the truncation limits the error", target_clipped=bool)
def _truncation_active(fit: Regression) -> Iterator[str]:
    if clipped := np.sum(numbers(fit.runs, "target_clipped") > 0):
        yield (
            f"In {clipped} of {len(fit.runs)} runs the target exceeds the truncation, "
            "which puts a floor under the error. Raise --truncate."
        )


@check("grid-edge", "doubt", "the tuning grid is too narrow", edges=str)
def _grid_edge(fit: Regression) -> Iterator[str]:
    if (edges := fit.runs.evidence.get("edges")) is None:
        return
    for name in "lr", "weight_decay":
        for end in "high", "low":
            edge_share = share(fit, np.strings.find(edges, f"{name}:{end}") >= 0)
            if len(sizes := fit.logs.sizes[edge_share >= EDGE_SHARE]):
                grid, further = fit.data.settings.get(name), f"a {end}er one"
                if grid:
                    further = f"{4 * max(grid) if end == 'high' else min(grid) / 4:.2g}"
                yield (
                    f"At {fit.axis.at(sizes)}, the {end}est {as_flag(name)} keeps "
                    "winning by a clear margin, so a better value may lie beyond the grid. "
                    f"Add {further}, or drop {as_flag(name)}."
                )


@check("optimistic-selection", "note", "the test points chose the winners", selection=str)
def _optimistic_selection(fit: Regression) -> Iterator[str]:
    if np.any(fit.runs.evidence.get("selection", "") == "test"):
        yield (
            "The test points chose the winners, as in the paper, so these errors are optimistic. "
            "Use --select validation for unbiased ones."
        )
