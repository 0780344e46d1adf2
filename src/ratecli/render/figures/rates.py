"""The errors against size, on logarithmic axes."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from ratecli.arrays import Array
from ratecli.errors import InputError
from ratecli.render import forecasts, words
from ratecli.render.figures.canvas import (
    LETTERS_PER_INCH,
    canvas,
    entitle,
    heighten,
    label_decades,
    legend_text,
    mark_sizes,
    plain_text,
    style,
)
from ratecli.stats.fit import Fit
from ratecli.stats.joint import JointFit
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve, grouped
from ratecli.wording import count, printable

MOST_PANELS = 3
_MOST_NAMED = 14  # curves in a legend
_MOST_VECTORS = 5000  # points, past which they are drawn as pixels
_MOST_JOINT = 6
_MOST_LINES = 10  # with more values of the other size than this, a few lines span its range
_COLOURS = "viridis"


def panels(analysis: Analysis) -> list[list[Curve]]:
    """One for each case, and for each kind of measurement."""
    curves = (curve for curve in analysis.curves if curve.fit.sizes)
    return grouped(curves, lambda curve: (curve.setting("case"), analysis.quantity(curve)))


def rates(analysis: Analysis, titled: bool = True) -> Figure:
    """Every run, the mean at each size, and each fitted law in its confidence band."""
    groups = panels(analysis)
    if len(groups) > MOST_PANELS:
        groups = grouped((c for group in groups for c in group), analysis.quantity)
    inches = 6.4 if len(groups) == 1 else 4.6  # for each
    alike = len({analysis.quantity(group[0]) for group in groups}) == 1
    with canvas((inches * len(groups), 4.1)) as figure:
        (row,) = figure.subplots(1, len(groups), sharey=alike, squeeze=False)
        names = _short_names(analysis.settings.get("sources", ()))
        lines = [_draw_panel(*panel, inches, names) for panel in zip(row, groups, strict=True)]
        for axes in row[1:] if alike else ():
            axes.set_ylabel("")
        heighten(figure, max(lines))
        if titled:
            entitle(figure, groups, analysis.title)
    return figure


def draw_into(axes: Axes, analysis: Analysis) -> Figure:
    """The same in a user's axes. The joint law is drawn against its first size."""
    curves, figure = [curve for curve in analysis.curves if curve.fit.sizes], axes.get_figure(True)
    assert figure is not None
    if len(grouped(curves, analysis.quantity)) != 1 or (analysis.is_joint and len(curves) > 1):
        raise InputError("These curves need several axes. Call plot without any.")
    with plain_text():
        if analysis.is_joint:
            _draw_side(figure, axes, curves[0], 0, named=False)
            axes.set_ylabel(printable(words.metric(analysis.fits)))
        else:
            inches = axes.get_position().width * figure.get_figwidth()
            _draw_panel(
                axes,
                curves,
                inches,
                _short_names(analysis.settings.get("sources", ())),
                below=False,
            )
    for label in axes.xaxis.label, axes.yaxis.label:  # which were made under the user's style
        label.set(parse_math=False, usetex=False)
    return figure


def _short_names(sources: Sequence[str]) -> dict[str, str]:
    """Each file or run without its folders and ending, as far as they still differ."""
    parts = [[*Path(source).parent.parts, Path(source).stem] for source in sources]
    for kept in range(1, 1 + max(map(len, parts), default=0)):
        if len(set(names := [" ".join(own[-kept:]) for own in parts])) == len(set(sources)):
            return dict(zip(sources, names, strict=True))
    return {}


