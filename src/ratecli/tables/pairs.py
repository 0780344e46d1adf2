"""Logs whose lines are like `h=0.1 error=0.01`, and have no header."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ratecli.tables.from_json import sheet_of_rows
from ratecli.tables.numbers import UNITS
from ratecli.tables.sheet import COMMENTS, Break, Line, Sheet

# A value goes on through the commas within a number, a power of ten and a unit.
_VALUE = (
    r"[^\s,;|=]+(?:,\d[^\s,;|=]*)*(?: [x*\u00d7] 10\^\S+)?"
    rf"(?: (?:{'|'.join(UNITS)})(?! ?[=:]|\w))?"
)
_PAIR = re.compile(rf"([^\W\d][\w./@ -]{{0,80}}?) ?(?:= *|: *(?=[-+.\d]|nan|inf\b))({_VALUE})")
_TIME = re.compile(r"\d+([-:./,T]\d+)+")
_PYTHON = str.maketrans("", "", "{'}")  # what a printed dictionary adds


def has_pairs(start: list[Line], is_name: Callable[[str], bool]) -> bool:
    """Whether most lines with numbers are such, under no header."""
    texts = [t for _, t in start if not t.startswith(COMMENTS)]
    paired = [("=" in t or ":" in t) and len(_pairs(t).keys() - {"prefix"}) > 1 for t in texts]
    if (count := sum(paired)) < 2:
        return False
    above = texts[: paired.index(True)]
    if any(sum(map(is_name, re.split(r"[,;|\t]", text)[:50])) > 1 for text in above):
        return False
    return count > sum(bool(re.match(r"[\s|]*[-+.]?\d", text)) for text in texts) - count


def read_pairs(source: str, lines: Iterable[Line]) -> Sheet:
    """A line with no key that is common among the rows, such as one of settings, is a title."""
    found = [
        (line, text, {} if text.startswith(COMMENTS) else _pairs(text)) for line, text in lines
    ]
    keys = Counter(key for *_, row in found if len(row.keys() - {"prefix"}) > 1 for key in row)
    breaks: list[Break] = []

    def rows() -> Iterator[tuple[int, dict[str, str]]]:
        gap, title = 0, ""
        for line, text, row in found:
            if any(keys[key] > 1 for key in row.keys() - {"prefix"}):
                breaks.extend([Break(line, gap, title)] * bool(gap))
                gap, title = 0, ""
                yield line, row
            else:
                gap, title = gap + 1, text.strip("#-=: \t\r\n") or title

    sheet = sheet_of_rows(source, rows(), "line")
    title = breaks.pop(0).title if breaks and breaks[0].line == sheet.lines[0] else ""
    # Titles, unlike blank lines, all part the rows alike.
    titled = all(one.title for one in breaks)
    breaks = [one._replace(strength=1) if titled else one for one in breaks]
    return replace(sheet, title=title, breaks=breaks)


def _pairs(text: str) -> dict[str, str]:
    """The first key is one word, and what stands before it, less any time, is the `prefix`."""
    text = text[:2000].translate(_PYTHON) if text.startswith("{'") else text[:2000]
    row, seen = dict[str, str](), Counter[str]()
    for pair in _PAIR.finditer(text):
        key = pair[1].strip()
        if not row:
            *words, key = key.split()
            if prefix := _TIME.sub("", text[: pair.start()] + " ".join(words)).strip():
                row["prefix"] = prefix
        seen[key] += 1
        row[key if seen[key] == 1 else f"{key} {seen[key]}"] = pair[2].rstrip(":")
    return row
