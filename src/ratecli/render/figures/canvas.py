"""What the figures share: the page, the styles, and the labels of a logarithmic axis."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ratecli.arrays import Array
from ratecli.render import words
from ratecli.render.lines import setup_lines
from ratecli.study.curves import Curve
from ratecli.wording import printable

COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
LETTERS_PER_INCH = 13  # in titles and legends
_MARKERS = "osD^vP"


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        """For a notebook, which shows a plain figure only once pyplot is in use."""
        return encoded(self, "png")


@contextmanager
def canvas(size: tuple[float, float]) -> Iterator[Figure]:
    with plain_text():
        yield Picture(figsize=size, dpi=150, layout="constrained")


def encoded(figure: Figure, kind: str) -> bytes:
    with plain_text():
        figure.savefig(file := io.BytesIO(), format=kind)
    return file.getvalue()


@contextmanager
def plain_text() -> Iterator[None]:
    """Text is never read as mathematics, since it may be the user's. A font may lack a glyph."""
    style: Any = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}
    with mpl.rc_context(style), warnings.catch_warnings(action="ignore"):
        yield


def style(index: int) -> tuple[str, str]:
    """A colour and a marker, which tell a series apart in grey and to the colour-blind."""
    return COLOURS[index % len(COLOURS)], _MARKERS[index % len(_MARKERS)]


def without_folders(text: str) -> str:
    """Of the files of users' functions and targets."""
    return re.sub(r"\S*/(?=[^/\s]+\.(py:|json\b))", "", text)


def legend_text(text: str) -> str:
    text = without_folders(text)
    is_hidden = text.startswith("_")  # by matplotlib
    return printable(f"\N{ZERO WIDTH SPACE}{text}" if is_hidden else text)


def entitle(figure: Figure, panels: Sequence[Sequence[Curve]], title: str | None) -> None:
    """By default with the target and the network: once if the panels agree, or else over each."""
    if title is not None and title.strip().lower() in ("", "none"):
        return
    columns = int(LETTERS_PER_INCH * figure.get_figwidth())
    titles = [fill(printable(title), columns) if title else _title(c, columns) for c in panels]
    if len(set(titles)) == 1:
        figure.suptitle(titles[0], fontsize=9)
    else:
        titles = [_title(curves, columns // len(panels) - 6) for curves in panels]
        for axes, title in zip(figure.axes, titles, strict=True):
            axes.set_title(title, fontsize=9)
    heighten(figure, max(len(title.splitlines()) for title in titles))


def _title(curves: Sequence[Curve], columns: int) -> str:
    lines = setup_lines([curve.subject for curve in curves if curve.subject])
    texts = (text for heading, text in lines if heading not in ("Training", "Rows", "Runs"))
    return "\n".join(fill(printable(without_folders(text)), columns) for text in texts)


def heighten(figure: Figure, lines: float) -> None:
    figure.set_figheight(figure.get_figheight() + 0.17 * lines)


def label_decades(axes: Axes) -> None:
    """On y, label 2 and 5 too where there are few decades, and every tick if less than one."""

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


def mark_sizes(axes: Axes, sizes: Array, inches: float) -> None:
    """Put a tick at each size if their labels fit, and otherwise at round numbers."""
    labels, gaps = [words.raised(words.short_size(size)) for size in sizes], np.diff(np.log(sizes))
    if not len(gaps) or 9.4 * inches * gaps.min() / gaps.sum() > max(map(len, labels)):
        axes.set_xticks(sizes, labels=labels)
    else:
        subs = (1, 2, 5) if gaps.sum() < 4 else (1, 3) if gaps.sum() < 6 else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=subs))
        axes.xaxis.set_major_formatter(lambda value, _: words.raised(f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