def _draw_panel(
    axes: Axes, curves: list[Curve], inches: float, names: dict[str, str], below: bool = True
) -> int:
    """Return the lines of its legend, which a case that all the curves share heads."""
    cases = {curve.setting("case") for curve in curves}
    case = cases.pop() if len(cases) == 1 and len(curves) > 1 else None
    fits = [curve.fit for curve in curves]
    named = fits[:_MOST_NAMED]
    axes.set(xscale="log", yscale="log", ylabel=printable(words.metric(fits)))
    axes.set_xlabel(printable(words.axis_title(fits[0].axis)))
    entries: list[tuple[Any, str]] = [
        (_draw_curve(axes, fit, index), _legend(fit, case, names))
        for index, fit in enumerate(named)
    ]
    if rest := [np.column_stack([fit.sizes, fit.errors]) for fit in fits[_MOST_NAMED:]]:
        others = axes.add_collection(LineCollection(rest, color="grey", lw=0.3, zorder=0))
        axes.autoscale_view()
        entries.append((others, count(len(rest), "more curve")))
    if bounded := [(k, curve) for k, curve in enumerate(curves) if curve.lower_bounds]:
        for index, curve in bounded:
            axes.plot(curve.fit.sizes, curve.lower_bounds or (), ":", color=style(index)[0], lw=1.2)
        dotted = Line2D([], [], color="grey", ls=":")
        entries.append((dotted, "the least error of any such ReLU network"))
    sizes = [fit.data.size for fit in named]
    if answers := [(k, one) for k, fit in enumerate(named) if (one := forecasts.answers(fit))]:
        sizes += [_draw_forecast(axes, named[k], one, k) for k, one in answers]
        dashed = Line2D([], [], color="grey", ls="--", marker="o", mfc="white")
        entries.append((dashed, f"forecast, in its {words.interval_name(fits[0].level)}"))
    mark_sizes(axes, np.unique(np.concatenate(sizes)), inches)
    label_decades(axes)
    axes.grid(alpha=0.25)
    columns = int(LETTERS_PER_INCH * inches)
    texts = [fill(legend_text(text), columns) for _, text in entries]
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4}
    axes.legend(
        [handle for handle, _ in entries],
        texts,
        **(place if below else {}),
        frameon=False,
        fontsize=9,
        title=case and fill(printable(case), columns - 8),
    )
    return bool(case) + sum(1 + text.count("\n") for text in texts)


def _draw_curve(axes: Axes, fit: Fit, index: int) -> Line2D:
    colour, marker = style(index)
    dense = len(fit.runs) > _MOST_VECTORS
    least = 1e-9 if fit.data.metric == "error-rate" else 0  # a logarithmic axis has no room for 0
    runs, errors = (np.ma.masked_less(one, least) for one in (fit.data.error, fit.errors))
    axes.plot(fit.data.size, runs, ".", color=colour, ms=5, mew=0, alpha=0.3, rasterized=dense)
    size = 5 if len(fit.sizes) < 50 else 1
    (means,) = axes.plot(fit.sizes, errors, marker, color=colour, ms=size, rasterized=dense)
    if fit.estimate and not (fit.exponential or fit.is_unknown):
        sizes = np.geomspace(*fit.ends[0], 30)
        low, line, high = fit.band(sizes)
        axes.plot(sizes, line, color=colour, lw=1.2)
        _draw_band(axes, sizes, low, high, colour)
    return means


def _draw_forecast(axes: Axes, fit: Fit, answers: forecasts.Answers, index: int) -> Array:
    """Return the sizes of its points, for the axis to mark."""
    assert fit.forecast is not None
    colour, marker = style(index)
    points = [(one.size, one.error) for one in answers.predictions]
    if (reach := answers.reach) and reach.size:
        points.append((float(f"{reach.size:.3g}"), reach.error))
    for size, error in points:
        axes.plot(size, error, marker, color=colour, mfc="white", zorder=3)
    for end, furthest in (min(fit.sizes), min), (max(fit.sizes), max):
        if (far := furthest([end, *(size for size, _ in points)])) != end:
            low, line, high = fit.forecast.band(sizes := np.geomspace(end, far, 30))
            axes.plot(sizes, line, "--", color=colour, lw=1.2)
            _draw_band(axes, sizes, low, high, colour)
            axes.update_datalim([(far, max(low[-1], line[-1] / 10))])
    axes.autoscale_view()
    return np.array([size for size, _ in points], float)


def _draw_band(axes: Axes, sizes: Array, low: Array, high: Array, colour: str) -> None:
    """The errors set the axes' limits, and a vague band must not."""
    outline = np.column_stack([np.append(sizes, sizes[::-1]), np.append(low, high[::-1])])
    axes.add_artist(Polygon(outline, color=colour, alpha=0.15, lw=0))


