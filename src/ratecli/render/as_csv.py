"""Results as CSV, with every digit."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

import numpy as np

from ratecli.arrays import Array
from ratecli.core.analysis import Analysis
from ratecli.render import forecasts, joint, words
from ratecli.render.as_json import comparison_fields, fit_fields
from ratecli.render.layout import printable
from ratecli.stats.table import GUARDED, OWN_COLUMNS, Row, plain_size

_FIT_COLUMNS = (
    *("label", "against", "metric", "alpha", "ci_low", "ci_high", "level", "stderr", "df"),
    *("constant", "size_min", "size_max", "repeats", "warnings"),
    *("method", "average", "floor", "last_local_order", "trusted"),
)
_COMPARISON_COLUMNS = "baseline", "difference", "difference_low", "difference_high", "p", "verdict"


def text(analysis: Analysis) -> str:
    if analysis.shows_errors:
        return rows([row for curve in analysis.curves for row in curve.rows])
    return _terms(analysis) if analysis.surfaces else _fits(analysis)


def rows(measured: Sequence[Row]) -> str:
    cells = [row.cells() for row in measured]
    names = list(dict.fromkeys(chain(OWN_COLUMNS, *cells)))
    return _table(names, (list(map(row.get, names)) for row in cells))


def _fits(analysis: Analysis) -> str:
    """In a comparison, each row also has its difference from the first arm."""
    names = _FIT_COLUMNS + (_COMPARISON_COLUMNS if analysis.comparisons else ())
    baselines = {pair.b: pair for pair in reversed(analysis.comparisons)}
    rows = []
    for curve in analysis.curves:
        fit, row = curve.fit, fit_fields(curve)
        row["ci_low"], row["ci_high"] = fit.interval or (None, None)
        row["size_min"], row["size_max"] = (
            min(fit.sizes, default=None),
            max(fit.sizes, default=None),
        )
        row["warnings"] = " ".join(words.codes(fit))
        row["last_local_order"] = next(reversed(row["local_orders"]), None)
        if pair := baselines.get(fit):
            row = comparison_fields(pair) | row | {"baseline": pair.a.label}
            row["difference_low"], row["difference_high"] = pair.interval or (None, None)
        more = forecasts.cells(row)
        names += tuple(name for name in more if name not in names)
        rows.append(row | more)
    return _table(names, ([row.get(name) for name in names] for row in rows))


def _terms(analysis: Analysis) -> str:
    """A row for each of the joint law's two sizes."""
    rows = []
    for surface in analysis.surfaces:
        fit, fields = surface.fit, joint.fields(surface)
        more = forecasts.cells(fields)
        for term, (_, estimate, _), sizes in zip(
            fields["terms"], fit.terms, fit.points.T, strict=True
        ):
            row = fields | term | asdict(estimate) | {"warnings": " ".join(words.codes(fit))}
            row["ci_low"], row["ci_high"] = term["ci"] or (None, None)
            row["size_min"], row["size_max"] = plain_size(sizes.min()), plain_size(sizes.max())
            rows.append([*map(row.get, _FIT_COLUMNS), *more.values()])
    return _table([*_FIT_COLUMNS, *more], rows)


def sample(x: Array, y: Array) -> str:
    header = [*(f"x{axis + 1}" for axis in range(x.shape[1])), "y"]
    return _table(header, np.column_stack([x, y]).tolist())


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, and a reader skip a # line."""
    if isinstance(cell, str):
        text = printable(cell)
        return "'" + text if re.match(GUARDED, text) else text
    return cell
