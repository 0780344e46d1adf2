"""What the figures share: the page, the styles, and the labels of a logarithmic axis.

A figure is drawn at the size at which a journal prints it: one panel fills a column, and several
fill the page's width. So its letters need no scaling.
"""

import io
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ratecli.arrays import Array
from ratecli.render import words

COLUMN, PAGE = 3.4, 7.0  # widths, in inches
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
_MARKERS = "os^DvP"
_USUAL = "relu", "tanh", "gelu"  # which look the same in every figure
_FONT = 8  # points
_PRINT: Any = {
    "font.size": _FONT,
    **dict.fromkeys(("axes.titlesize", "figure.titlesize", "legend.fontsize"), "medium"),
    **dict.fromkeys(("axes.linewidth", "grid.linewidth"), 0.6),
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.3,
}


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        """Return the PNG for a notebook, which shows a plain figure only once pyplot is in use."""
        return encoded(self, "png")


class Style(NamedTuple):
    """The look of a series. Its marker tells it apart in grey and to the colour-blind."""

    colour: str
    marker: str


def styles(names: Iterable[str], every: Iterable[Axes]) -> dict[str, Style]:
    """Give each series a style that the axes do not hold yet, as long as there are any."""
    count = len(COLOURS) * len(_MARKERS)
    looks = [Style(COLOURS[k % len(COLOURS)], _MARKERS[k % len(_MARKERS)]) for k in range(count)]
    names = list(dict.fromkeys(names))
    taken = [(line.get_color(), line.get_marker()) for axes in every for line in axes.lines]
    pairs = zip(_USUAL, looks, strict=False)
    usual = {name: look for name, look in pairs if name in names and look not in taken}
    free = itertools.cycle([one for one in looks if one not in (*taken, *usual.values())] or looks)
    return {name: usual.get(name) or next(free) for name in names}


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    with plain_text(), mpl.rc_context(_PRINT):
        yield (figure := Picture(figsize=(width, height), dpi=240, layout="constrained"))
        for axes in figure.axes:  # whose ticks are made later, under the user's style
            axes.tick_params(which="both", labelsize=_FONT)


@contextmanager
def panel_grid(count: int, share_y: bool) -> Iterator[tuple[Figure, list[Axes]]]:
    """Make a figure with up to three panels in a row. A shared y axis is labelled once per row."""
    columns = 2 if count == 4 else min(3, count)
    rows = math.ceil(count / columns)
    with canvas(COLUMN if count == 1 else PAGE, 2.4 * rows) as figure:
        every = list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flat)
        for spare in every[count:]:
            spare.remove()
        yield figure, every[:count]
        for k, axes in enumerate(every[:count]):
            if share_y and k % columns:
                axes.set_ylabel("")


def encoded(figure: Figure, kind: str) -> bytes:
    with plain_text():
        figure.savefig(file := io.BytesIO(), format=kind)
    return file.getvalue()


@contextmanager
def plain_text() -> Iterator[None]:
    """Keep text, which may be the user's, from being read as mathematics. Ignore missing glyphs."""
    style: Any = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}
    with mpl.rc_context(style), warnings.catch_warnings(action="ignore"):
        yield


def letters(inches: float) -> int:
    """Return how many letters fit in a line of this width, in the present style."""
    return max(12, int(125 * inches / mpl.rcParams["font.size"]))


def width_of(axes: Axes) -> float:
    """Return the width of the axes in inches, with their share of the margins."""
    place, whole = axes.get_subplotspec(), axes.figure.bbox.width / axes.figure.dpi
    return whole * (len(place.colspan) / place.get_gridspec().ncols if place else 1)


def height_of(axes: Axes) -> float:
    """Return the height of the axes in inches, without their margins."""
    return axes.bbox.height / axes.figure.dpi


def heighten(figure: Figure, lines: float) -> None:
    figure.set_figheight(figure.get_figheight() + 0.145 * lines)


def label_decades(axes: Axes) -> None:
    """Label the decades of y, with 2 and 5 if they are few, and every tick if less than one."""

    def minor(value: float, _position: float) -> str:
        low, high = axes.get_ylim()
        digits = "23456789" if high < 10 * low else "25" if high < 300 * low else ""
        return words.raised(text) if (text := f"{value:.0e}")[0] in digits else ""

    low, high = axes.get_ylim()
    if high < 3 * low:  # which a logarithmic axis would leave with hardly a tick
        axes.yaxis.set_major_locator(MaxNLocator(6))
        axes.yaxis.set_major_formatter(lambda value, _: words.raised(f"{value:.4g}"))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.yaxis.set_major_formatter(lambda value, _: words.raised(f"{value:.0e}"))
        axes.yaxis.set_minor_formatter(minor)


def mark_sizes(axes: Axes, sizes: Array) -> None:
    """Put a tick at each size if their labels fit, and otherwise at round numbers."""
    labels, gaps = [words.raised(words.short_size(size)) for size in sizes], np.diff(np.log(sizes))
    room = 0.7 * letters(width_of(axes))
    if not len(gaps) or room * gaps.min() / gaps.sum() > max(map(len, labels)):
        axes.set_xticks(sizes, labels=labels)
    else:
        subs = (1, 2, 5) if gaps.sum() < 4 else (1, 3) if gaps.sum() < 6 else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=subs))
        axes.xaxis.set_major_formatter(lambda value, _: words.raised(f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
