"""The evidence that a network's job records, and the doubts that it raises about the errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ratecli.stats.cautions import Checks
from ratecli.stats.codes import Caution
from ratecli.stats.evidence import (
    Effect,
    effect_of,
    geometric_means,
    numbers,
    optimizer_effect,
    share,
)
from ratecli.stats.regression import Regression
from ratecli.stats.table import VALUE
from ratecli.wording import flag

OPTIMIZER_SHIFT = 0.05  # of the exponent
OPTIMIZER_RATIO = 0.84  # of the error at a lone size; over four doublings, the same shift
WIDTH_SHIFT, WIDTH_RATIO = 0.07, 0.78  # likewise; a wider network also has other luck
BOUND_RATIO = 0.7
SHALLOW_RATIO = 1 / 3  # of the deep network's error
NEAR_THE_LEAST = 10  # times the lower bound
FITTING_GAP = 1.5
LIMIT_MARGIN = 2  # standard errors of the held-out error
EDGE_SHARE = 0.75  # of the repeats at one size
SELECTIONS = "validation", "holdout", "test"


@dataclass(frozen=True)
class Evidence:
    """What a row holds beside its error."""

    parameters: int | None = None
    norm_linf: float | None = None
    norm_l2: float | None = None
    lr: float | None = None
    weight_decay: float | None = None
    selection: str | None = None  # the data that chose among the candidates
    edges: str = ""  # the ends of the grid that held the winner back, as in "lr:high lr:low"
    retrained_error: float | None = None  # after more optimization
    unbounded_error: float | None = None  # without the norm bound, if the network felt it
    fitting_error: float | None = None  # on the points that it was fitted to, against width
    resolution: float | None = None  # the least error that the arithmetic resolves
    series_resolved: bool = False  # whether this size could resolve the end of the target's series
    target_clipped: bool = False  # whether the target exceeds the network's truncation
    depth: int | None = None
    pieces: int | None = None  # of a piecewise linear network on a line
    cells: int | None = None  # the K of a construction
    lower_bound: float | None = None  # on the error of any network of this shape, if one is known
    shallow_error: float | None = None  # of depth 2, at the same width or number of parameters
    depth_unused: bool = False  # whether it is no better than depth 3, whose rate is lower
    wider_error: float | None = None  # the least that doubling the width again and again gave
    better_width: int | None = None  # the --width that gave it
    should_grow: bool = False  # whether the width must keep up with n, as there is no noise


FROM_CHECKS = "retrained_error", "wider_error", "better_width", "should_grow"


def bound_effect(fit: Regression) -> Effect | None:
    """A network that was not retrained never came near its bound, so it would not change."""
    unbounded = numbers(fit.runs, "unbounded_error")
    retrained = share(fit, unbounded > 0)[fit.logs.k] > 0
    return effect_of(fit, np.where(retrained & ~(unbounded > 0), fit.runs.error, unbounded))


def width_effect(fit: Regression) -> Effect | None:
    return effect_of(fit, numbers(fit.runs, "wider_error"))


def _optimizer(fit: Regression) -> Iterator[Caution]:
    if (effect := optimizer_effect(fit)) is None:
        if len(checked := fit.data.size[numbers(fit.data, "retrained_error") > 0]):
            yield Caution(
                "optimizer-unchecked",
                f"The optimizer was checked only at {fit.axis.at(checked)}, outside --range. To "
                "check these sizes, measure a sweep that ends at the last of them.",
            )
        elif _is_trained(fit) and not any(c.code == "incomplete" for c in fit.data.cautions):
            yield Caution(
                "optimizer-unchecked",
                "Nothing shows that training went on for long enough. Drop --no-check.",
            )
        return
    if effect.shift is None and effect.ratio < OPTIMIZER_RATIO:
        consequence = "so training stopped too early to trust this error"
    elif effect.shift is not None and effect.shift > OPTIMIZER_SHIFT:
        consequence = (
            f"and moves the exponent by {effect.shift:+.2f}: training stopped too early to trust it"
        )
    else:
        return
    remedy = "Try four times the --steps, and leave --init and any --lr at their defaults."
    if not np.any(numbers(fit.runs, "depth") > 0) and "depth" in fit.runs.evidence:  # a module
        remedy = "Try four times the --steps, and leave any --lr at its default."
    elif fit.axis.name == "width" and np.any(numbers(fit.runs, "lr") > 0):
        remedy = "Use --solver lm."
    yield Caution(
        "optimizer-limited",
        f"Training for longer at {fit.axis.at([effect.size])} multiplies the error by "
        f"{effect.ratio:.2g}, {consequence}. {remedy}",
    )


def _is_trained(fit: Regression) -> bool:
    """A model that is solved exactly has a penalty of its own, and no optimizer to doubt."""
    tuned = np.isin(fit.runs.evidence.get("selection", []), SELECTIONS).any()
    return bool(tuned and np.isnan(numbers(fit.runs, "penalty")).all())


def _width(fit: Regression) -> Iterator[Caution]:
    if (effect := width_effect(fit)) is None:
        return
    if effect.shift is None and effect.ratio < WIDTH_RATIO:
        consequence = "so the width limits it"
    elif effect.shift is not None and effect.shift > WIDTH_SHIFT:
        consequence = f"and moves the exponent by {effect.shift:+.2f}: the network is too narrow"
    else:
        return
    remedy = f"Try --width {np.nanmax(numbers(fit.runs, 'better_width')):.0f}."
    if np.any(numbers(fit.runs, "should_grow") > 0):
        remedy = "Without noise, the width must keep up with n: add --width-growth 1."
    yield Caution(
        "width-limited",
        f"A wider network at {fit.axis.at([effect.size])} multiplies the error by "
        f"{effect.ratio:.2g}, {consequence}. {remedy}",
    )


def _deep(fit: Regression) -> Iterator[Caution]:
    """Retraining seldom leaves a deep network's local optimum, so other networks must show it."""
    runs = fit.runs
    deep = (numbers(runs, "depth") > 2) & (numbers(runs, "fitting_error") > 0)
    if not deep.any():
        return
    if geometric_means(fit, runs.error / numbers(runs, "lower_bound"))[-1] < NEAR_THE_LEAST:
        return
    shallow = np.maximum(numbers(runs, "shallow_error"), numbers(runs, "resolution"))
    if (effect := effect_of(fit, shallow)) is None:
        cause = "These deep networks were never compared with shallower ones"
        remedy = "Measure them again with this release."
    elif effect.ratio < SHALLOW_RATIO:
        cause = (
            f"At {fit.axis.at([effect.size])}, a network of depth 2 that is no larger has "
            f"{effect.ratio:.2g} times the error"
        )
        remedy = "Leave --solver and --init at their defaults, or report it as this training's."
    elif np.mean(numbers(runs, "depth_unused") > 0) >= 0.5:
        cause = "The errors are those of depth 3, where this activation's rate is capped lower"
        remedy = "Report it as the exponent of depth 3."
    else:
        return
    yield Caution(
        "local-optimum", f"{cause}, so the best networks may converge faster than these. {remedy}"
    )


