"""Results as small tables of text, for any format to lay out. The first row is the header."""

from collections.abc import Sequence

import numpy as np

from ratecli.problems.theory import Prediction
from ratecli.render import words
from ratecli.stats.compare import Comparison
from ratecli.stats.fit import Fit
from ratecli.stats.table import size_text
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve
from ratecli.subjects.arms import SELF_EVIDENT
from ratecli.subjects.base import Grid, Subject
from ratecli.wording import dashed, spelled

_MOST_SIZES = 60


def orders(fit: Fit, spread: bool) -> Grid:
    """Tabulate the average error and the local exponent at each size."""
    counts = fit.logs.counts
    uneven = bool(len(counts) and np.ptp(counts))
    local = "local order" if fit.options.deterministic else "local exponent"
    if fit.is_unknown:
        local = "local slope"
    elif fit.floor:
        local += " above the floor"
    metric = fit.data.metric_label or (fit.data.metric if fit.data.limit is None else "distance")
    metric = f"1 - {metric}" if fit.data.is_of_score else metric
    grid = [[fit.axis.symbol, metric, local, *(["runs"] if uneven else [])]]
    for k in _shown(len(counts)):
        if k is None:
            grid.append(["..."] * len(grid[0]))
            continue
        order = words.order(fit.local_orders[k - 1]) if k else ""
        runs = [str(counts[k])] if uneven else []
        grid.append([size_text(fit.sizes[k]), error(fit, k, spread), order, *runs])
    return grid


def by_width(curve: Curve, spread: bool) -> Grid:
    """Tabulate a measured grid, with a row for each width and then the width that suffices."""
    best, subject = curve.best_widths, curve.slices[0].subject
    grid = [["W", *(f"n = {size_text(size)}" for size in best)]]
    for one in curve.slices:
        known = {n: error(one.fit, k, spread) for k, n in enumerate(one.fit.sizes)}
        cells = (known.get(size, "none") for size in best)
        grid.append([str(one.setting("width")), *cells])
    grid.append(["least sufficient W", *map(str, best.values())])
    if subject and (power := subject.width_schedule) is not None:
        start, width = next(iter(best.items()))
        widths = (f"{width * (size / start) ** power:.1f}" for size in best)
        grid.append(["paper's schedule", *widths])
    return grid


def errors(curve: Curve, spread: bool = False) -> list[Grid]:
    """Tabulate one curve's errors, except at a user's pairs of sizes, which may form no grid."""
    if curve.slices:
        return [by_width(curve, spread)]
    return [orders(curve.fit, spread)] if len(curve.fit.axes) == 1 else []


def side_by_side(fits: Sequence[Fit], gap: str = "none", spread: bool = False) -> Grid:
    """Tabulate the average errors, with a column for each curve, or a row if they are many."""
    errors = [{size: error(f, k, spread) for k, size in enumerate(f.sizes)} for f in fits]
    symbols = " or ".join(dict.fromkeys(fit.axis.symbol for fit in fits))
    grid = [[symbols, *(fit.label for fit in fits)]]
    for size in sorted(set().union(*errors)):
        grid.append([size_text(size), *(own.get(size, gap) for own in errors)])
    if len(fits) <= max(4, len(grid)):
        return grid
    sizes, *rows = map(list, zip(*grid, strict=True))
    return [["curve", *(f"{symbols} = {size}" for size in sizes[1:])], *rows]


def error(fit: Fit, k: int, spread: bool) -> str:
    """Write the average error at the kth size, with its repeats' standard deviation if `spread`."""
    text, runs = f"{fit.errors[k]:.3e}", fit.runs.error[fit.logs.by_size[k]] if spread else ()
    if len(runs) < 2 or fit.options.deterministic:
        return text
    power = text.partition("e")[2]
    deviation = np.std(np.divide(runs, 10.0 ** int(power)), ddof=1)
    decimals = 2 if deviation > 0.02 else 4
    return f"({fit.errors[k] / 10.0 ** int(power):.{decimals}f} ± {deviation:.{decimals}f})e{power}"


def settings(subjects: Sequence[Subject], against: str | None = None) -> Grid:
    """Tabulate the settings that have an effect, with each value that the curves give them."""
    values: dict[str, dict[str, None]] = {}
    for subject in subjects:
        for name, value in subject.settings().items():
            values.setdefault(name, {}).update({} if value is None else {spelled(value): None})
    values |= {"against": {against: None}} if against else {}  # as a grid has it
    rows = ([dashed(name), " / ".join(texts)] for name, texts in values.items() if texts)
    return [["setting", "value"], *rows]


def measured(curve: Curve, labelled: bool = False) -> list[Grid]:
    """Tabulate a sweep's errors, with what is known of its networks."""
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
    return without_empty_columns(grid) if fit.sizes else grid


