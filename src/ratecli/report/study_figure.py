"""The figure of a study: the exponent against a varied setting."""

import io
from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from ratecli.experiment.values import spelled
from ratecli.rates.codes import DISQUALIFYING
from ratecli.report import words
from ratecli.report.figures import canvas, legend_text, style
from ratecli.report.layout import printable
from ratecli.report.results import Curve, Sweep
from ratecli.theory.predictions import Prediction, predict

_WIDE = 20  # the ratio of the largest value to the least, past which the axis is logarithmic
_MOST_SERIES = 12
_NUDGE = 0.012  # of the axis, between series, so that their intervals do not overlap
_AXIS_NAMES = {"smoothness": "smoothness s", "depth": "depth L", "dim": "dimension d"}


def suits(sweep: Sweep) -> bool:
    return bool(sweep.varied) and len(sweep.curves) > 1 and any(fit.alpha for fit in sweep.fits)


def share_axes(curves: Sequence[Curve]) -> bool:
    return len({(curve.fit.axis, curve.fit.data.metric) for curve in curves}) <= 1


def panels(sweep: Sweep) -> list[list[Curve]]:
    """The curves in groups that can be drawn together."""
    groups: dict[Any, list[Curve]] = {}
    for name, series in _series(sweep, _abscissa(sweep)).items():
        for curve in series:
            groups.setdefault((name, curve.fit.axis, curve.fit.data.metric), []).append(curve)
    return list(groups.values())


def exponents(sweep: Sweep, kind: str, titled: bool = True) -> bytes:
    """One series for each combination of the other varied settings."""
    setting = _abscissa(sweep)
    series = list(_series(sweep, setting).items())
    with canvas(file := io.BytesIO(), kind, (5.4, 3.4 + 0.6 * titled)) as figure:
        axes = figure.subplots()
        place, nudge = _lay_axis(axes, setting, [curve.setting(setting) for curve in sweep.curves])
        entries = []
        for index, (name, curves) in enumerate(series):
            colour, marker = style(index)
            shift = index - (len(series) - 1) / 2
            xs = [place[spelled(curve.setting(setting))] for curve in curves]
            for x, curve in zip(xs, curves, strict=True):
                _draw_exponent(axes, nudge(x, shift / max(1, len(series) / 4)), curve, index)
            _draw_theory(axes, setting, xs, curves, index)
            if name and index < _MOST_SERIES:
                entries.append((Line2D([], [], color=colour, marker=marker, ls=""), name))
        if len(series) > _MOST_SERIES:
            entries.append((Line2D([], [], ls=""), f"and {len(series) - _MOST_SERIES} more"))
        if proved := {c.theory.applies for c in sweep.curves if isinstance(c.theory, Prediction)}:
            caveat = (
                "" if all(proved) else f", not proved for {'all' if any(proved) else 'these'} runs"
            )
            entries.append((Line2D([], [], color="grey", ls="--", lw=1), f"theory{caveat}"))
        if any(map(_is_doubted, sweep.curves)):
            hollow = Line2D([], [], color="grey", marker="o", mfc="white", ls="")
            entries.append((hollow, "in doubt: see the warnings"))
        if entries:
            handles, names = zip(*entries, strict=True)
            texts = [fill(legend_text(name), 60) for name in names]
            columns = 2 if max(map(len, names)) < 36 else 1
            figure.legend(
                handles, texts, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
            )
            lines = sum(1 + text.count("\n") for text in texts) / columns
            figure.set_figheight(figure.get_figheight() + 0.17 * lines)
        metrics = " or ".join(dict.fromkeys(fit.data.metric for fit in sweep.fits))
        symbols = " or ".join(dict.fromkeys(fit.axis.symbol for fit in sweep.fits))
        axes.set_ylabel(f"exponent of the {metrics} error in {symbols}".replace("mse error", "mse"))
        axes.grid(alpha=0.25)
        if titled:
            setup = words.setup(sweep.experiments)[:2]
            axes.set_title("\n".join(fill(printable(text), 70) for _, text in setup), fontsize=9)
    return file.getvalue()


def _abscissa(sweep: Sweep) -> str:
    """Smoothness if it is varied, or else the last numeric setting, or else the last."""
    varied = [name for name, values in sweep.settings.get("vary", {}).items() if len(values) > 1]
    numeric = [n for n in varied if all(_is_number(c.setting(n)) for c in sweep.curves)]
    return "smoothness" if "smoothness" in numeric else (numeric or varied or [""])[-1]


def _series(sweep: Sweep, setting: str) -> dict[str, list[Curve]]:
    series: dict[str, list[Curve]] = {}
    for curve in sweep.curves:
        others = {name: spelled(curve.setting(name)) for name in sweep.varied}
        others.pop(setting, None)
        name = ", ".join(
            value if name == "activation" else f"{name.replace('_', ' ')} {value}"
            for name, value in others.items()
        )
        series.setdefault(name, []).append(curve)
    return series


def _lay_axis(axes: Axes, setting: str, values: list[Any]) -> tuple[dict[str, float], Any]:
    """Each value's position by its text, and a function that moves a position aside."""
    numeric = all(map(_is_number, values))
    texts = dict(zip(map(spelled, values), values, strict=True))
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
    return place, lambda x, steps: x + (high - low or 1) * _NUDGE * steps * (1 if numeric else 4)


def _draw_exponent(axes: Axes, x: float, curve: Curve, index: int) -> None:
    if (alpha := curve.fit.alpha) is None:
        return
    colour, marker = style(index)
    if interval := curve.fit.interval:
        axes.plot([x, x], interval, color=colour, lw=1.2, marker="_", ms=6)
    axes.plot(x, alpha, marker, color=colour, mfc="white" if _is_doubted(curve) else colour, ms=5)


def _draw_theory(
    axes: Axes, setting: str, xs: list[float], curves: list[Curve], index: int
) -> None:
    """Series often share a prediction, so their dashes interleave."""
    theories = [curve.theory for curve in curves]
    continuous = setting == "smoothness" and not curves[0].constructed  # whose degree moves with s
    if continuous and len(xs) > 1 and (experiment := curves[0].experiment):
        xs = np.linspace(min(xs), max(xs), 301).tolist()
        theories = [predict(experiment.model_copy(update={setting: s})) for s in xs]
    alphas = [theory.alpha if isinstance(theory, Prediction) else np.nan for theory in theories]
    colour, dashes = style(index)[0], (4.0 * index, (4, 8 if index < 3 else 4))
    if len(xs) > 1 and all(_is_number(curve.setting(setting)) for curve in curves):
        axes.plot(*np.array(sorted(zip(xs, alphas, strict=True))).T, color=colour, ls=dashes, lw=1)
    else:
        for x, alpha in zip(xs, alphas, strict=True):
            axes.plot([x - 0.35, x + 0.35], [alpha] * 2, color=colour, ls=dashes, lw=1)


def _is_doubted(curve: Curve) -> bool:
    grave = {*DISQUALIFYING, "incomplete", "exponential"}
    return not grave.isdisjoint(words.codes(curve.fit))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)
