"""Results as CSV, with every digit."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from typing import Any

import numpy as np

from ratecli.rates.measurements import Measurement
from ratecli.report.as_json import fit_fields
from ratecli.report.results import Sweep
from ratecli.targets.base import Array

_FIT_COLUMNS = (
    *("label", "against", "metric", "alpha", "ci_low", "ci_high", "level", "stderr", "df"),
    *("constant", "size_min", "size_max", "repeats", "warnings"),
)


def measurements(sweep: Sweep) -> str:
    rows = (astuple(row) for curve in sweep.curves for row in curve.fit.rows)
    return _table([field.name for field in fields(Measurement)], rows)


def fits(sweep: Sweep) -> str:
    rows = []
    for curve in sweep.curves:
        row = fit_fields(curve)
        row["ci_low"], row["ci_high"] = row["ci"] or (None, None)
        row["size_min"], row["size_max"] = (
            min(row["sizes"], default=None),
            max(row["sizes"], default=None),
        )
        row["warnings"] = " ".join(caution.code for caution in curve.cautions)
        rows.append([row[name] for name in _FIT_COLUMNS])
    return _table(_FIT_COLUMNS, rows)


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
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell
    return cell
