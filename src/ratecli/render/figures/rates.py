"""The errors against size, on logarithmic axes."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import LogLocator, NullLocator

from ratecli.arrays import Array
from ratecli.core.analysis import Analysis, Curve, grouped
from ratecli.render import words
from ratecli.render.figures.canvas import (
    LETTERS_PER_INCH,
    canvas,
    entitle,
    heighten,
    label_decades,
    legend_text,
    style,
)
from ratecli.render.layout import printable
from ratecli.stats.fit import Fit
from ratecli.stats.table import size_text
from ratecli.wording import count

MOST_PANELS = 3
_MOST_NAMED = 14  # curves in a legend
_MOST_VECTORS = 5000  # points, past which they are drawn as pixels


def panels(curves: Sequence[Curve]) -> list[list[Curve]]:
    """One for each case, and for each kind of measurement."""
    return grouped((c for c in curves if c.fit.sizes), lambda c: (c.setting("case"), c.quantity))


def rates(analysis: Analysis, titled: bool = True) -> Figure:
    """Every run, the mean at each size, and each fitted law in its confidence band."""
    groups = panels(analysis.curves)
    if len(groups) > MOST_PANELS:
        groups = grouped((c for group in groups for c in group), lambda curve: curve.quantity)
    inches = 6.4 if len(groups) == 1 else 4.6  # for each
    alike = len({group[0].quantity for group in groups}) == 1
    with canvas((inches * len(groups), 4.1)) as figure:
        (row,) = figure.subplots(1, len(groups), sharey=alike, squeeze=False)
        lines = [_draw_panel(*panel, inches) for panel in zip(row, groups, strict=True)]
        for axes in row[1:] if alike else ():
            axes.set_ylabel("")
        heighten(figure, max(lines))
        if titled:
            entitle(figure, groups)
    return figure


def _draw_panel(axes: Axes, curves: list[Curve], inches: float) -> int:
    """Return the lines of its legend, which a case that all the curves share heads."""
    cases = {curve.setting("case") for curve in curves}
    case = cases.pop() if len(cases) == 1 and len(curves) > 1 else None
    fits = [curve.fit for curve in curves]
    named = fits[:_MOST_NAMED]
    axis, symbol = words.axis(fits), fits[0].axis.symbol
    axes.set(xscale="log", yscale="log", ylabel=printable(words.metric(fits)))
    axes.set_xlabel(printable(axis if axis == symbol else f"{axis} {symbol}"))
    entries: list[tuple[Any, list[str]]] = [
        (_draw_curve(axes, fit, index), _legend(fit, case)) for index, fit in enumerate(named)
    ]
    if rest := [np.column_stack([fit.sizes, fit.errors]) for fit in fits[_MOST_NAMED:]]:
        others = axes.add_collection(LineCollection(rest, color="grey", lw=0.3, zorder=0))
        axes.autoscale_view()
        entries.append((others, [count(len(rest), "more curve")]))
    if bounded := [(k, curve) for k, curve in enumerate(curves) if curve.lower_bounds]:
        for index, curve in bounded:
            axes.plot(curve.fit.sizes, curve.lower_bounds or (), ":", color=style(index)[0], lw=1.2)
        dotted = Line2D([], [], color="grey", ls=":")
        entries.append((dotted, ["the least error of any such ReLU network"]))
    _mark_sizes(axes, np.unique(np.concatenate([fit.data.size for fit in named])), inches)
    label_decades(axes)
    axes.grid(alpha=0.25)
    columns = int(LETTERS_PER_INCH * inches)
    texts = ["\n".join(fill(legend_text(line), columns) for line in text) for _, text in entries]
    axes.legend(
        [handle for handle, _ in entries],
        texts,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4,
        frameon=False,
        fontsize=9,
        title=case and fill(printable(case), columns - 8),
    )
    return bool(case) + sum(1 + text.count("\n") for text in texts)


def _mark_sizes(axes: Axes, sizes: Array, inches: float) -> None:
    """Put a tick at each size if their labels fit, and otherwise at round numbers."""
    labels, gaps = list(map(size_text, sizes)), np.diff(np.log(sizes))
    if not len(gaps) or 9.4 * inches * gaps.min() / gaps.sum() > max(map(len, labels)):
        axes.set_xticks(sizes, labels=labels)
    else:
        subs = (1, 2, 5) if gaps.sum() < 4 else (1, 3) if gaps.sum() < 6 else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=subs))
        axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def _draw_curve(axes: Axes, fit: Fit, index: int) -> Line2D:
    colour, marker = style(index)
    dense = len(fit.runs) > _MOST_VECTORS
    runs = fit.data.size, fit.data.error  # also those outside the range
    axes.plot(*runs, ".", color=colour, ms=5, mew=0, alpha=0.3, rasterized=dense)
    size = 5 if len(fit.sizes) < 50 else 1
    (means,) = axes.plot(fit.sizes, fit.errors, marker, color=colour, ms=size, rasterized=dense)
    if fit.estimate and not fit.exponential:
        sizes = np.geomspace(fit.sizes[0], fit.sizes[-1], 30)
        low, line, high = fit.band(sizes)
        axes.plot(sizes, line, color=colour, lw=1.2)
        # The errors set the axes' limits, and a vague band must not.
        outline = np.column_stack([np.append(sizes, sizes[::-1]), np.append(low, high[::-1])])
        axes.add_artist(Polygon(outline, color=colour, alpha=0.15, lw=0))
    return means


def _legend(fit: Fit, case: str | None) -> list[str]:
    label = fit.label.removeprefix(f"{case} ") if case else fit.label
    warnings = [f"warnings: {', '.join(words.codes(fit))}"] if fit.cautions else []
    return [f"{label}: exponent {words.exponent(fit)}", *warnings]