def _legend(fit: Fit, case: str | None, names: dict[str, str]) -> str:
    label = fit.label.removeprefix(f"{case} ") if case else fit.label
    source, colon, rest = (label, "", "") if label in names else label.partition(": ")
    remark = words.remark(fit)
    text = f"{names.get(source, source)}{colon}{rest}: exponent {words.exponent(fit)}"
    return f"{text}; {remark}" if remark and not fit.is_unknown else text


# The joint law: the errors against each size, coloured by the other.


def against_two_sizes(analysis: Analysis, titled: bool = True) -> Figure:
    shown = analysis.curves[:_MOST_JOINT]
    with canvas((10.4, 4.0 * len(shown))) as figure:
        rows = figure.subplots(len(shown), 2, sharey="row", squeeze=False)
        for row, curve in zip(rows, shown, strict=True):
            for k, axes in enumerate(row):
                _draw_side(figure, axes, curve, k, named=len(analysis.curves) > 1)
            row[0].set_ylabel(printable(words.metric([curve.fit])))
        if titled:
            entitle(figure, [analysis.measured], analysis.title)
    return figure


def _draw_side(figure: Figure, axes: Axes, curve: Curve, k: int, named: bool) -> None:
    """Against the kth size."""
    fit, found = curve.fit, forecasts.answers(curve.fit)
    assert isinstance(fit, JointFit)
    predictions = found.predictions if found else []
    every = np.vstack([fit.points, *(one.size for one in predictions)])
    own, other, norm = (
        every[:, k],
        fit.points[:, 1 - k],
        LogNorm(*np.sort(every[:, 1 - k])[[0, -1]]),
    )
    axes.set(xscale="log", yscale="log", xlabel=printable(words.axis_title(fit.axes[k])))
    dots = axes.scatter(fit.points[:, k], fit.errors, 16, other, cmap=_COLOURS, norm=norm, zorder=3)
    for size, error, ci in predictions:
        axes.plot([size[k]] * 2, ci or [error] * 2, color="black", marker="_")
        axes.plot(size[k], error, "o", color="black", mfc="white", label="forecast")
    axes.autoscale_view()
    axes.set_autoscaley_on(False)  # the errors set the limits, and the law must not
    levels, sizes = np.unique(other), np.geomspace(own.min(), own.max(), 60)
    levels = levels if len(levels) <= _MOST_LINES else np.geomspace(levels[0], levels[-1], 5)
    for level in levels:
        pairs = np.roll(np.column_stack([sizes, np.full_like(sizes, level)]), k, axis=1)
        line = np.exp(fit.surface(fit.position(pairs)))
        axes.plot(sizes, line, color=dots.cmap(norm(level)), lw=1)
    if curve.slices and fit.axes[k].name == "width":
        _ring_best_widths(axes, curve)
    if entries := dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True)):
        axes.legend(entries.values(), entries, frameon=False, fontsize=9)
    bar = figure.colorbar(dots, ax=axes)
    bar.ax.set_title(printable(fit.axes[1 - k].symbol), fontsize=10)
    rough = levels if len(np.unique(other)) <= _MOST_LINES else [float(f"{v:.2g}") for v in levels]
    bar.set_ticks(levels.tolist(), labels=[words.raised(words.short_size(v)) for v in rough])
    bar.minorticks_off()
    remark = words.remark(fit)
    title = f"exponent {words.with_interval(fit.terms[k].estimate, fit.level)}"
    title = f"{fit.label}: {title}" if named else title
    axes.set_title(legend_text(f"{title}; {remark}" if remark else title), fontsize=9)
    mark_sizes(axes, np.unique(own), 4)
    label_decades(axes)
    axes.grid(alpha=0.25)


def _ring_best_widths(axes: Axes, curve: Curve) -> None:
    by_width = {one.setting("width"): one.fit for one in curve.slices}
    best = curve.best_widths
    errors = [by_width[w].errors[by_width[w].sizes.index(n)] for n, w in best.items()]
    label = "least sufficient width"
    axes.plot(list(best.values()), errors, "o", ms=10, mfc="none", color="black", label=label)
