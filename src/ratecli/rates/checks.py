"""The doubts that a sweep's own evidence raises about its errors, and what retraining did."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ratecli.arrays import Array, Mask
from ratecli.rates.codes import Caution
from ratecli.rates.measurements import Measurements
from ratecli.wording import flag

if TYPE_CHECKING:
    from ratecli.rates.fit import Fit

OPTIMIZER_SHIFT = 0.05  # of the exponent
OPTIMIZER_RATIO = 0.84  # of the error at a lone size; over four doublings, the same shift
BOUND_RATIO = 0.7
SHALLOW_RATIO = 1 / 3  # of the deep network's error
NEAR_THE_LEAST = 10  # times the lower bound
FITTING_GAP = 1.5
EDGE_SHARE = 0.75  # of the repeats at one size
DOUBLE_PRECISION = 1e-14  # below which a table's errors may be rounding alone


@dataclass(frozen=True)
class Effect:
    """`ratio` is the new error over the old at `size`, where it fell most."""

    size: float
    ratio: float
    shift: float | None  # of the exponent, if there is one


def measurement_cautions(fit: Fit) -> list[Caution]:
    rules = [_diverged, _precision]
    if fit.data.evidence:
        rules += [_optimizer, _deep, _bound, _undersampled, _series, _truncation]
        rules += [_grid_edges, _selection]
    return [caution for rule in rules for caution in rule(fit)]


def optimizer_effect(fit: Fit) -> Effect | None:
    """The seeds that were retrained stand for all."""
    return _effect(fit, _numbers(fit.runs, "retrained_error"))


def bound_effect(fit: Fit) -> Effect | None:
    """A network that was not retrained never came near its bound, so it would not change."""
    unbounded = _numbers(fit.runs, "unbounded_error")
    retrained = _share(fit, unbounded > 0)[fit.logs.k] > 0
    return _effect(fit, np.where(retrained & ~(unbounded > 0), fit.runs.error, unbounded))


def _effect(fit: Fit, new_errors: Array) -> Effect | None:
    if not np.any(new_errors > 0):
        return None
    ratios = _geometric_means(fit, new_errors / fit.runs.error)
    errors = fit.runs.error * np.nan_to_num(ratios, nan=1)[fit.logs.k]
    moved = fit.refit(replace(fit.runs, error=errors)).alpha
    shift = None if fit.alpha is None or moved is None else moved - fit.alpha
    k = int(np.nanargmin(ratios))
    return Effect(fit.sizes[k], float(ratios[k]), shift)


def _numbers(runs: Measurements, column: str) -> Array:
    return runs.evidence.get(column, np.full(len(runs), np.nan))


def _share(fit: Fit, rows: Mask) -> Array:
    """The share of each size's runs that are among `rows`."""
    return fit.logs.per_size(rows.astype(float)) / fit.logs.counts


def _geometric_means(fit: Fit, values: Array) -> Array:
    """Of the positive values at each size; NaN where there are none."""
    known = values > 0
    totals = fit.logs.per_size(np.log(np.where(known, values, 1)))
    counts = fit.logs.per_size(known.astype(float))
    return np.exp(totals / np.where(counts, counts, np.nan))


def _diverged(fit: Fit) -> Iterator[Caution]:
    if len(sizes := fit.attempts.size[np.isnan(fit.attempts.error)]):
        yield Caution(
            "diverged",
            f"Training diverged in {len(sizes)} of {len(fit.attempts)} runs "
            f"({fit.axis.at(sizes)}). They are left out, which may flatter the rest. Lower --lr.",
        )


def _optimizer(fit: Fit) -> Iterator[Caution]:
    if (effect := optimizer_effect(fit)) is None:
        if len(checked := fit.data.size[_numbers(fit.data, "retrained_error") > 0]):
            yield Caution(
                "optimizer-unchecked",
                f"The optimizer was checked only at {fit.axis.at(checked)}, outside --range. To "
                "check these sizes, measure a sweep that ends at the last of them.",
            )
        return
    if effect.shift is None and effect.ratio < OPTIMIZER_RATIO:
        consequence = "so the error is partly the optimizer's"
    elif effect.shift is not None and effect.shift > OPTIMIZER_SHIFT:
        consequence = f"which moves the exponent by {effect.shift:+.2f}: it is the optimizer's too"
    else:
        return
    remedy = "Raise --steps, and leave --init and any --lr at their defaults."
    if fit.axis.name == "width" and np.any(_numbers(fit.runs, "lr") > 0):
        remedy = "Use --solver lm."
    yield Caution(
        "optimizer-limited",
        f"More optimization at {fit.axis.at([effect.size])} multiplies the error by "
        f"{effect.ratio:.2g}, {consequence}. {remedy}",
    )