def _bound(fit: Regression) -> Iterator[Caution]:
    if (effect := bound_effect(fit)) and effect.ratio < BOUND_RATIO:
        moves = "" if effect.shift is None else f" and the exponent moves by {effect.shift:+.2f}"
        yield Caution(
            "bound-active",
            f"The norm bound limits the error: without it, that at {fit.axis.at([effect.size])} "
            f"is {effect.ratio:.2g} times as large{moves}. Raise --bound, or use --norm none.",
        )


def _undersampled(fit: Regression) -> Iterator[Caution]:
    resolution = np.nan_to_num(numbers(fit.runs, "resolution"))
    fitting = np.maximum(numbers(fit.runs, "fitting_error"), resolution)
    gaps = geometric_means(fit, fit.runs.error / np.where(fitting > 0, fitting, np.nan))
    if len(sizes := fit.logs.sizes[gaps > FITTING_GAP]):
        yield Caution(
            "undersampled",
            f"At {fit.axis.at(sizes)}, the error is up to {np.nanmax(gaps):.3g} times that on the "
            "fitting points, so they limit it, not the width. Raise --points.",
        )


def _truncation(fit: Regression) -> Iterator[Caution]:
    if clipped := np.sum(numbers(fit.runs, "target_clipped") > 0):
        yield Caution(
            "truncation-active",
            f"In {clipped} of {len(fit.runs)} runs the target exceeds the truncation, "
            "which puts a floor under the error. Raise --truncate.",
        )


