"""The warnings about learning from samples, most of which only a data set can raise."""

from collections.abc import Iterator

import numpy as np

from ratecli.stats.evidence import beats_baseline, has_limit, is_held_out, numbers, share
from ratecli.stats.regression import Regression
from ratecli.stats.table import VALUE
from ratecli.subjects.checks.declaring import NEAR_THE_LEAST, check

LIMIT_MARGIN = 2  # standard errors of the held-out error


@check("noise-floor", "rate", "the error includes the noise in the data", held_out_rows=float)
def _noise_floor(fit: Regression) -> Iterator[str]:
    if is_held_out(fit.data) and fit.options.no_floor and not has_limit(fit.data):
        yield (
            "The error on held-out rows includes their noise, which no model removes, so it "
            "levels off and the exponent is too low. Drop --no-floor, or give that level with "
            "--limit: for mse, the variance of the noise."
        )


@check(
    "nothing-learned",
    "rate",
    "the model does no better than a guess",
    baseline_error=float,
    held_out_share=float,
    rows_per_input=float,
)
def _nothing_learned(fit: Regression) -> Iterator[str]:
    if not beats_baseline(fit):
        last = fit.runs[fit.logs.by_size[-1]]
        baselines = numbers(last, "baseline_error")
        remedy = "Use more samples or fewer inputs, or try another model."
        if fit.data.metric == "error-rate" and baselines.max() < 0.3:
            remedy = "The classes are imbalanced, so --metric log-loss may show some skill."
        yield (
            f"At {fit.axis.at(fit.sizes[-1:])}, the model is hardly better than a guess, whose "
            f"error is {baselines.mean():.3g}. {remedy}"
        )


@check(
    "split-undeclared",
    "doubt",
    "related rows may flatter the error",
    other_split=str,
    on_random_rows=float,
    on_blocks=float,
)
def _split_undeclared(fit: Regression) -> Iterator[str]:
    if flag := next(iter(fit.runs.evidence.get("other_split", ())), ""):
        random, blocks = (numbers(fit.runs, name)[0] for name in ("on_random_rows", "on_blocks"))
        yield (
            f"Rows depend on each other. A quick model has the error {random:.3g} on random rows, "
            f"as they are split here, and {blocks:.3g} on whole blocks of them. For new subjects "
            f"or times, add {flag}. For new rows like these, add --group none."
        )


@check(
    "exact-response",
    "doubt",
    "inputs give the response exactly",
    exact_error=float,
    exact_inputs=str,
)
def _exact_response(fit: Regression) -> Iterator[str]:
    if np.isnan(rounding := numbers(fit.runs, "exact_error")).all():
        return
    if names := str(fit.runs.evidence.get("exact_inputs", [""])[0]):
        yield (
            f"The response follows exactly from {names}, so the model has only a formula to find. "
            "If those would not be known before the response, leave them out with --ignore."
        )
    elif fit.errors[-1] < NEAR_THE_LEAST * np.nanmax(rounding):
        yield "The inputs give the response exactly, so these errors are only the file's rounding."


@check(
    "near-limit",
    "fatal",
    "the error is too near its limit to measure",
    held_out_rows=float,
    held_out_stderr=float,
)
def _near_limit(fit: Regression) -> Iterator[str]:
    if not (is_held_out(fit.data) and has_limit(fit.data)):
        return
    below = numbers(fit.runs, VALUE) < (fit.data.limit or 0)
    unclear = below | (fit.runs.error < LIMIT_MARGIN * numbers(fit.runs, "held_out_stderr"))
    if len(sizes := fit.logs.sizes[share(fit, unclear) >= 0.5]):
        yield (
            f"At {fit.axis.at(sizes)}, the error is below --limit, or within the luck of the "
            "held-out rows above it. Check the limit, leave such sizes out with --range, or raise "
            "--held-out."
        )
