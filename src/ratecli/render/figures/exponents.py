"""The figure of a study: the exponent against a varied setting."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from ratecli.problems.theory import Prediction
from ratecli.render import words
from ratecli.render.figures.canvas import (
    COLOURS,
    LETTERS_PER_INCH,
    canvas,
    entitle,
    heighten,
    legend_text,
    style,
)
from ratecli.render.figures.rates import against_two_sizes, rates
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve, grouped
from ratecli.subjects.arms import SELF_EVIDENT
from ratecli.wording import printable, spelled

_WIDE = 20  # the ratio of the largest value to the least, past which the axis is logarithmic
_MOST_SERIES = 12
_NUDGE = 0.02  # of the axis, between series, so that their intervals do not overlap
_DECIDE_DIM = "dim", "case", "target", "data", "against"  # along which the dimension may change
_THEORY_NAMES = {"ceiling": "asymptotic ceiling", "minimax": "minimax rate"}
_EXTENTS = "repeats", "samples", "widths"  # which make no series of their own
_AXIS_NAMES = {
    "smoothness": "smoothness s",
    "depth": "depth L",
    "dim": "dimension d",
    "bound": "norm bound B",
}


class Style(NamedTuple):
    place: int  # of the series
    colour: str
    marker: str


def best_figure(analysis: Analysis) -> Figure:
    """The exponents, if a number was varied and they are the point; otherwise the errors."""
    if analysis.is_joint:
        return against_two_sizes(analysis)
    trend = suits(analysis) and _is_numeric(_abscissa(analysis), analysis.curves)
    trend &= not analysis.settings.keys() & {"predict", "reach"}
    return exponents(analysis) if trend and analysis.view == "fit" else rates(analysis)


def suits(analysis: Analysis) -> bool:
    return (
        bool(analysis.varied)
        and len(analysis.curves) > 1
        and any(fit.alpha for fit in analysis.fits)
    )


def series(
    analysis: Analysis, curves: Sequence[Curve], shared: Sequence[str] = ()
) -> dict[str, list[Curve]]:
    """The curves by their varied settings, less the abscissa and those that are `shared`."""
    setting = _abscissa(analysis)
    names = [name for name in analysis.varied if name not in (setting, *shared)]
    places = grouped(analysis.curves, lambda c: (_panel(setting, c), spelled(c.setting(setting))))

    def title(curve: Curve) -> str:
        own = [n for n in names if not ("activation" in names and curve.shown(n) == "network")]
        if curve.case and setting not in analysis.varied:  # so the cases stand along the axis
            stated = (n for n in curve.case.settings if n not in (*analysis.varied, *_EXTENTS))
            telling = [name for name in stated if any(_differ(name, one) for one in places)]
            own = [name for name in (*own, *telling) if name != "case"]
        shown = (name for name in own if name not in SELF_EVIDENT or curve.setting(name))
        return ", ".join(words.setting(name, curve.shown(name)) for name in shown)

    return {title(group[0]): group for group in grouped(curves, title)}


def exponents(analysis: Analysis, titled: bool = True) -> Figure:
    """A panel for each kind of measurement and dimension, and a series for the other settings."""
    panels = grouped(analysis.curves, partial(_panel, setting := _abscissa(analysis)))
    shared = [n for n in analysis.varied if all(len(_values(n, panel)) == 1 for panel in panels)]
    styles = _styles(list(series(analysis, analysis.curves, shared)))
    is_alike = len({curve.quantity for curve in analysis.curves}) == 1
    sizes = [min(4, len(_values(setting, panel))) + 1 for panel in panels]
    with canvas((1.8 + 3.8 * sum(sizes) / max(sizes), 3.4)) as figure:
        (row,) = figure.subplots(1, len(panels), squeeze=False, sharey=is_alike, width_ratios=sizes)
        for axes, curves in zip(row, panels, strict=True):
            named = series(analysis, curves, shared)
            _draw_panel(axes, setting, {styles[name]: named[name] for name in named})
            if setting not in _DECIDE_DIM and _differ("dim", analysis.curves):
                axes.set_xlabel(f"{axes.get_xlabel()}\n{_dimensions(curves[0])}")
            if is_alike:
                axes.label_outer()
        _add_legend(figure, styles, analysis.curves)
        if titled:
            entitle(figure, panels, analysis.title)
    return figure


def _styles(names: Sequence[str]) -> dict[str, Style]:
    """Where the colours would run out, they tell the first setting, and the markers the rest."""
    parts = [name.partition(", ")[::2] for name in names]
    firsts, rests = (list(dict.fromkeys(column)) for column in zip(*parts, strict=True))
    if not len(firsts) <= len(COLOURS) < len(names):
        return {name: Style(k, *style(k)) for k, name in enumerate(names)}
    return {
        name: Style(k, style(firsts.index(first))[0], style(rests.index(rest))[1])
        for k, (name, (first, rest)) in enumerate(zip(names, parts, strict=True))
    }


def _abscissa(analysis: Analysis) -> str:
    """Smoothness if it is varied, even by cases; or else the last numeric setting, or the last."""
    curves, vary = analysis.curves, analysis.settings.get("vary", {})
    if _differ("smoothness", curves) and _is_numeric("smoothness", curves) and "target" not in vary:
        return "smoothness"
    varied = [name for name, values in vary.items() if len(values) > 1]
    numeric = [name for name in varied if _is_numeric(name, curves)]
    return "smoothness" if "smoothness" in numeric else (numeric or varied or [""])[-1]


def _panel(setting: str, curve: Curve) -> Hashable:
    """What the curves of one panel share."""
    quantity = None if setting in ("metric", "against") else curve.quantity
    return quantity, None if setting in _DECIDE_DIM else curve.setting("dim")


def _dimensions(curve: Curve) -> str:
    own = curve.setting("intrinsic_dim")
    return f"d = {curve.setting('dim')}" + (f", intrinsic {own}" if own else "")


def _differ(setting: str, curves: Sequence[Curve]) -> bool:
    """Among the curves on which it has an effect; the model is the network where none is named."""
    values = set(_values(setting, curves))
    return len(values if setting == "model" else values - {"none"}) > 1


def _draw_panel(axes: Axes, setting: str, by_style: dict[Style, list[Curve]]) -> None:
    everything = [curve for curves in by_style.values() for curve in curves]
    place, nudge = _lay_axis(axes, setting, everything)
    theories = {(spelled(c.setting(setting)), spelled(_alpha(c.theory))) for c in everything}
    is_shared = len(theories) == len(place)  # so it is drawn once, in grey
    longest = max(by_style.values(), key=len)
    for look, curves in by_style.items():
        xs = [place[spelled(curve.setting(setting))] for curve in curves]
        for x, curve in zip(xs, curves, strict=True):
            beside = [c.fit for c in everything if c.setting(setting) == curve.setting(setting)]
            shift = (beside.index(curve.fit) - (len(beside) - 1) / 2) / max(1, len(beside) / 10)
            _draw_exponent(axes, nudge(x, shift), curve, look)
        if not is_shared or curves is longest:
            _draw_theory(axes, setting, xs, curves, None if is_shared else look)
    fits = [curve.fit for curve in everything]
    symbols = " or ".join(dict.fromkeys(fit.axis.symbol for fit in fits))
    axes.set_ylabel(fill(f"exponent of the {words.metric(fits)} in {symbols}", 32))
    axes.grid(alpha=0.25)


def _add_legend(figure: Figure, names: dict[str, Style], curves: list[Curve]) -> None:
    entries = [
        (Line2D([], [], color=look.colour, marker=look.marker, ls=""), name)
        for name, look in names.items()
        if name and look.place < _MOST_SERIES
    ]
    if len(names) > _MOST_SERIES:
        entries.append((Line2D([], [], ls=""), f"and {len(names) - _MOST_SERIES} more"))
    if theories := [c.theory for c in curves if isinstance(c.theory, Prediction)]:
        proved = {theory.applies for theory in theories}
        kinds = {theory.kind for theory in theories}
        what = _THEORY_NAMES.get(kinds.pop(), "theory") if len(kinds) == 1 else "theory"
        caveat = "" if all(proved) else f", not proved for {'all' if any(proved) else 'these'} runs"
        caveat = "" if what == _THEORY_NAMES["minimax"] else caveat  # which holds for any method
        entries.append((Line2D([], [], color="grey", ls="--", lw=1), what + caveat))
    if any(map(_is_doubted, curves)):
        hollow = Line2D([], [], color="grey", marker="o", mfc="white", ls="")
        entries.append((hollow, "in doubt"))
    if not entries:
        return
    handles = [handle for handle, _ in entries]
    texts = [fill(legend_text(text), 60) for _, text in entries]
    room = int(LETTERS_PER_INCH * figure.get_figwidth())
    columns = min(4, max(1, room // (max(map(len, texts)) + 2)))
    figure.legend(
        handles, texts, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )
    heighten(figure, sum(1 + text.count("\n") for text in texts) / columns)


def _lay_axis(
    axes: Axes, setting: str, curves: list[Curve]
) -> tuple[dict[str, float], Callable[[float, float], float]]:
    """Each value's position by its text, and a function that moves a position aside."""
    numeric, texts = _is_numeric(setting, curves), _values(setting, curves)
    place = {text: float(value if numeric else k) for k, (text, value) in enumerate(texts.items())}
    low, high = min(place.values()), max(place.values())
    logarithmic = numeric and 0 < _WIDE * low < high
    axes.set_xscale("log" if logarithmic else "linear")
    if len(place) <= 12 or not numeric:
        crowded = sum(map(len, place)) > 45
        labels = [
            fill(printable(text), max(7, (64 if crowded else 99) // len(place))) for text in place
        ]
        axes.set_xticks(list(place.values()), labels=labels, fontsize=7 if crowded else 10)
        axes.xaxis.set_minor_locator(NullLocator())
    if not numeric:
        axes.set_xlim(low - 0.5, high + 0.5)
    axes.set_xlabel(_AXIS_NAMES.get(setting, setting.replace("_", " ")))
    if logarithmic:
        return place, lambda x, steps: x * (high / low) ** (_NUDGE * steps)
    room = max(high - low, 3) if setting == "smoothness" else high - low or 1
    return place, lambda x, steps: x + room * _NUDGE * steps * (1 if numeric else 2.5)


def _draw_exponent(axes: Axes, x: float, curve: Curve, look: Style) -> None:
    if (alpha := curve.fit.alpha) is None:
        return
    _, colour, marker = look
    if interval := curve.fit.interval:
        axes.plot([x, x], interval, color=colour, lw=1.2, marker="_", ms=6)
    axes.plot(x, alpha, marker, color=colour, mfc="white" if _is_doubted(curve) else colour, ms=5)


def _draw_theory(
    axes: Axes, setting: str, xs: list[float], curves: list[Curve], look: Style | None
) -> None:
    """That of one series, or of all. Some series may share one, so their dashes interleave."""
    alphas, subject = [_alpha(curve.theory) for curve in curves], curves[0].subject
    if setting == "smoothness" and len(xs) > 1 and subject:

        def predicted(values: list[float]) -> list[float]:
            return [_alpha(subject.changed(smoothness=s).theory(())) for s in values]

        if predicted(xs) == alphas:  # so no other setting moves with s, and the line can be dense
            xs = np.linspace(min(xs), max(xs), 301).tolist()
            alphas = predicted(xs)
    colour, dashes = "grey", (0.0, (3, 2))
    if look:
        colour, dashes = look.colour, (4.0 * look.place, (3, 9 if look.place < 3 else 5))
    if len(xs) > 1 and _is_numeric(setting, curves):
        axes.plot(*np.array(sorted(zip(xs, alphas, strict=True))).T, color=colour, ls=dashes, lw=1)
    else:
        for x, alpha in zip(xs, alphas, strict=True):
            axes.plot([x - 0.35, x + 0.35], [alpha] * 2, color=colour, ls=dashes, lw=1)


def _alpha(theory: object) -> float:
    return theory.alpha if isinstance(theory, Prediction) else np.nan


def _is_doubted(curve: Curve) -> bool:
    return curve.fit.alpha is not None and not curve.fit.trusted


def _values(setting: str, curves: Sequence[Curve]) -> dict[str, Any]:
    """Those that the curves have, by their text."""
    return {spelled(curve.setting(setting)): curve.setting(setting) for curve in curves}


def _is_numeric(setting: str, curves: Sequence[Curve]) -> bool:
    return all(isinstance(curve.setting(setting), int | float) for curve in curves)
