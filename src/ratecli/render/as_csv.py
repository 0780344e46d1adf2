"""Results as CSV, with every digit."""

from dataclasses import asdict
from itertools import zip_longest

import numpy as np

from ratecli.arrays import Array
from ratecli.render import forecasts, words
from ratecli.render.as_json import comparison_fields, fit_fields, term_fields
from ratecli.runs.encoding import csv_text, measurements_csv
from ratecli.study.analysis import Analysis

_FIT_COLUMNS = (
    *("label", "against", "metric", "alpha", "ci_low", "ci_high", "level", "stderr", "df"),
    *("constant", "size_min", "size_max", "repeats", "warnings"),
    *("method", "average", "floor", "last_local_order", "trusted"),
)
_COMPARISON_COLUMNS = "baseline", "difference", "difference_low", "difference_high", "p", "verdict"


def text(analysis: Analysis) -> str:
    return measurements_csv(analysis.rows) if analysis.shows_errors else _fits(analysis)


def _fits(analysis: Analysis) -> str:
    """Write a row for each exponent, with its difference from the first arm in a comparison."""
    names = _FIT_COLUMNS + (_COMPARISON_COLUMNS if analysis.comparisons else ())
    baselines = {pair.b: pair for pair in reversed(analysis.comparisons)}
    rows = []
    for curve in analysis.curves:
        fit, row = curve.fit, fit_fields(curve)
        row["warnings"] = " ".join(words.codes(fit))
        row["last_local_order"] = next(reversed(row["local_orders"]), None)
        if pair := baselines.get(fit):
            row = comparison_fields(pair) | row | {"baseline": pair.a.label}
            row["difference_low"], row["difference_high"] = pair.interval or (None, None)
        more = forecasts.cells(row)
        names += tuple(name for name in more if name not in names)
        for term, ends in list(zip_longest(fit.terms, fit.ends)) or [(None, None)]:
            row |= {"size_min": min(ends), "size_max": max(ends)} if ends else {}
            row |= term_fields(term, fit.level) | asdict(term.estimate) if term else {}
            row["ci_low"], row["ci_high"] = row["ci"] or (None, None)
            rows.append(row | more)
    return csv_text(names, ([row.get(name) for name in names] for row in rows))


def sample(x: Array, y: Array) -> str:
    header = [*(f"x{axis + 1}" for axis in range(x.shape[1])), "y"]
    return csv_text(header, np.column_stack([x, y]).tolist())
