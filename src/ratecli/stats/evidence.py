"""Read the evidence beside a curve's errors, and raise the doubts that any subject may have."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ratecli.arrays import Array, Mask
from ratecli.stats.codes import Caution
from ratecli.stats.regression import Regression
from ratecli.stats.table import BEST, FAILURE, RETRAINED, VALUE, Table

DOUBLE_PRECISION = 1e-14  # below which a table's errors may be rounding alone
_LEARNED = 0.7  # the share of a target's variance, below which a model has begun to learn it
_SLIGHT = 0.02  # of a guess's error; related rows that no test finds can fake so small a gain
_FEW = 5.5  # mistakes
_TARGET = "a target and its samples"


@dataclass(frozen=True)
class Effect:
    """`ratio` is the new error over the old at `size`, where it fell most."""

    size: float
    ratio: float
    shift: float | None  # of the exponent, if there is one


class Advice(NamedTuple):
    """A warning's message, and the higher settings that it advises, for a run to mend itself by."""

    message: str
    raises: Mapping[str, Any] = {}


class Check(NamedTuple):
    """A warning that is raised from the evidence beside a curve's errors."""

    code: str
    rule: Callable[[Regression], Iterator[str | Advice]]  # which yields its messages
    reads: Mapping[str, type]  # the columns of evidence, with their types

    def cautions(self, fit: Regression) -> Iterator[Caution]:
        for found in self.rule(fit):
            message, raises = Advice(found) if isinstance(found, str) else found
            yield Caution(self.code, message, raises=tuple(raises.items()))


def evidence_columns(checks: Sequence[Check]) -> dict[str, type]:
    """Those that a fit keeps, for these checks and for itself."""
    own = dict.fromkeys(("parameters", "cells", "resolution", VALUE, BEST), float) | {FAILURE: str}
    return own | {name: kind for one in checks for name, kind in one.reads.items()}


def optimizer_effect(fit: Regression) -> Effect | None:
    """None if the check began at the smallest size, and could not afford the largest."""
    retrained = numbers(fit.runs, RETRAINED)
    if np.any(retrained > 0):
        checked = share(fit, retrained > 0) > 0
        if checked[0] and not checked[-1]:
            return None
    rounding = np.minimum(fit.runs.error, np.nan_to_num(numbers(fit.runs, "resolution")))
    return effect_of(fit, np.maximum(retrained, rounding))  # below which a gain means nothing


def effect_of(fit: Regression, new_errors: Array) -> Effect | None:
    """Of these errors in place of the runs'. At each size, the known ones stand for all."""
    if not np.any(new_errors > 0):
        return None
    ratios = geometric_means(fit, new_errors / fit.runs.error)
    if is_held_out(fit.data):
        ratios = _beyond_luck(fit, new_errors)
    errors = fit.runs.error * np.nan_to_num(ratios, nan=1)[fit.logs.k]
    moved = fit.refit(replace(fit.runs, error=errors)).alpha
    shift = None if fit.alpha is None or moved is None else moved - fit.alpha
    k = int(np.nanargmin(ratios))
    return Effect(fit.sizes[k], float(ratios[k]), shift)


def _beyond_luck(fit: Regression, new_errors: Array) -> Array:
    """The ratio of the mean errors at each size; 1 if the held-out rows cannot tell them apart."""
    ratios = np.full(len(fit.sizes), np.nan)
    for k, runs in enumerate(fit.logs.by_size):
        if len(known := runs[new_errors[runs] > 0]):
            changes = new_errors[known] - (old := fit.runs.error[known])
            luck = np.nanmax([0, *numbers(fit.runs, "held_out_stderr")[known]])
            if len(known) > 2:
                luck = stdtrit(len(known) - 1, 0.975) * changes.std(ddof=1) / math.sqrt(len(known))
            ratios[k] = 1 + changes.mean() / old.mean() if abs(changes.mean()) > luck else 1
    return ratios


def numbers(runs: Table, column: str) -> Array:
    return runs.evidence.get(column, np.full(len(runs), np.nan))


def draws(data: Table) -> str:
    """What its seeds decide. A seed means the same draw only to curves that agree in this."""
    if is_held_out(data):
        return "the rows of a data set"
    if np.any(numbers(data, "resolution") > 0):
        return _TARGET
    return "a command's draws" if FAILURE in data.evidence else "a table's draws"


def is_held_out(data: Table) -> bool:
    """Whether its errors are those on the held-out rows of a data set."""
    return bool(np.any(numbers(data, "held_out_rows") > 0))


def has_limit(data: Table) -> bool:
    return data.limit is not None or (
        BEST not in data.evidence and not np.isnan(numbers(data, VALUE)).all()
    )


