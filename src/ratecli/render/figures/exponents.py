"""The figure of a study: the exponent against a varied setting."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from ratecli.problems.theory import Prediction
from ratecli.render import words
from ratecli.render.figures.canvas import (
    Style,
    height_of,
    heighten,
    letters,
    panel_grid,
    styles,
    width_of,
)
from ratecli.render.figures.panels import Panel, differ
from ratecli.render.figures.texts import Entry, add_to_legend, entitle, legend, plain_names, wrapped
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve, grouped
from ratecli.wording import listing, printable, spelled

_WIDE = 20  # the ratio of the largest value to the least, past which the axis is logarithmic
_MOST_SERIES = 12  # in a legend
_NUDGE = 0.035  # of the axis, between series, so that their intervals do not overlap
_THEORY_GREY = "0.25"
_THEORY_NAMES = {
    "guarantee": "theory",
    "ceiling": "ceiling",
    "minimax": "minimax rate",
    "best": "best possible",
}
_AXIS_NAMES = {
    "smoothness": "smoothness s",
    "depth": "depth L",
    "dim": "dimension d",
    "bound": "norm bound B",
}


def suits(analysis: Analysis) -> bool:
    return (
        bool(analysis.varied)
        and len(analysis.curves) > 1
        and any(fit.alpha for fit in analysis.fits)
    )


def abscissa(analysis: Analysis) -> str:
    """Choose the setting for the x axis.

    That is smoothness if it is varied, even by cases; or else the last numeric setting, or the
    last.
    """
    curves, vary = analysis.curves, analysis.settings.get("vary", {})
    if differ("smoothness", curves) and is_numeric("smoothness", curves) and "target" not in vary:
        return "smoothness"
    varied = [name for name, values in vary.items() if len(values) > 1]
    numeric = [name for name in varied if is_numeric(name, curves)]
    return "smoothness" if "smoothness" in numeric else (numeric or varied or [""])[-1]


def is_numeric(setting: str, curves: Sequence[Curve]) -> bool:
    return all(isinstance(curve.setting(setting), int | float) for curve in curves)


def figure(analysis: Analysis, panels: Sequence[Panel]) -> Figure:
    """Draw the exponents, with one legend under all the panels."""
    is_alike = len({curve.quantity for curve in analysis.curves}) == 1
    with panel_grid(len(panels), is_alike) as (picture, every):
        entries = _entries(panels, _draw(every, abscissa(analysis), panels))
        inches = picture.get_figwidth()
        columns = _legend_columns([text for _, text in entries], letters(inches))
        lines = legend(picture, entries, 0.85 * inches, loc="outside lower center", ncols=columns)
        heighten(picture, math.ceil(lines / columns))
        entitle(picture, analysis)
    return picture


def draw_into(every: Sequence[Axes], analysis: Analysis, panels: Sequence[Panel]) -> None:
    """Draw the exponents into a user's axes, with a legend in each."""
    looks = _draw(every, abscissa(analysis), panels)
    for axes, panel in zip(every, panels, strict=True):
        add_to_legend(axes, _entries([panel], looks))


def _draw(every: Sequence[Axes], setting: str, panels: Sequence[Panel]) -> dict[str, Style]:
    looks = styles((name for panel in panels for name in panel.series), every)
    for axes, panel in zip(every, panels, strict=True):
        place, nudge = _lay_axis(axes, setting, panel.curves)
        for k, (name, curves) in enumerate(panel.series.items()):
            shift = (k - (len(panel.series) - 1) / 2) / max(1, len(panel.series) / 6)
            for curve in curves:
                x = nudge(place[spelled(curve.setting(setting))], shift)
                _draw_exponent(axes, x, curve, looks[name])
        for curves, colour in _theory_lines(setting, panel, looks):
            xs = [place[spelled(curve.setting(setting))] for curve in curves]
            _draw_theory(axes, setting, xs, curves, colour)
        fits = [curve.fit for curve in panel.curves]
        symbols = " or ".join(dict.fromkeys(fit.axis.symbol for fit in fits))
        title = f"exponent of the {words.metric(fits)} in {symbols}"
        axes.set_ylabel(wrapped(title, 1.1 * height_of(axes)))
        if panel.title:
            axes.set_title(wrapped(panel.title, 0.85 * width_of(axes)))
        axes.grid(alpha=0.25)
    return looks


def _lay_axis(
    axes: Axes, setting: str, curves: Sequence[Curve]
) -> tuple[dict[str, float], Callable[[float, float], float]]:
    """Set up the x axis. Return each value's position by its text, and a way to nudge one aside."""
    numeric = is_numeric(setting, curves)
    texts = {spelled(curve.setting(setting)): curve.setting(setting) for curve in curves}
    place = {text: float(value if numeric else k) for k, (text, value) in enumerate(texts.items())}
    low, high = min(place.values()), max(place.values())
    logarithmic = numeric and 0 < _WIDE * low < high
    axes.set_xscale("log" if logarithmic else "linear")
    if len(place) <= 12 or not numeric:
        labels = [printable(plain_names(curves)(text)) for text in place]
        is_crowded = max(map(len, labels)) * len(labels) > 0.7 * letters(width_of(axes))
        slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_crowded else {}
        axes.set_xticks(list(place.values()), labels=[fill(one, 24) for one in labels], **slant)
        axes.xaxis.set_minor_locator(NullLocator())
    if not (numeric and low < high):
        axes.set_xlim(low - 0.5, high + 0.5)
    axes.set_xlabel(_AXIS_NAMES.get(setting, setting.replace("_", " ")))
    if logarithmic:
        return place, lambda x, steps: x * (high / low) ** (_NUDGE * steps)
    room = high - low or 1
    return place, lambda x, steps: x + room * _NUDGE * steps * (1 if numeric else 2)


