"""The joint law: the errors against each size, coloured by the other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ratecli.errors import InputError
from ratecli.render import forecasts, words
from ratecli.render.figures.canvas import PAGE, canvas, label_decades, mark_sizes, width_of
from ratecli.render.figures.texts import entitle, plain_names, wrapped
from ratecli.stats.joint import JointFit
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve
from ratecli.wording import printable

_MOST_LAWS = 6
_MOST_LINES = 10  # with more values of the other size than this, a few lines span its range
_COLOURS = "viridis"  # whose order survives in grey


def figure(analysis: Analysis) -> Figure:
    shown = analysis.curves[:_MOST_LAWS]
    with canvas(PAGE, 2.7 * len(shown)) as picture:
        rows = picture.subplots(len(shown), 2, sharey="row", squeeze=False)
        for row, curve in zip(rows, shown, strict=True):
            _draw_law(row, curve, named=len(analysis.curves) > 1)
        entitle(picture, analysis)
    return picture


def draw_into(every: Sequence[Axes], analysis: Analysis) -> None:
    """Draw the law against the first size, and if there are two axes against the second too."""
    if len(analysis.curves) > 1 or len(every) > 2:
        raise InputError("Only one joint law can be drawn, into one axes or two. Leave out ax.")
    _draw_law(every, analysis.curves[0], named=False)


def _draw_law(row: Sequence[Axes], curve: Curve, named: bool) -> None:
    for k, axes in enumerate(row):
        _draw_side(axes, curve, k, named)
    row[0].set_ylabel(printable(words.metric([curve.fit])))


def _draw_side(axes: Axes, curve: Curve, k: int, named: bool) -> None:
    """Draw the errors and the law against the kth size."""
    fit, found = curve.fit, forecasts.answers(curve.fit)
    assert isinstance(fit, JointFit)
    predictions = found.predictions if found else []
    every = np.vstack([fit.points, *(one.size for one in predictions)])
    own, other = every[:, k], fit.points[:, 1 - k]
    norm = LogNorm(every[:, 1 - k].min(), every[:, 1 - k].max())
    axes.set(xscale="log", yscale="log", xlabel=printable(words.axis_title(fit.axes[k])))
    dots = axes.scatter(fit.points[:, k], fit.errors, 10, other, cmap=_COLOURS, norm=norm, zorder=3)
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
        axes.legend(entries.values(), entries, frameon=False, loc="lower left", fontsize="small")
    bar = axes.figure.colorbar(dots, ax=axes)
    bar.ax.set_xlabel(printable(fit.axes[1 - k].symbol))
    rough = levels if len(np.unique(other)) <= _MOST_LINES else [float(f"{v:.2g}") for v in levels]
    bar.set_ticks(levels.tolist(), labels=[words.raised(words.short_size(v)) for v in rough])
    bar.minorticks_off()
    remark = words.remark(fit)
    title = f"exponent {words.with_interval(fit.terms[k].estimate, fit.level)}"
    title = f"{plain_names([curve])(fit.label)}: {title}" if named else title
    axes.set_title(wrapped(f"{title}; {remark}" if remark else title, 0.9 * width_of(axes)))
    mark_sizes(axes, np.unique(own))
    label_decades(axes)
    axes.grid(alpha=0.25)


def _ring_best_widths(axes: Axes, curve: Curve) -> None:
    by_width = {one.setting("width"): one.fit for one in curve.slices}
    best = curve.best_widths
    errors = [by_width[w].errors[by_width[w].sizes.index(n)] for n, w in best.items()]
    label = "least sufficient"
    axes.plot(list(best.values()), errors, "o", ms=7, mfc="none", color="black", label=label)
