"""The joint law in two sizes, as lines, tables and fields."""

from collections.abc import Iterator, Sequence
from typing import Any

from ratecli.core.subject import Grid
from ratecli.core.surfaces import Surface
from ratecli.render import forecasts, grids, words
from ratecli.stats.codes import doubts, gist
from ratecli.stats.joint import JointFit
from ratecli.stats.table import plain_size, size_text


def subject(fit: JointFit) -> str:
    first, second = (words.axis_name(axis) for axis in fit.axes)
    return f"{words.metric([fit])} against {first} and {second}"


def law(fit: JointFit) -> str:
    terms = [
        f"{constant:.4g} {axis.symbol}^{estimate.value * (1 if axis.step else -1):.3f}"
        for axis, estimate, constant in fit.terms
    ]
    return " + ".join(terms if fit.law.floor is None else [f"{fit.law.floor:.4g}", *terms])


def lines(surface: Surface) -> Iterator[tuple[str, str]]:
    fit, (first, second) = surface.fit, (axis.symbol for axis in surface.fit.axes)
    yield "Law", f"{law(fit)}, from which the errors differ by about {words.percent(fit.scatter)}"
    for k, (axis, estimate, _) in enumerate(fit.terms):
        span = "..".join(words.short_size(end(fit.points[:, k])) for end in (min, max))
        text = f"{words.with_interval(estimate, fit.level)} over {axis.symbol} = {span}"
        yield "" if k else "Exponents", text
    if fit.can_balance:
        power = words.with_interval(fit.allocation, fit.level)
        yield "Balance", f"the best {first} goes as {first} times {second} to the power {power}"
    yield (
        "Method",
        f"a robust fit of {len(fit.runs):,} runs, with intervals from "
        + ("their scatter about the law" if fit.method == "HC3" else f"{fit.repeats} seeds"),
    )


def verdict(fit: JointFit) -> str:
    if not fit.can_balance:
        return f"The errors of {fit.label} do not determine both exponents."
    if not fit.trusted:
        return f"Do not trust the exponents of {fit.label}: {gist(doubts(fit.cautions))}."
    effects = [
        f"{'halving' if axis.step else 'doubling'} {axis.symbol} divides its part of the "
        f"{words.metric([fit])} by about {2 ** min(estimate.value, 1000):.3g}"
        for axis, estimate, _ in fit.terms
    ]
    codes = words.codes(fit)
    more = f" See the warnings ({', '.join(codes)})." if codes else ""
    return f"For {fit.label}, {', and '.join(effects)}.{more}"


def exponents(surfaces: Sequence[Surface]) -> Grid:
    level = surfaces[0].fit.level
    grid = [["curve", "size", "exponent", words.interval_name(level), "remark"]]
    for fit in (surface.fit for surface in surfaces):
        for axis, estimate, _ in fit.terms:
            cells = words.value_and_limits(estimate, level)
            grid.append([fit.label, axis.symbol, *cells, words.remark(fit)])
        if fit.can_balance:
            cells = words.value_and_limits(fit.allocation, level)
            grid.append([fit.label, f"allocation to {fit.axes[0].symbol}", *cells, ""])
    return grids.without_empty_columns(grid)


def errors(surface: Surface, spread: bool = False) -> Grid:
    """A measured grid: a row for each width, and then the width that suffices."""
    best = surface.best_widths
    grid = [["W", *(f"n = {size_text(size)}" for size in best)]]
    for curve in surface.slices:
        known = {n: grids.error(curve.fit, k, spread) for k, n in enumerate(curve.fit.sizes)}
        cells = (known.get(size, "none") for size in best)
        grid.append([str(curve.setting("width")), *cells])
    grid.append(["least sufficient W", *map(str, best.values())])
    if (power := surface.schedule) is not None:
        start, width = next(iter(best.items()))
        widths = (f"{width * (size / start) ** power:.1f}" for size in best)
        grid.append(["paper's schedule", *widths])
    return grid


def note_on_widths(surface: Surface) -> str:
    text = "A width is sufficient if its error is not resolvably above the best at that n."
    if surface.schedule is None:
        return text
    return (
        f"{text} The paper's schedule, for depth 7, is the power {surface.schedule:.2g} of n; its "
        "constant is set here by the first n."
    )


def fields(surface: Surface) -> dict[str, Any]:
    """Those of a curve's JSON that apply, with a pair for each size; and the joint law's own."""
    fit = surface.fit
    first, level = fit.terms[0], fit.level
    terms = [
        {"against": a.name, "alpha": e.value, "ci": e.interval(level), "constant": constant}
        for a, e, constant in fit.terms
    ]
    return {
        "label": fit.label,
        **terms[0],
        "step": first.axis.step,
        "metric": fit.data.metric,
        "level": level,
        "stderr": first.estimate.stderr,
        "df": first.estimate.df,
        "method": fit.method,
        "average": "log",
        "floor": fit.law.floor,
        "sizes": [list(map(plain_size, pair)) for pair in fit.points.tolist()],
        "errors": fit.errors.tolist(),
        "repeats": fit.repeats,
        "local_orders": [],
        "lack_of_fit_p": fit.misfit_p,
        "trusted": fit.trusted,
        "notes": fit.data.notes,
        "warnings": [{"code": c.code, "message": c.message} for c in fit.cautions],
        "terms": terms,
        "allocation": {"exponent": fit.allocation.value, "ci": fit.allocation.interval(level)},
        "best_widths": [{"samples": n, "width": w} for n, w in surface.best_widths.items()],
        **dict.fromkeys(
            ["case", "settled", "bend", "theory", "optimizer_check", "activation", "settings"]
        ),
        **forecasts.fields(surface),
    }
