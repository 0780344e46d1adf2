"""The words in a figure: names as a paper would print them, legends, and the title."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ratecli.render.figures.canvas import heighten, letters, width_of
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve
from ratecli.wording import printable

Entry = tuple[Artist, str]  # of a legend

NO_TITLE = "none"
_DESCRIBE_THE_RUN = "Training", "Rows", "Runs"  # headings that a title leaves out
_FOLDER = re.compile(r"\S*/(?=[^/\s]+\.(py:|json\b))")


def plain_names(curves: Sequence[Curve]) -> Callable[[str], str]:
    """Return a function that drops from a text its folders, and the brackets of `<net>`."""
    values = {c.setting(name) for c in curves for name in ("model", "activation", "target", "data")}

    def bare(label: re.Match[str]) -> str:
        if label[0] not in values:
            return label[0]
        return f"own {label[1]}" if label[1] in values else label[1]

    return lambda text: re.sub("<([^<>]+)>", bare, _FOLDER.sub("", text))


def short_sources(sources: Sequence[str]) -> dict[str, str]:
    """Shorten each file or run by its folders and ending, as far as the names still differ."""
    parts = [[*Path(source).parent.parts, Path(source).stem] for source in sources]
    for kept in range(1, 1 + max(map(len, parts), default=0)):
        if len(set(names := [" ".join(own[-kept:]) for own in parts])) == len(set(sources)):
            return dict(zip(sources, names, strict=True))
    return {}


def wrapped(text: str, inches: float) -> str:
    """Wrap a text to this width. If it needs several lines, a bracketed interval begins one."""
    text, room = printable(text), letters(inches)
    parts = re.split(r" (?=\([\d.]+% interval)", text) if len(text) > room else [text]
    return "\n".join(fill(part, room) for part in parts)


def legend(owner: Axes | Figure, entries: Sequence[Entry], inches: float, **place: Any) -> int:
    """Add a legend, and return its number of lines."""
    texts = [_legend_text(text, inches) for _, text in entries]
    if entries:
        owner.legend([handle for handle, _ in entries], texts, frameon=False, **place)
    return sum(1 + text.count("\n") for text in texts)


def add_to_legend(axes: Axes, entries: Sequence[Entry]) -> None:
    """Add to the legend of a user's axes, keeping whatever else was drawn there with a label."""
    for handle, text in entries:
        label = _legend_text(text, 0.75 * width_of(axes))
        if label not in axes.get_legend_handles_labels()[1]:
            handle.set_label(label)
            if handle.axes is None:
                axes.add_artist(handle)
    if entries:
        axes.legend(frameon=False, fontsize="small")


def _legend_text(text: str, inches: float) -> str:
    """Wrap a legend's text, and guard a leading underscore, for which matplotlib would hide it."""
    return re.sub("^_", "\N{ZERO WIDTH SPACE}_", wrapped(text, inches))


def entitle(figure: Figure, analysis: Analysis) -> None:
    """Title a figure, by default with what all the curves share of their target and network."""
    texts = _shared_settings(analysis) if analysis.title is None else [analysis.title]
    if "".join(texts).strip().lower() not in ("", NO_TITLE):
        title = "\n".join(wrapped(text, 0.95 * figure.get_figwidth()) for text in texts)
        figure.suptitle(title)
        heighten(figure, 1 + title.count("\n"))


def _shared_settings(analysis: Analysis) -> list[str]:
    sources = {(s.values().get("response"), s.values().get("data")) for s in analysis.subjects}
    response, data = sources.pop() if len(sources) == 1 else (None, None)
    if data:
        return [f"{response}, learned from {Path(data).name}"]
    shared: dict[str, list[str]] = {}
    for subject in analysis.subjects:
        for heading, phrases in subject.describe().phrases.items():
            shared[heading] = [one for one in shared.get(heading, phrases) if one in phrases]
    lines = (
        filter(None, shared[heading]) for heading in shared if heading not in _DESCRIBE_THE_RUN
    )
    return list(filter(None, map(plain_names(analysis.measured), map(", ".join, lines))))
