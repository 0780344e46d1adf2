"""What the figures share: the page, the styles, and the labels of a logarithmic axis."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ratecli.core.analysis import Curve
from ratecli.render.layout import printable
from ratecli.render.setup import setup_lines

COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
LETTERS_PER_INCH = 13  # in titles and legends
_MARKERS = "osD^vP"


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        """For a notebook, which shows a plain figure only once pyplot is in use."""
        return encoded(self, "png")


@contextmanager
def canvas(size: tuple[float, float]) -> Iterator[Figure]:
    with _style():
        yield Picture(figsize=size, dpi=150, layout="constrained")


def encoded(figure: Figure, kind: str) -> bytes:
    with _style():
        figure.savefig(file := io.BytesIO(), format=kind)
    return file.getvalue()


@contextmanager
def _style() -> Iterator[None]:
    """Text is never read as mathematics, since it may be the user's. A font may lack a glyph."""
    style: Any = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}
    with mpl.rc_context(style), warnings.catch_warnings(action="ignore"):
        yield


def style(index: int) -> tuple[str, str]:
    """A colour and a marker, which tell a series apart in grey and to the colour-blind."""
    return COLOURS[index % len(COLOURS)], _MARKERS[index % len(_MARKERS)]


def legend_text(text: str) -> str:
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + printable(text)  # or it would be hidden


def entitle(figure: Figure, panels: Sequence[Sequence[Curve]]) -> None:
    """With the target and the network: once if the panels agree, or else over each."""
    columns = int(LETTERS_PER_INCH * figure.get_figwidth())
    titles = [_title(curves, columns) for curves in panels]
    if len(set(titles)) == 1:
        figure.suptitle(titles[0], fontsize=9)
    else:
        titles = [_title(curves, columns // len(panels) - 6) for curves in panels]
        for axes, title in zip(figure.axes, titles, strict=True):
            axes.set_title(title, fontsize=9)
    heighten(figure, max(len(title.splitlines()) for title in titles))


def _title(curves: Sequence[Curve], columns: int) -> str:
    lines = setup_lines([curve.subject for curve in curves if curve.subject])
    texts = (text for heading, text in lines if heading != "Training")
    return "\n".join(fill(printable(text), columns) for text in texts)


def heighten(figure: Figure, lines: float) -> None:
    figure.set_figheight(figure.get_figheight() + 0.17 * lines)


def label_decades(axes: Axes) -> None:
    """On y, label 2 and 5 too where there are few decades, and every tick if less than one."""

    def minor(value: float, _position: float) -> str:
        low, high = axes.get_ylim()
        digits = "23456789" if high < 10 * low else "25" if high < 300 * low else ""
        return text if (text := f"{value:.0e}")[0] in digits else ""

    axes.yaxis.set_major_formatter(lambda value, _: f"{value:.0e}")
    axes.yaxis.set_minor_formatter(minor)