def _series(fit: Regression) -> Iterator[Caution]:
    if len(sizes := fit.runs.size[numbers(fit.runs, "series_resolved") > 0]):
        yield Caution(
            "series-resolved",
            f"At {fit.axis.at(sizes)}, the fit could resolve the last frequency of the "
            "target's series, past which it is smoother than stated. Use smaller sizes or a larger "
            "--smoothness.",
        )


def _grid_edges(fit: Regression) -> Iterator[Caution]:
    if (edges := fit.runs.evidence.get("edges")) is None:
        return
    for name in "lr", "weight_decay":
        for end in "high", "low":
            edge_share = share(fit, np.strings.find(edges, f"{name}:{end}") >= 0)
            if len(sizes := fit.logs.sizes[edge_share >= EDGE_SHARE]):
                yield Caution(
                    "grid-edge",
                    f"At {fit.axis.at(sizes)}, the {end}est {flag(name)} keeps "
                    "winning by a clear margin, so a better value may lie beyond the grid. "
                    f"Add a {end}er one, or drop {flag(name)}.",
                )


def _selection(fit: Regression) -> Iterator[Caution]:
    if np.any(fit.runs.evidence.get("selection", "") == "test"):
        yield Caution(
            "optimistic-selection",
            "The test points chose the winners, as in the paper, so these errors are optimistic. "
            "Use --select validation for unbiased ones.",
        )


def _held_out(fit: Regression) -> Iterator[Caution]:
    if not np.any(numbers(fit.runs, "held_out_rows") > 0):
        return
    if np.isnan(values := numbers(fit.runs, VALUE)).all() and fit.data.limit is None:
        if not fit.options.floor:
            yield Caution(
                "noise-floor",
                "The error on held-out rows includes their noise, which no model removes, so it "
                "levels off and the exponent is too low. Add --floor to estimate that level, or "
                "--limit if you know it: for mse, the variance of the noise.",
            )
        return
    below = values < (fit.data.limit or 0)
    unclear = below | (fit.runs.error < LIMIT_MARGIN * numbers(fit.runs, "held_out_stderr"))
    if len(sizes := fit.logs.sizes[share(fit, unclear) >= 0.5]):
        yield Caution(
            "near-limit",
            f"At {fit.axis.at(sizes)}, the error is below --limit, or within the luck of the "
            "held-out rows above it. Check the limit, leave such sizes out with --range, or raise "
            "--held-out.",
        )


CHECKS = Checks(
    dict.fromkeys(("parameters", "lr", "resolution", "cells", "depth", "lower_bound"), float)
    | {f"{name}_error": float for name in ("retrained", "unbounded", "fitting", "shallow")}
    | dict.fromkeys(("penalty", "held_out_rows", "held_out_stderr", VALUE), float)
    | {"wider_error": float, "better_width": float, "should_grow": bool}
    | dict.fromkeys(("series_resolved", "target_clipped", "depth_unused"), bool)
    | dict.fromkeys(("selection", "edges"), str),
    (
        _width,
        _optimizer,
        _deep,
        _bound,
        _undersampled,
        _series,
        _truncation,
        _grid_edges,
        _selection,
        _held_out,
    ),
)