def exponents(fits: Sequence[Fit], for_paper: bool = False) -> Grid:
    """Tabulate the exponents, one in each row. A column that would be empty is left out."""
    interval = words.interval_name(fits[0].level)
    grid = [["curve", "size", "exponent", interval, "last order", "floor", "range", "repeats"]]
    grid[0].append("remark" if for_paper else "warnings")
    for fit in fits:
        codes = words.remark(fit) if for_paper else ", ".join(words.codes(fit))
        if not fit.terms or fit.exponential or fit.is_unknown:
            word = "unknown" if fit.is_unknown else "none"
            grid.append([fit.label, "", word, "", "", "", words.span(fit), str(fit.repeats), codes])
            continue
        last = words.order(fit.local_orders[-1]) if fit.options.deterministic else ""
        floor = "" if fit.floor is None else f"{fit.floor:.4g}"
        for term, span in zip(fit.terms, words.each_span(fit), strict=True):
            size = term.axis.symbol if len(fit.terms) > 1 else ""
            cells = words.value_and_limits(term.estimate, fit.level)
            grid.append([fit.label, size, *cells, last, floor, span, str(fit.repeats), codes])
    return without_empty_columns(grid)


def arms(fits: Sequence[Fit]) -> Grid:
    """Tabulate a comparison's exponents, beside the errors at the largest size that all have."""
    grid = _without(exponents(fits), "warnings")
    if shared := [size for size in fits[0].sizes if all(size in fit.sizes for fit in fits)]:
        last = [error(fit, fit.sizes.index(shared[-1]), spread=False) for fit in fits]
        for row, cell in zip(
            grid, [f"error at {fits[0].axis.at(shared[-1:])}", *last], strict=True
        ):
            row.append(cell)
    return grid


def summary(analysis: Analysis, brief: bool = False) -> Grid:
    """Tabulate the exponents, the varied settings and the theory, leaving out what all share.

    If `brief`, the warnings are only counted, and what each case measures is left to its own line.
    Otherwise it is fit for a paper.
    """
    measured = [
        n for n in ("against", "metric") if len({c.setting(n) for c in analysis.curves}) > 1
    ]
    names = list(
        dict.fromkeys([*(analysis.varied or ["activation"]), *(() if brief else measured)])
    )
    unnamed = any(curve.setting(name) is None for curve in analysis.curves for name in names[:1])
    unnamed &= names[0] in SELF_EVIDENT
    if renamed := unnamed or any(" " in old for old in analysis.curves[0].renames):  # whole labels
        names = ["curve"]
    header, *rows = _without(exponents(analysis.fits), "curve", "warnings")
    curves = [curve for curve in analysis.curves for _ in curve.fit.axes]
    grid = [[*map(dashed, names), *header]]
    grid[0] += "theory", "warnings" if brief else "remark"
    for curve, row in zip(curves, rows, strict=True):
        theory = ""
        if isinstance(found := curve.theory, Prediction):
            theory = f"{found.alpha:.2f}" if found.applies else f"{found.alpha:.2f} (not proved)"
        values = [curve.fit.label] if renamed else map(curve.shown, names)
        warnings = str(len(words.codes(curve.fit)) or "") if brief else words.remark(curve.fit)
        grid.append([*values, *row, theory, warnings])
    return without_empty_columns(grid)


def differences(pairs: Sequence[Comparison]) -> Grid:
    level = pairs[0].a.level
    interval = words.interval_name(level)
    grid = [["baseline", "curve", "difference", interval, "p (Holm)", "design", "verdict"]]
    for pair in pairs:
        value, limits = words.value_and_limits(pair.difference, level, sign="+")
        p = "" if pair.p is None else f"{pair.p:.2g}"
        if pair.a.is_unknown or pair.b.is_unknown:
            value, limits, p = "unknown", "", ""
        design = "paired" if pair.paired else "unpaired"
        faster = {"a-faster": pair.a, "b-faster": pair.b}.get(pair.verdict)
        verdict = f"{faster.label} is faster" if faster else "unresolved"
        verdict = verdict if pair.trusted else "in doubt"
        grid.append([pair.a.label, pair.b.label, value, limits, p, design, verdict])
    return without_empty_columns(grid)


def _without(exponents: Grid, *names: str) -> Grid:
    """Drop the named columns, and a range or number of repeats that all the curves share."""
    columns = [
        (name, *cells)
        for name, *cells in zip(*exponents, strict=True)
        if name not in names and (name not in ("range", "repeats") or len(set(cells)) > 1)
    ]
    return list(map(list, zip(*columns, strict=True)))


def _shown(count: int) -> Sequence[int | None]:
    """Return the indices of the sizes to print, with None for a gap."""
    half = _MOST_SIZES // 2
    return (
        range(count) if count <= _MOST_SIZES else [*range(half), None, *range(count - half, count)]
    )


def without_empty_columns(grid: Grid) -> Grid:
    columns = [column for column in zip(*grid, strict=True) if any(column[1:])]
    return list(map(list, zip(*columns, strict=True)))