def _draw_exponent(axes: Axes, x: float, curve: Curve, look: Style) -> None:
    if (alpha := curve.fit.alpha) is None:
        return
    if interval := curve.fit.interval:
        axes.plot([x, x], interval, color=look.colour, lw=0.9, marker="_", ms=4)
    inside = "white" if _is_doubted(curve) else look.colour
    axes.plot(x, alpha, look.marker, color=look.colour, mfc=inside, ms=4)


def _is_doubted(curve: Curve) -> bool:
    return curve.fit.alpha is not None and not curve.fit.trusted


# Theory: a ceiling is dotted, and any other rate is dashed.


def _kind(curve: Curve) -> str | None:
    return curve.theory.kind if isinstance(curve.theory, Prediction) else None


def _dashes(curve: Curve) -> Any:
    return (0, (1, 1.5)) if _kind(curve) == "ceiling" else (0, (4, 2))


def _alpha(theory: object) -> float:
    return theory.alpha if isinstance(theory, Prediction) else np.nan


def _theory_lines(
    setting: str, panel: Panel, looks: Mapping[str, Style]
) -> Iterator[tuple[list[Curve], str]]:
    """Yield each line's curves and colour. Series that agree in theory share one grey line."""
    for kind in filter(None, dict.fromkeys(map(_kind, panel.curves))):
        own = {name: [c for c in one if _kind(c) == kind] for name, one in panel.series.items()}
        places = grouped(chain(*own.values()), lambda curve: spelled(curve.setting(setting)))
        if all(len({_alpha(curve.theory) for curve in place}) == 1 for place in places):
            yield [place[0] for place in places], _THEORY_GREY
        else:
            yield from ((curves, looks[name].colour) for name, curves in own.items() if curves)


def _draw_theory(
    axes: Axes, setting: str, xs: list[float], curves: list[Curve], colour: str
) -> None:
    alphas, subject = [_alpha(curve.theory) for curve in curves], curves[0].subject
    if setting == "smoothness" and len(xs) > 1 and subject:

        def predicted(values: list[float]) -> list[float]:
            return [_alpha(subject.changed(smoothness=s).theory(())) for s in values]

        if predicted(xs) == alphas:  # so no other setting moves with s, and the line can be dense
            xs = np.linspace(min(xs), max(xs), 301).tolist()
            alphas = predicted(xs)
    look = {"color": colour, "ls": _dashes(curves[0]), "lw": 0.9, "zorder": 1.8}
    if len(xs) > 1 and is_numeric(setting, curves):
        axes.plot(*np.array(sorted(zip(xs, alphas, strict=True))).T, **look)
    else:
        for x, alpha in zip(xs, alphas, strict=True):
            axes.plot([x - 0.35, x + 0.35], [alpha] * 2, **look)


# The legend


def _entries(panels: Sequence[Panel], looks: Mapping[str, Style]) -> list[Entry]:
    names = list(filter(None, dict.fromkeys(name for panel in panels for name in panel.series)))
    curves = [curve for panel in panels for curve in panel.curves]
    entries: list[Entry] = [
        (Line2D([], [], color=looks[name].colour, marker=looks[name].marker, ms=4, ls=""), name)
        for name in names[:_MOST_SERIES]
    ]
    if len(names) > _MOST_SERIES:
        entries.append((Line2D([], [], ls=""), f"and {len(names) - _MOST_SERIES} more"))
    if any(map(_is_doubted, curves)):
        hollow = Line2D([], [], color="grey", marker="o", mfc="white", ms=4, ls="")
        entries.append((hollow, "hollow: in doubt"))
    for own in grouped(filter(_kind, curves), _dashes):
        line = Line2D([], [], color=_THEORY_GREY, ls=_dashes(own[0]), lw=0.9)
        entries.append((line, _theory_name(own, curves)))
    return entries


def _theory_name(curves: Sequence[Curve], every: Sequence[Curve]) -> str:
    """Name a line of theory in the legend, saying whose it is unless it is every activation's."""
    theories = [curve.theory for curve in curves if isinstance(curve.theory, Prediction)]
    kinds, proved = {one.kind for one in theories}, {one.applies for one in theories}
    text = _THEORY_NAMES[theories[0].kind] if len(kinds) == 1 else "theory"
    if len(kinds) == 1 and kinds < {"minimax", "best"}:  # which bound every method
        return text
    if len(owners := _owners(curves)) < min(4, len(_owners(every))):
        text += f" for {plain_names(curves)(listing(owners))}"
    return text if all(proved) else f"{text} (not {'all ' if any(proved) else ''}proved here)"


def _owners(curves: Sequence[Curve]) -> list[str]:
    names = (c.shown("activation" if c.setting("activation") else "model") for c in curves)
    return list(dict.fromkeys(names))


def _legend_columns(texts: Sequence[str], room: int) -> int:
    """Return the most columns that fit in `room` letters. Each has its longest text and a mark."""
    for columns in range(min(6, len(texts)), 1, -1):
        parts = np.array_split(np.array(list(map(len, texts))), columns)
        if sum(part.max() + 5 for part in parts) <= room:
            return columns
    return 1