def beats_baseline(fit: Regression) -> bool:
    """Whether the error at the last size is clearly below that of predicting without the inputs.

    Repeats share most of their rows, so the variance is Nadeau and Bengio's.
    """
    if not len(fit.runs):
        return True
    last = fit.runs[fit.logs.by_size[-1]]
    if not is_held_out(fit.data):  # where a constant's error is exact, and may be none at all
        shares = last.error / (numbers(last, "baseline_error") + 1e-300)
        return not _LEARNED < np.mean(shares) ** (1 + (fit.data.metric != "mse")) < 1e6
    gains = numbers(last, "baseline_error") - (
        numbers(last, VALUE) if has_limit(last) else last.error
    )
    if np.isnan(gains).any() or len(gains) < 2:
        return not np.any(gains <= 0)
    share = min(0.5, numbers(last, "held_out_share").mean())
    stderr = gains.std(ddof=1) * math.sqrt(1 / len(gains) + share / (1 - share))
    slight = _SLIGHT * abs(numbers(last, "baseline_error").mean())
    return bool(gains.mean() > max(stdtrit(len(gains) - 1, 0.975) * stderr, slight))


def is_on_known_target(data: Table) -> bool:
    return draws(data) == _TARGET


def share(fit: Regression, rows: Mask) -> Array:
    """The share of each size's runs that are among `rows`."""
    return fit.logs.per_size(rows.astype(float)) / fit.logs.counts


def geometric_means(fit: Regression, values: Array) -> Array:
    """Of the positive values at each size; NaN where there are none."""
    known = values > 0
    totals = fit.logs.per_size(np.log(np.where(known, values, 1)))
    counts = fit.logs.per_size(known.astype(float))
    return np.exp(totals / np.where(counts, counts, np.nan))


def failed(fit: Regression) -> Iterator[Caution]:
    if len(runs := fit.attempts[_have_failed(fit.attempts)]):
        yield Caution(
            "failed",
            f"{len(runs):,} of {len(fit.attempts):,} runs failed ({fit.axis.at(runs.size)}). They "
            f"are left out, which may flatter the rest. At {fit.axis.at(runs.size[:1])}, "
            f"{runs.evidence[FAILURE][0]}. Mend that, or leave such sizes out with --range.",
        )


def _have_failed(runs: Table) -> Mask:
    return np.isnan(runs.error) & (runs.evidence.get(FAILURE, "") != "")


def diverged(fit: Regression) -> Iterator[Caution]:
    if len(sizes := fit.attempts.size[np.isnan(fit.attempts.error) & ~_have_failed(fit.attempts)]):
        yield Caution(
            "diverged",
            f"Training diverged in {len(sizes)} of {len(fit.attempts)} runs "
            f"({fit.axis.at(sizes)}). They are left out, which may flatter the rest. Lower --lr.",
        )


def precision_floor(fit: Regression) -> Iterator[Caution]:
    resolution, orders = (
        numbers(fit.runs, "resolution"),
        -np.diff(fit.centres) / np.diff(fit.logs.x),
    )
    if fit.logs.is_counted:
        yield from _doubtful_zeros(fit)
    elif np.any(resolution > 0):
        if len(sizes := fit.logs.sizes[share(fit, fit.runs.error <= resolution) >= 0.5]):
            yield _at_resolution(fit, f"At {fit.axis.at(sizes)}")
    elif len(orders) and fit.errors[-1] < DOUBLE_PRECISION and orders[-1] <= max(0, *orders) / 4:
        yield Caution(
            "precision-floor",
            f"The last error, {fit.errors[-1]:.2g}, is at the level of rounding and has stopped "
            "falling, so the exponent describes round-off. Leave such sizes out with --range.",
        )


def _doubtful_zeros(fit: Regression) -> Iterator[Caution]:
    """A count of 0 has counts of a few steps beside it."""
    step = np.diff(np.unique(fit.runs.error)).min(initial=1)
    for size, runs in zip(fit.sizes, fit.logs.by_size, strict=True):
        errors, where = np.unique(fit.runs.error[runs]), f"At {fit.axis.at([size])}"
        if not errors.any():
            message = f"{where}, no run makes a mistake. Test on more rows, or use --range."
            yield Caution("precision-floor", message)
            return
        if not errors[0] and errors[1] > _FEW * step:
            message = (
                f"{where}, an error of 0 lies far from the others. If that run failed, rerun it."
            )
            yield Caution("dropped-rows", message)


def _at_resolution(fit: Regression, where: str) -> Caution:
    code, settings = "precision-floor", fit.data.settings
    if fit.data.is_of_shares:
        remedy = "Use --metric log-loss, or raise --held-out."
        return Caution(code, f"{where}, most repeats make no mistake. {remedy}")
    cause = (
        f"{where}, errors reach the least that the arithmetic resolves, so they cannot keep falling"
    )
    if settings.get("dtype") == "float32" and settings.get("device") != "mps":
        return Caution(code, f"{cause}. Use --dtype float64.", raises=(("dtype", "float64"),))
    return Caution(code, f"{cause}. Use smaller sizes or a rougher target. Keep to float64.")
