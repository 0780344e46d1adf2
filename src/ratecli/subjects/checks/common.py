"""The warnings that any curve can carry: runs are missing, or rounding limits the errors."""

from collections.abc import Iterator

import numpy as np

from ratecli.arrays import Mask
from ratecli.stats.codes import KINDS, Caution, Kind
from ratecli.stats.evidence import numbers, share
from ratecli.stats.regression import Regression
from ratecli.stats.table import FAILURE, Table
from ratecli.subjects.checks.declaring import Advice, check

DOUBLE_PRECISION = 1e-14  # below which a table's errors may be rounding alone
_FEW = 5.5  # mistakes
_DIVERGED = Kind("fatal", "runs that diverged are missing")


@check("failed", "fatal", "runs that failed are missing", failure=str)
def _failed(fit: Regression) -> Iterator[str]:
    if len(runs := fit.attempts[_have_failed(fit.attempts)]):
        yield (
            f"{len(runs):,} of {len(fit.attempts):,} runs failed ({fit.axis.at(runs.size)}). They "
            f"are left out, which may flatter the rest. At {fit.axis.at(runs.size[:1])}, "
            f"{runs.evidence[FAILURE][0]}. Mend that, or leave such sizes out with --range."
        )


def _have_failed(runs: Table) -> Mask:
    return np.isnan(runs.error) & (runs.evidence.get(FAILURE, "") != "")


@check("diverged", *_DIVERGED)
def _diverged(fit: Regression) -> Iterator[str]:
    if len(sizes := fit.attempts.size[np.isnan(fit.attempts.error) & ~_have_failed(fit.attempts)]):
        yield (
            f"Training diverged in {len(sizes)} of {len(fit.attempts)} runs "
            f"({fit.axis.at(sizes)}). They are left out, which may flatter the rest. Lower --lr."
        )


def diverged_in_grid(fit: Regression) -> Iterator[Caution]:
    if lost := int(np.isnan(fit.data.error).sum()):
        message = f"{lost:,} runs diverged, and are left out. Lower --lr."
        yield Caution("diverged", message, kind=_DIVERGED)


@check("dropped-rows", *KINDS["dropped-rows"])
def _doubtful_zeros(fit: Regression) -> Iterator[str]:
    """Find errors of 0 that may stand for failures: a true count of 0 has small ones beside it."""
    if not fit.logs.is_counted:
        return
    step = np.diff(np.unique(fit.runs.error)).min(initial=1)
    for size, runs in zip(fit.sizes, fit.logs.by_size, strict=True):
        if not (errors := np.unique(fit.runs.error[runs])).any():
            return
        if not errors[0] and errors[1] > _FEW * step:
            yield (
                f"At {fit.axis.at([size])}, an error of 0 lies far from the others. If that run "
                "failed, rerun it."
            )


@check("precision-floor", "rate", "rounding limits the error", resolution=float)
def _precision_floor(fit: Regression) -> Iterator[str | Advice]:
    resolution = numbers(fit.runs, "resolution")
    orders = -np.diff(fit.centres) / np.diff(fit.logs.x)
    if fit.logs.is_counted:
        if len(sizes := fit.logs.sizes[share(fit, fit.runs.error > 0) == 0]):
            where = fit.axis.at(sizes[:1])
            yield f"At {where}, no run makes a mistake. Test on more rows, or use --range."
    elif np.any(resolution > 0):
        if len(sizes := fit.logs.sizes[share(fit, fit.runs.error <= resolution) >= 0.5]):
            yield _at_resolution(fit.data, f"At {fit.axis.at(sizes)}")
    elif len(orders) and fit.errors[-1] < DOUBLE_PRECISION and orders[-1] <= max(0, *orders) / 4:
        yield (
            f"The last error, {fit.errors[-1]:.2g}, is at the level of rounding and has stopped "
            "falling, so the exponent describes round-off. Leave such sizes out with --range."
        )


def _at_resolution(data: Table, where: str) -> str | Advice:
    if data.is_of_shares:
        return f"{where}, most repeats make no mistake. Use --metric log-loss, or raise --held-out."
    cause = (
        f"{where}, errors reach the least that the arithmetic resolves, so they cannot keep falling"
    )
    if data.settings.get("dtype") == "float32" and data.settings.get("device") != "mps":
        return Advice(f"{cause}. Use --dtype float64.", {"dtype": "float64"})
    return f"{cause}. Use smaller sizes or a rougher target. Keep to float64."
