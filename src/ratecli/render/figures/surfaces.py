"""The joint law: the errors against each size, coloured by the other."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ratecli.core.analysis import Analysis
from ratecli.core.surfaces import Surface
from ratecli.render import forecasts, words
from ratecli.render.figures.canvas import canvas, entitle, label_decades, legend_text, mark_sizes
from ratecli.render.layout import printable

_MOST_SURFACES = 6
_MOST_LINES = 10  # with more values of the other size than this, a few lines span its range
_COLOURS = "viridis"


def surfaces(analysis: Analysis, titled: bool = True) -> Figure:
    shown = analysis.surfaces[:_MOST_SURFACES]
    with canvas((10.4, 4.0 * len(shown))) as figure:
        rows = figure.subplots(len(shown), 2, sharey="row", squeeze=False)
        for row, surface in zip(rows, shown, strict=True):
            for k, axes in enumerate(row):
                _draw(figure, axes, surface, k, named=len(analysis.surfaces) > 1)
            row[0].set_ylabel(printable(words.metric([surface.fit])))
        if titled:
            entitle(figure, [analysis.curves], analysis.title)
    return figure


def _draw(figure: Figure, axes: Axes, surface: Surface, k: int, named: bool) -> None:
    """Against the kth size."""
    fit, found = surface.fit, forecasts.answers(surface)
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
        line = np.exp(fit.law(fit.position(pairs)))
        axes.plot(sizes, line, color=dots.cmap(norm(level)), lw=1)
    if surface.slices and fit.axes[k].name == "width":
        _ring_best_widths(axes, surface)
    if entries := dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True)):
        axes.legend(entries.values(), entries, frameon=False, fontsize=9)
    bar = figure.colorbar(dots, ax=axes)
    bar.ax.set_title(printable(fit.axes[1 - k].symbol), fontsize=10)
    rough = levels if len(np.unique(other)) <= _MOST_LINES else [float(f"{v:.2g}") for v in levels]
    bar.set_ticks(levels.tolist(), labels=[words.raised(words.short_size(v)) for v in rough])
    bar.minorticks_off()
    remark = words.remark(fit)
    title = f"exponent {words.with_interval(fit.terms[k].estimate, fit.level)}"
    axes.set_title(
        legend_text(f"{fit.label}: " * named + title + f"; {remark}" * bool(remark)), fontsize=9
    )
    mark_sizes(axes, np.unique(own), 4)
    label_decades(axes)
    axes.grid(alpha=0.25)


def _ring_best_widths(axes: Axes, surface: Surface) -> None:
    by_width = {curve.setting("width"): curve.fit for curve in surface.slices}
    best = surface.best_widths
    errors = [by_width[w].errors[by_width[w].sizes.index(n)] for n, w in best.items()]
    label = "least sufficient width"
    axes.plot(list(best.values()), errors, "o", ms=10, mfc="none", color="black", label=label)
