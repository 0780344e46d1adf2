"""Printed layouts, each turned into the plain lines or rows that the other readers take."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from ratecli.tables.sheet import COMMENTS, LOOKAHEAD, Line

_BOX = re.compile("[\u2500-\u257f]")
_UPRIGHT = re.compile("[│┃┆┇┊┋║]")
_TYPE = re.compile(r"(?i:u?int|float|string)\d*\??|[iuf]\d\d?|str|[Bb]ool|Any|double|varchar|<\w+>")
_SPREAD = re.compile(r"(\S)[ ]*(?:±|\+/-)[ ]*")
_PAIR = re.compile(r"([^\W\d][\w./@ -]{0,80}?) ?(?:= *([^\s,;|=]+)|: *([-+.\d][^\s,;|=:]*))")

_TABULAR = re.compile(r"\\begin\{(tabular|longtable|array)")
_LATEX_ROW = re.compile(r"&.*\\\\(\s|\\\w+|%.*)*$")
_LATEX_SPAN = re.compile(r"\\multi(column|row)\{(\d{1,3})\}\{(?:[^{}]|\{[^{}]*\})*\}")
_LATEX_TEXT = (
    (r"\\(\w*rule|[hc]line|addlinespace|(text|cell|row)?color)(\(\w*\)|\[[^]]*\]|\{[^}]*\})?", ""),
    (r"^\s*(\[[\w.-]*\]|\{\d+-\d+\})", ""),  # the rest of \\[2pt] or of \cmidrule(lr){2-3}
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
    start = list(islice(lines, LOOKAHEAD))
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


def has_pairs(start: list[Line], is_name: Callable[[str], bool]) -> bool:
    """Whether most lines with numbers are like `h=0.1 error=0.01`, under no header."""
    texts = [t for _, t in start if not t.startswith(COMMENTS)]
    paired = [("=" in text or ":" in text) and len(pairs(text)) > 1 for text in texts]
    if (count := sum(paired)) < 2:
        return False
    above = texts[: paired.index(True)]
    if any(sum(map(is_name, re.split(r"[,;|\t]", text)[:50])) > 1 for text in above):
        return False
    return count > sum(bool(re.match(r"[\s|]*[-+.]?\d", text)) for text in texts) - count


def paired_rows(lines: Iterable[Line]) -> Iterator[tuple[int, dict[str, str]]]:
    """Lines that share no key with another, such as one of settings, are passed over."""
    rows = [(line, pairs(text)) for line, text in lines if not text.startswith(COMMENTS)]
    keys = Counter(key for _, row in rows for key in row)
    return ((line, row) for line, row in rows if any(keys[key] > 1 for key in row))


def pairs(text: str) -> dict[str, str]:
    """The first key is one word, since a logger's prefix may stand before it."""
    found = _PAIR.findall(text[:2000])
    return {(k if i else k.split()[-1]).strip(): a or b for i, (k, a, b) in enumerate(found)}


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
            for row in filter(None, (_latex_cells(row, spanning) for row in rows if "&" in row)):
                yield line, "\t".join(row) + "\n"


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
