"""Printed layouts, each turned into the plain lines or rows that the other readers take."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise

from ratecli.tables.sheet import LOOKAHEAD, Line

_BOX = re.compile("[\u2500-\u257f]")
_UPRIGHT = re.compile("[│┃┆┇┊┋║]")
_TYPE = re.compile(r"(?i:u?int|float|string)\d*\??|[iuf]\d\d?|str|[Bb]ool|Any|double|varchar|<\w+>")
_SPREAD = re.compile(r"(\S)[ ]*(?:±|\+/-)[ ]*")

_TABULAR = re.compile(r"\\begin\{(tabular|longtable|array)")
_LATEX_ROW = re.compile(r"&.*\\\\(\s|\\\w+|%.*)*$")
_LATEX_SPAN = re.compile(r"\\multi(column|row)\{(\d{1,3})\}\{(?:[^{}]|\{[^{}]*\})*\}")
_LATEX_TEXT = (
    (r"\\(\w*rule|[hc]line|addlinespace)(\(\w*\)|\[[^]]*\]|\{[\d-]+\})*", ""),
    (r"\\(text|cell|row)?color(\[\w*\])?\{[^}]*\}", ""),
    (r"^\s*\[[\w.-]*\]", ""),  # the rest of \\[2pt]
    (r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2"),
    (r"\\(times|cdot)", "\u00d7"),
    (r"\\pm", "±"),
    (r"\\infty", "inf"),
    (r"\\([,;:! ]|q?quad)|~", " "),
    (r"\\((text|math)\w*|bf\w*|bm|bold\w*|it|em|emph|underline|num|small|tiny|\w*size)\b", ""),
    (r"(?<!\\)[${}]|\\[()]|\\(?=[\w%&#])", ""),
)


def plain_lines(lines: Iterator[Line]) -> Iterable[Line]:
    """The first lines decide what is undone, so that a long plain file costs nothing more."""
    start = _with_named_index(list(islice(lines, LOOKAHEAD)))
    texts, every = [text for _, text in start], chain(start, lines)
    if any(map(_TABULAR.search, texts)):
        return _from_latex(every, inside=False)
    if sum(bool(_LATEX_ROW.search(text)) for text in texts if "\\\\" in text) > 2:
        return _from_latex(every, inside=True)
    changes = []
    if any(map(_BOX.search, texts)) or any(map(_names_types, texts)):
        changes.append(_unboxed)
    first_spread = next(filter(None, map(_SPREAD.search, texts)), None)
    if first_spread and first_spread[1] in "0123456789%*":  # else the header has a column for it
        changes.append(lambda text: _SPREAD.sub(r"\1±", text))
    plain: Iterable[Line] = every
    for change in changes:
        plain = _changed(plain, change)
    return plain


def _with_named_index(start: list[Line]) -> list[Line]:
    """pandas prints the name of an index on a line of its own, under the other names."""
    for k, ((_, upper), (line, lower)) in enumerate(pairwise(start[:5])):
        name = lower.rstrip()
        if name.isidentifier() and upper.startswith(" " * (len(name) + 1)) and upper.strip():
            return [*start[:k], (line, name + upper[len(name) :]), *start[k + 2 :]]
    return start


def _changed(lines: Iterable[Line], change: Callable[[str], str]) -> Iterator[Line]:
    return ((line, change(text)) for line, text in lines)


def _names_types(text: str) -> bool:
    """Data frames print each column's type under its name."""
    cells = text.replace("|", " ").split()
    return len(cells) > 1 and all(map(_TYPE.fullmatch, cells))


def _unboxed(text: str) -> str:
    """A lone upright sets off an index, and leaves the other cells to the spaces between them."""
    text = _UPRIGHT.sub("|" if len(_UPRIGHT.findall(text)) > 1 else " ", text)
    return "-\n" if _names_types(text) else _BOX.sub("-", text)


def _from_latex(lines: Iterable[Line], inside: bool) -> Iterator[Line]:
    """A row of a tabular becomes a line with tabs."""
    pending, spanning = "", dict[int, list[str]]()
    for line, text in lines:
        text = re.sub(r"(?<!\\)%.*", "", text)
        if _TABULAR.search(text):
            pending, inside = "", True
            yield line, "\n"
        elif inside:
            text, *ended = re.split(r"\\end\{(?:tabular|longtable|array)", text, maxsplit=1)
            *rows, pending = (pending + text + "\\\\" * len(ended)).split("\\\\")
            inside = not ended
            for row in rows:
                if "&" in row:
                    yield line, "\t".join(_latex_cells(row, spanning)) + "\n"
                elif _LATEX_SPAN.search(row):  # the title of the rows below
                    yield line, f"# {_latex_cells(row, {})[0]}\n"


def _latex_cells(row: str, spanning: dict[int, list[str]]) -> list[str]:
    """A cell that spans others is repeated in them. `spanning` holds those due in later rows."""
    cells: list[str] = []
    for cell in re.split(r"(?<!\\)&", row):
        spans = {kind: int(count) for kind, count in _LATEX_SPAN.findall(cell)}
        cell = _LATEX_SPAN.sub("", cell)
        for pattern, plain in _LATEX_TEXT:
            cell = re.sub(pattern, plain, cell)
        due = spanning.get(len(cells))
        cell = " ".join(cell.split()) or (due.pop() if due else "")
        if "row" in spans:
            spanning[len(cells)] = [cell] * (spans["row"] - 1)
        cells += [cell] * spans.get("column", 1)
    return cells