def _deep(fit: Fit) -> Iterator[Caution]:
    """Retraining seldom leaves a deep network's local optimum, so other networks must show it."""
    runs = fit.runs
    deep = (_numbers(runs, "depth") > 2) & (_numbers(runs, "fitting_error") > 0)
    if not deep.any():
        return
    if _geometric_means(fit, runs.error / _numbers(runs, "lower_bound"))[-1] < NEAR_THE_LEAST:
        return
    shallow = np.maximum(_numbers(runs, "shallow_error"), _numbers(runs, "resolution"))
    if (effect := _effect(fit, shallow)) is None:
        cause = "These deep networks were never compared with shallower ones"
        remedy = "Measure them again with this release."
    elif effect.ratio < SHALLOW_RATIO:
        cause = (
            f"At {fit.axis.at([effect.size])}, a network of depth 2 that is no larger has "
            f"{effect.ratio:.2g} times the error"
        )
        remedy = "Leave --solver and --init at their defaults, or report it as this training's."
    elif np.mean(_numbers(runs, "depth_unused") > 0) >= 0.5:
        cause = "The errors are those of depth 3, where this activation's rate is capped lower"
        remedy = "Report it as the exponent of depth 3."
    else:
        return
    yield Caution(
        "local-optimum", f"{cause}, so the best networks may converge faster than these. {remedy}"
    )


def _bound(fit: Fit) -> Iterator[Caution]:
    if (effect := bound_effect(fit)) and effect.ratio < BOUND_RATIO:
        moves = "" if effect.shift is None else f" and the exponent moves by {effect.shift:+.2f}"
        yield Caution(
            "bound-active",
            f"The norm bound limits the error: without it, that at {fit.axis.at([effect.size])} "
            f"is {effect.ratio:.2g} times as large{moves}. Raise --bound, or use --norm none.",
        )


def _precision(fit: Fit) -> Iterator[Caution]:
    resolution, orders = _numbers(fit.runs, "resolution"), fit.local_orders
    if np.any(resolution > 0):
        if len(sizes := fit.logs.sizes[_share(fit, fit.runs.error <= resolution) >= 0.5]):
            yield Caution(
                "precision-floor",
                f"At {fit.axis.at(sizes)}, errors reach the least that the arithmetic resolves, so "
                "they cannot keep falling. Use smaller sizes or a rougher target. Keep to float64.",
            )
    elif len(orders) and fit.errors[-1] < DOUBLE_PRECISION and orders[-1] <= max(0, *orders) / 4:
        yield Caution(
            "precision-floor",
            f"The last error, {fit.errors[-1]:.2g}, is at the level of rounding and has stopped "
            "falling, so the exponent describes round-off. Leave such sizes out with --range.",
        )


def _undersampled(fit: Fit) -> Iterator[Caution]:
    resolution = np.nan_to_num(_numbers(fit.runs, "resolution"))
    fitting = np.maximum(_numbers(fit.runs, "fitting_error"), resolution)
    gaps = _geometric_means(fit, fit.runs.error / np.where(fitting > 0, fitting, np.nan))
    if len(sizes := fit.logs.sizes[gaps > FITTING_GAP]):
        yield Caution(
            "undersampled",
            f"At {fit.axis.at(sizes)}, the error is up to {np.nanmax(gaps):.3g} times that on the "
            "fitting points, so they limit it, not the width. Raise --points.",
        )


def _truncation(fit: Fit) -> Iterator[Caution]:
    if clipped := np.sum(_numbers(fit.runs, "target_clipped") > 0):
        yield Caution(
            "truncation-active",
            f"In {clipped} of {len(fit.runs)} runs the target exceeds the truncation, "
            "which puts a floor under the error. Raise --truncate.",
        )


def _series(fit: Fit) -> Iterator[Caution]:
    if len(sizes := fit.runs.size[_numbers(fit.runs, "series_resolved") > 0]):
        yield Caution(
            "series-resolved",
            f"At {fit.axis.at(sizes)}, the network could resolve the last frequency of the "
            "target's series, past which it is smoother than stated. Use smaller sizes or a larger "
            "--smoothness.",
        )


def _grid_edges(fit: Fit) -> Iterator[Caution]:
    if (edges := fit.runs.evidence.get("edges")) is None:
        return
    for name in "lr", "weight_decay":
        for end in "high", "low":
            share = _share(fit, np.strings.find(edges, f"{name}:{end}") >= 0)
            if len(sizes := fit.logs.sizes[share >= EDGE_SHARE]):
                yield Caution(
                    "grid-edge",
                    f"At {fit.axis.at(sizes)}, the {end}est {flag(name)} keeps "
                    "winning by a clear margin, so a better value may lie beyond the grid. "
                    f"Add a {end}er one.",
                )


def _selection(fit: Fit) -> Iterator[Caution]:
    if np.any(fit.runs.evidence.get("selection", "") == "test"):
        yield Caution(
            "optimistic-selection",
            "The test points chose the winners, as in the paper, so these errors are optimistic. "
            "Use --select validation for unbiased ones.",
        )
