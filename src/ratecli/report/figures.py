"""Figures, as the bytes of a file."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from textwrap import fill

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from matplotlib.ticker import LogLocator, NullLocator

from ratecli.rates.fit import Fit
from ratecli.rates.measurements import size_text
from ratecli.report import words
from ratecli.report.layout import printable, wrap
from ratecli.report.results import Described, Sweep
from ratecli.targets.base import Array, Target

Function = Callable[[Array], Array]

_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
_MARKERS = "osD^vP"
_MOST_NAMED = 14  # curves in a legend
_MOST_VECTORS = 5000  # points, past which they are drawn as pixels


@contextmanager
def canvas(file: io.BytesIO, kind: str, size: tuple[float, float]) -> Iterator[Figure]:
    """Draw, then write. Text is never read as mathematics, since it may be the user's."""
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}):
        figure = Figure(figsize=size, dpi=150, layout="constrained")
        with warnings.catch_warnings(action="ignore"):  # such as a glyph that the font lacks
            yield figure
            figure.savefig(file, format=kind)


def style(index: int) -> tuple[str, str]:
    """A colour and a marker, which tell a series apart in grey and to the colour-blind."""
    return _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]


def legend_text(text: str) -> str:
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + printable(text)  # or it would be hidden


def rates(sweep: Sweep, kind: str, titled: bool = True) -> bytes:
    """Every run, the mean at each size, and each fitted law in its confidence band."""
    fits = [fit for fit in sweep.fits if fit.sizes]
    named = fits[:_MOST_NAMED]
    height = 4.1 + 0.5 * titled + 0.17 * sum(1 + bool(fit.cautions) for fit in named)
    with canvas(file := io.BytesIO(), kind, (6.4, height)) as figure:
        axes = figure.subplots()
        axis, symbol = words.axis(fits), fits[0].axis.symbol
        axes.set(xscale="log", yscale="log", ylabel=printable(words.metric(fits)))
        axes.set_xlabel(printable(axis if axis == symbol else f"{axis} {symbol}"))
        entries = [_draw_curve(axes, fit, index) for index, fit in enumerate(named)]
        if rest := [np.column_stack([fit.sizes, fit.errors]) for fit in fits[_MOST_NAMED:]]:
            others = axes.add_collection(LineCollection(rest, color="grey", lw=0.3, zorder=0))
            axes.autoscale_view()
            entries.append((others, words.count(len(rest), "more curve")))
        if bounds := sweep.curves[0].lower_bounds:
            (line,) = axes.plot(fits[0].sizes, bounds, ":", color="black", lw=1.2)
            entries.append((line, "the least error of any ReLU network of this width and depth"))
        _mark_sizes(axes, np.unique(np.concatenate([fit.data.size for fit in named])))
        axes.yaxis.set_major_formatter("{x:.0e}")
        axes.yaxis.set_minor_formatter(_minor_labels(axes))
        axes.grid(alpha=0.25)
        if titled:
            setup = words.setup(sweep.experiments)
            axes.set_title(
                "\n".join(fill(printable(text), 85) for _, text in setup[:2]), fontsize=9
            )
        figure.legend(
            *zip(*entries, strict=True), loc="outside lower center", frameon=False, fontsize=9
        )
    return file.getvalue()


def _mark_sizes(axes: Axes, sizes: Array) -> None:
    """Put a tick at each size if their labels fit, and otherwise at round numbers."""
    labels, gaps = list(map(size_text, sizes)), np.diff(np.log(sizes))
    if not len(gaps) or 60 * gaps.min() / gaps.sum() > max(map(len, labels)):
        axes.set_xticks(sizes, labels=labels)
    else:
        subs = (1, 2, 5) if gaps.sum() < 4 else (1, 3) if gaps.sum() < 6 else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=subs))
        axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def _minor_labels(axes: Axes) -> Callable[[float, float], str]:
    """Label 2 and 5 where there are few decades, and every tick where there is less than one."""
    low, high = axes.get_ylim()
    digits = "23456789" if high < 10 * low else "25" if high < 300 * low else ""
    return lambda value, _: text if (text := f"{value:.0e}")[0] in digits else ""


def _draw_curve(axes: Axes, fit: Fit, index: int) -> tuple[object, str]:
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
    label = fill(legend_text(f"{fit.label}: exponent {words.exponent(fit)}"), 80)
    if fit.cautions:
        label += f"\nwarnings: {', '.join(words.codes(fit))}"
    return means, label


def target(result: Described, kind: str) -> bytes:
    """The function, on the plane through the centre if it has more than two dimensions."""
    function = result.target
    with canvas(file := io.BytesIO(), kind, (6.4, 4.6)) as figure:
        axes = figure.subplots(subplot_kw={"xlabel": "x1"})
        if function.dim == 1:
            if result.sample:
                axes.scatter(result.sample[0][:, 0], result.sample[1], 6, "grey", alpha=0.5, lw=0)
            x = _slice(1, 1, 2048)
            axes.plot(x[:, 0], function(x), color=_COLOURS[0])
            axes.set_ylabel("target")
        else:
            values = function(_slice(function.dim, 2, 128)).reshape(128, 128)
            figure.colorbar(axes.imshow(values, origin="lower", extent=(0, 1, 0, 1)))
            axes.set_ylabel("x2")
        axes.set_title(_caption(function, shown=2), fontsize=9)
    return file.getvalue()


def network(function: Target, predict: Function, kind: str, bands: Array | None = None) -> bytes:
    """The network beside its target along x1, and their difference.

    `bands` are points that resolve a construction, whose error spans many decades.
    """
    x = _slice(function.dim, 1, 2048) if bands is None else bands
    truth, output = function(x), predict(x)
    with canvas(file := io.BytesIO(), kind, (6.4, 5.2)) as figure:
        ratios = (2, 1) if bands is None else (1, 1.5)
        top, bottom = figure.subplots(2, sharex=True, height_ratios=ratios)
        top.plot(x[:, 0], truth, color=_COLOURS[0], label="target")
        top.plot(x[:, 0], output, "--", color=_COLOURS[1], label="network")
        top.legend(frameon=False)
        top.set_title(_caption(function, 1, x[0, -1]), fontsize=9)
        if bands is None or not (gap := abs(output - truth)).any():
            bottom.axhline(0, color="grey", lw=0.5)
            bottom.plot(x[:, 0], output - truth, color=_COLOURS[1])
            bottom.set(xlabel="x1", ylabel="network - target")
        else:
            bottom.semilogy(x[:, 0], gap, color=_COLOURS[1], lw=0.7)
            bottom.set(xlabel="x1", ylabel="|network - target|")
            bottom.set_ylim(np.quantile(gap[gap > 0], 0.02), 2 * gap.max())
            bottom.yaxis.set_major_formatter("{x:.0e}")
            bottom.yaxis.set_minor_formatter(_minor_labels(bottom))
    return file.getvalue()


def _slice(dim: int, shown: int, count: int) -> Array:
    """A grid over the first `shown` axes, x1 varying fastest, with the others at 0.5."""
    x = np.full((count**shown, dim), 0.5)
    x[:, :shown] = np.stack(np.meshgrid(*[np.linspace(0, 1, count)] * shown), -1).reshape(-1, shown)
    return x


def _caption(function: Target, shown: int, others: float = 0.5) -> str:
    rest = f", with the other inputs at {others:.3g}" if function.dim > shown else ""
    return wrap(f"{function.description}, smoothness {words.smoothness(function.smoothness)}{rest}")
