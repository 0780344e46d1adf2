"""The errors against size, on logarithmic axes."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from ratecli.arrays import Array
from ratecli.render import forecasts, words
from ratecli.render.figures.canvas import (
    Style,
    height_of,
    heighten,
    label_decades,
    mark_sizes,
    panel_grid,
    styles,
    width_of,
)
from ratecli.render.figures.panels import Panel
from ratecli.render.figures.texts import Entry, add_to_legend, entitle, legend, wrapped
from ratecli.stats.fit import Fit
from ratecli.study.analysis import Analysis
from ratecli.wording import count, printable

_MOST_NAMED = 14  # curves in a legend
_MOST_VECTORS = 5000  # points, past which they are drawn as pixels


def figure(analysis: Analysis, panels: Sequence[Panel]) -> Figure:
    """Draw every run, the mean at each size, and each fitted law in its confidence band."""
    is_alike = len({analysis.quantity(panel.curves[0]) for panel in panels}) == 1
    with panel_grid(len(panels), is_alike) as (picture, every):
        centre, share = (0.41, 0.97) if len(panels) == 1 else (0.5, 0.85)  # one has a margin to use
        below = {"loc": "upper center", "bbox_to_anchor": (centre, 0), "borderaxespad": 3.6}
        lines = [
            legend(axes, entries, share * width_of(axes), **below)
            for axes, entries in zip(every, _draw(every, panels), strict=True)
        ]
        heighten(picture, max(lines) * math.ceil(len(panels) / 3))
        entitle(picture, analysis)
    return picture


def draw_into(every: Sequence[Axes], panels: Sequence[Panel]) -> None:
    for axes, entries in zip(every, _draw(every, panels), strict=True):
        add_to_legend(axes, entries)


def _draw(every: Sequence[Axes], panels: Sequence[Panel]) -> list[list[Entry]]:
    """Draw the panels, and return the entries for each one's legend."""
    looks = styles((name for panel in panels for name in panel.series), every)
    return [_draw_panel(axes, panel, looks) for axes, panel in zip(every, panels, strict=True)]


def _draw_panel(axes: Axes, panel: Panel, looks: Mapping[str, Style]) -> list[Entry]:
    fits = [curve.fit for curve in panel.curves]
    axes.set(xscale="log", yscale="log", xlabel=printable(words.axis_title(fits[0].axis)))
    axes.set_ylabel(wrapped(words.metric(fits), 1.1 * height_of(axes)))
    if panel.title:
        axes.set_title(wrapped(panel.title, 0.8 * width_of(axes)))
    every = [(name, curve) for name, curves in panel.series.items() for curve in curves]
    entries: list[Entry] = []
    keys: dict[str, Line2D] = {}  # to the kinds of line that the curves share
    sizes = []
    for name, curve in every[:_MOST_NAMED]:
        fit, style = curve.fit, looks[name]
        entries.append((_draw_curve(axes, fit, style), _summary(name, fit)))
        sizes.append(fit.data.size)
        if curve.lower_bounds:
            axes.plot(fit.sizes, curve.lower_bounds, ":", color=style.colour, lw=1)
            keys["the least error of any such ReLU network"] = Line2D([], [], c="grey", ls=":")
        if fit.floor and not fit.is_unknown and min(fit.errors) < 30 * fit.floor:
            axes.axhline(fit.floor, ls="-.", color=style.colour, lw=0.7)
            keys["the fitted floor"] = Line2D([], [], c="grey", ls="-.", lw=0.7)
        if answers := forecasts.answers(fit):
            sizes.append(_draw_forecast(axes, fit, answers, style))
            dashed = Line2D([], [], color="grey", ls="--", lw=1, marker="o", mfc="white", ms=4)
            keys[f"forecast, in its {words.interval_name(fit.level)}"] = dashed
    if rest := [np.column_stack([c.fit.sizes, c.fit.errors]) for _, c in every[_MOST_NAMED:]]:
        others = axes.add_collection(LineCollection(rest, color="grey", lw=0.3, zorder=0))
        axes.autoscale_view()
        entries.append((others, count(len(rest), "more curve")))
    mark_sizes(axes, np.unique(np.concatenate(sizes)))
    label_decades(axes)
    axes.grid(alpha=0.25)
    return [*entries, *((line, text) for text, line in keys.items())]


def _draw_curve(axes: Axes, fit: Fit, style: Style) -> Line2D:
    colour, marker = style
    dense = len(fit.runs) > _MOST_VECTORS
    least = 1e-9 if fit.data.is_of_shares else 0  # a logarithmic axis has no room for 0
    runs, errors = (np.ma.masked_less(one, least) for one in (fit.data.error, fit.errors))
    axes.plot(fit.data.size, runs, ".", color=colour, ms=3.5, mew=0, alpha=0.3, rasterized=dense)
    size = 4 if len(fit.sizes) < 50 else 1
    (means,) = axes.plot(fit.sizes, errors, marker, color=colour, ms=size, rasterized=dense)
    if fit.estimate and not (fit.exponential or fit.is_unknown):
        sizes = np.geomspace(*fit.ends[0], 30)
        low, line, high = fit.band(sizes)
        axes.plot(sizes, line, color=colour, lw=1)
        _draw_band(axes, sizes, low, high, colour)
    return means


def _draw_forecast(axes: Axes, fit: Fit, answers: forecasts.Answers, style: Style) -> Array:
    """Draw a forecast, and return the sizes of its points for the axis to mark."""
    assert fit.forecast is not None
    colour, marker = style
    points = [(one.size, one.error) for one in answers.predictions]
    if (reach := answers.reach) and reach.size:
        points.append((float(f"{reach.size:.3g}"), reach.error))
    for size, error in points:
        axes.plot(size, error, marker, color=colour, mfc="white", ms=4, zorder=3)
    for end, furthest in (min(fit.sizes), min), (max(fit.sizes), max):
        if (far := furthest([end, *(size for size, _ in points)])) != end:
            low, line, high = fit.forecast.band(sizes := np.geomspace(end, far, 30))
            axes.plot(sizes, line, "--", color=colour, lw=1)
            _draw_band(axes, sizes, low, high, colour)
            axes.update_datalim([(far, max(low[-1], line[-1] / 10))])
    axes.autoscale_view()
    return np.array([size for size, _ in points], float)


def _draw_band(axes: Axes, sizes: Array, low: Array, high: Array, colour: str) -> None:
    """Shade a band without moving the axes' limits, which only the errors should set."""
    outline = np.column_stack([np.append(sizes, sizes[::-1]), np.append(low, high[::-1])])
    axes.add_artist(Polygon(outline, color=colour, alpha=0.15, lw=0))


def _summary(name: str, fit: Fit) -> str:
    remark, text = words.remark(fit), f"exponent {words.exponent(fit)}"
    if remark == words.AN_AVERAGE:
        text = text if fit.options.deterministic else f"mean {text}"
    elif remark and not fit.is_unknown:
        text += f"; {remark}"
    return f"{name}: {text}" if name else text
