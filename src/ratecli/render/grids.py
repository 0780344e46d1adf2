"""Results as small tables of text, for any format to lay out. The first row is the header."""

from collections.abc import Sequence

import numpy as np

from ratecli.core.analysis import Analysis, Curve
from ratecli.core.subject import Grid, Subject
from ratecli.core.theory import Prediction
from ratecli.core.values import spelled
from ratecli.render import words
from ratecli.stats.compare import Comparison
from ratecli.stats.fit import Fit
from ratecli.stats.table import size_text
from ratecli.wording import dashed

_MOST_SIZES = 60


def orders(fit: Fit) -> Grid:
    """The average error and the local exponent at each size."""
    counts = fit.logs.counts
    uneven = bool(len(counts) and np.ptp(counts))
    local = "local order" if fit.options.deterministic else "local exponent"
    metric = fit.data.metric if fit.data.limit is None else "distance"
    grid = [[fit.axis.symbol, metric, local, *["runs"] * uneven]]
    for k in _shown(len(counts)):
        if k is None:
            grid.append(["..."] * len(grid[0]))
            continue
        order = words.order(fit.local_orders[k - 1]) if k else ""
        runs = [str(counts[k])] * uneven
        grid.append([size_text(fit.sizes[k]), f"{fit.errors[k]:.3e}", order, *runs])
    return grid


def side_by_side(fits: Sequence[Fit], gap: str = "none") -> Grid:
    """The average errors: a column for each curve, or if they are many, a row."""
    errors = [dict(zip(fit.sizes, fit.errors, strict=True)) for fit in fits]
    symbols = " or ".join(dict.fromkeys(fit.axis.symbol for fit in fits))
    grid = [[symbols, *(fit.label for fit in fits)]]
    for size in sorted(set().union(*errors)):
        grid.append([size_text(size), *(f"{e[size]:.3e}" if size in e else gap for e in errors)])
    return grid if len(fits) <= max(4, len(grid)) else list(map(list, zip(*grid, strict=True)))


def settings(subjects: Sequence[Subject]) -> Grid:
    """The settings that have an effect, with each value that the curves give them."""
    values: dict[str, dict[str, None]] = {}
    for subject in subjects:
        for name, value in subject.settings().items():
            values.setdefault(name, {}).update({} if value is None else {spelled(value): None})
    rows = ([dashed(name), " / ".join(texts)] for name, texts in values.items() if texts)
    return [["setting", "value"], *rows]


def measured(curve: Curve, labelled: bool = False) -> list[Grid]:
    """A sweep's errors, with what is known of its networks."""
    found = (curve.subject and curve.subject.grids(curve.fit, curve.rows)) or [_spread(curve.fit)]
    if labelled:
        found = [
            [["curve", *head], *([curve.fit.label, *r] for r in rows)] for head, *rows in found
        ]
    return found


def _spread(fit: Fit) -> Grid:
    grid = [[fit.axis.symbol, "parameters", "error", "lowest", "highest", "repeats"]]
    for k, (size, mean) in enumerate(zip(fit.sizes, fit.errors, strict=True)):
        runs = fit.runs[fit.logs.k == k]
        errors = (f"{error:.3e}" for error in (mean, runs.error.min(), runs.error.max()))
        parameters = (
            size_text(runs.evidence["parameters"][0]) if "parameters" in runs.evidence else ""
        )
        grid.append([size_text(size), parameters, *errors, str(len(runs))])
    return _without_empty_columns(grid) if fit.sizes else grid


def exponents(fits: Sequence[Fit]) -> Grid:
    """A row for each curve. A column that would be empty is left out."""
    interval = words.interval_name(fits[0].level)
    grid = [["curve", "exponent", interval, "last order", "floor", "range", "repeats", "warnings"]]
    for fit in fits:
        value, limits, last, floor = "none", "", "", ""
        if fit.estimate and not fit.exponential:
            value, limits = words.value_and_limits(fit.estimate, fit.level)
            last = words.order(fit.local_orders[-1]) if fit.options.deterministic else ""
            floor = "" if fit.floor is None else f"{fit.floor:.4g}"
        codes = ", ".join(words.codes(fit))
        grid.append(
            [fit.label, value, limits, last, floor, words.span(fit), str(fit.repeats), codes]
        )
    return _without_empty_columns(grid)


def summary(analysis: Analysis, brief: bool = False) -> Grid:
    """The exponents beside the varied settings and the theory. What all share is left out.

    If `brief`, the warnings are only counted, and what each case measures is left to its own line.
    """
    measured = [
        n for n in ("against", "metric") if len({c.setting(n) for c in analysis.curves}) > 1
    ]
    names = list(
        dict.fromkeys([*(analysis.varied or ["activation"]), *(() if brief else measured)])
    )
    header, *rows = exponents(analysis.fits)
    same = {name for k, name in enumerate(header) if len({row[k] for row in rows}) == 1}
    dropped = {"curve", "warnings", *same & {"range", "repeats"}}
    kept = [k for k, name in enumerate(header) if name not in dropped]
    grid = [[*map(dashed, names), *(header[k] for k in kept)]]
    grid[0] += "theory", "warnings"
    for curve, row in zip(analysis.curves, rows, strict=True):
        theory = f"{curve.theory.alpha:.2f}" if isinstance(curve.theory, Prediction) else ""
        values = (spelled(curve.setting(name)) for name in names)
        codes = words.codes(curve.fit)
        warnings = str(len(codes) or "") if brief else ", ".join(codes)
        grid.append([*values, *(row[k] for k in kept), theory, warnings])
    return _without_empty_columns(grid)


def differences(pairs: Sequence[Comparison]) -> Grid:
    level = pairs[0].a.level
    grid = [["a", "b", "b - a", words.interval_name(level), "p (Holm)", "design", "verdict"]]
    for pair in pairs:
        value, limits = words.value_and_limits(pair.difference, level, sign="+")
        p = "" if pair.p is None else f"{pair.p:.2g}"
        design = "paired" if pair.paired else "unpaired"
        grid.append([pair.a.label, pair.b.label, value, limits, p, design, pair.verdict])
    return _without_empty_columns(grid)


def _shown(count: int) -> Sequence[int | None]:
    """The sizes to print, with None for a gap."""
    half = _MOST_SIZES // 2
    return (
        range(count) if count <= _MOST_SIZES else [*range(half), None, *range(count - half, count)]
    )


def _without_empty_columns(grid: Grid) -> Grid:
    columns = [column for column in zip(*grid, strict=True) if any(column[1:])]
    return list(map(list, zip(*columns, strict=True)))
