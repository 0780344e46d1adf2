"""Results as CSV, with every digit."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

import numpy as np

from ratecli.arrays import Array
from ratecli.rates.measurements import GUARDED, Measurement
from ratecli.report import words
from ratecli.report.as_json import comparison_fields, fit_fields
from ratecli.report.results import Sweep

_FIT_COLUMNS = (
    *("label", "against", "metric", "alpha", "ci_low", "ci_high", "level", "stderr", "df"),
    *("constant", "size_min", "size_max", "repeats", "warnings"),
    *("method", "average", "floor", "last_local_order"),
)
_COMPARISON_COLUMNS = "baseline", "difference", "difference_low", "difference_high", "p", "verdict"


def measurements(sweep: Sweep) -> str:
    return rows(row for curve in sweep.curves for row in curve.rows)


def rows(measured: Iterable[Measurement]) -> str:
    names = [field.name for field in fields(Measurement)]
    return _table(names, map(attrgetter(*names), measured))


def fits(sweep: Sweep) -> str:
    """In a comparison, each row also has its difference from the first arm."""
    names = _FIT_COLUMNS + (_COMPARISON_COLUMNS if sweep.comparisons else ())
    baselines = {pair.b: pair for pair in reversed(sweep.comparisons)}
    rows = []
    for curve in sweep.curves:
        fit, row = curve.fit, fit_fields(curve)
        row["ci_low"], row["ci_high"] = fit.interval or (None, None)
        row["size_min"], row["size_max"] = (
            min(fit.sizes, default=None),
            max(fit.sizes, default=None),
        )
        row["warnings"] = " ".join(words.codes(fit))
        row["last_local_order"] = next(reversed(row["local_orders"]), None)
        if pair := baselines.get(fit):
            row |= comparison_fields(pair) | {"baseline": pair.a.label}
            row["difference_low"], row["difference_high"] = pair.interval or (None, None)
        rows.append([row.get(name) for name in names])
    return _table(names, rows)


def sample(x: Array, y: Array) -> str:
    header = [*(f"x{axis + 1}" for axis in range(x.shape[1])), "y"]
    return _table(header, np.column_stack([x, y]).tolist())


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, and a reader skip a # line."""
    if isinstance(cell, str):
        text = cell.replace("\r", "\n")  # which the writer quotes
        return "'" + text if re.match(GUARDED, text) else text
    return cell
