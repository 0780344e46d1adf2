"""Find the table in a text, however it was printed."""

import csv
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, pairwise

from ratecli.errors import InputError
from ratecli.numerals import is_number
from ratecli.tables.sheet import COMMENTS, LOOKAHEAD, Line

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
SPACES, GAPS = " ", "  "  # as delimiters: any run of spaces, and a run of two or more
CELLS = {SPACES: re.compile(r'"[^"]*"|[^ \t\r\n]+'), GAPS: re.compile(r"\S+(?: \S+)*")}
BLANK = " \t\r\n\x1a\ufeff\u00a0"
NO_CONTENT = BLANK + '-=+:|,;_"'  # what blank rows and rules are made of

_DELIMITERS = "\t", ";", "|", ",", SPACES, GAPS
_SHEET_ERROR = re.compile(r"#(N/?[AVD]\b|GETTING_DATA|[^\sa-z,;#]+[!?])")  # such as #SPILL!
_MOST_TITLES = 40  # lines above the header; as many comments again may be it
_WITNESSES = 8  # rows that should bear a header out
_MOST_CELLS = 50  # that are looked at in a row


# Printed layouts, each turned into the plain lines or rows that the other readers take.


def plain_lines(lines: Iterator[Line]) -> Iterable[Line]:
    """Undo a printed layout. The first lines decide how, so a long plain file costs no more."""
    start = _with_named_index(list(islice(lines, LOOKAHEAD)))
    texts, lines = [text for _, text in start], chain(start, lines)
    if any(map(_TABULAR.search, texts)):
        return _from_latex(lines, inside=False)
    if sum(bool(_LATEX_ROW.search(text)) for text in texts if "\\\\" in text) > 2:
        return _from_latex(lines, inside=True)
    if any(map(_BOX.search, texts)) or any(map(_names_types, texts)):
        lines = ((line, _unboxed(text)) for line, text in lines)
    first_spread = next(filter(None, map(_SPREAD.search, texts)), None)
    if first_spread and first_spread[1] in "0123456789%*":  # else the header has a column for it
        lines = ((line, _SPREAD.sub(r"\1±", text)) for line, text in lines)
    return lines


def _with_named_index(start: list[Line]) -> list[Line]:
    """Move an index's name into the header, since pandas prints it on a line of its own below."""
    for k, ((_, upper), (line, lower)) in enumerate(pairwise(start[:5])):
        name = lower.rstrip()
        if name.isidentifier() and upper.startswith(" " * (len(name) + 1)) and upper.strip():
            return [*start[:k], (line, name + upper[len(name) :]), *start[k + 2 :]]
    return start


def _names_types(text: str) -> bool:
    """Say whether a line lists types, as data frames print them under the columns' names."""
    cells = text.replace("|", " ").split()
    return len(cells) > 1 and all(map(_TYPE.fullmatch, cells))


def _unboxed(text: str) -> str:
    """Make box drawing plain. A lone upright only sets off an index, so it becomes a space."""
    text = _UPRIGHT.sub("|" if len(_UPRIGHT.findall(text)) > 1 else " ", text)
    return "-\n" if _names_types(text) else _BOX.sub("-", text)


def _from_latex(lines: Iterable[Line], inside: bool) -> Iterator[Line]:
    """Turn each row of a LaTeX tabular into a line with tabs."""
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
    """Split a row, repeating cells that span others. `spanning` holds those due in later rows."""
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


# Find a text table's header and delimiter, among titles, comments and rules.


@dataclass(frozen=True)
class Header:
    line: int
    text: str
    delimiter: str
    names: list[str]
    rows: Sequence[list[str]] = ()  # the filled cells of each of its lines, to know it again

    @cached_property
    def last_name(self) -> str:
        return self.rows[0][-1] if self.rows else "\0"


def split(text: str, delimiter: str) -> list[str]:
    if delimiter in CELLS:
        return [cell.strip('"') for cell in CELLS[delimiter].findall(text)]
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def is_comment(text: str) -> bool:
    return (start := text.lstrip(BLANK)).startswith(COMMENTS) and not _SHEET_ERROR.match(start)


def uncommented(text: str) -> str:
    """Blank out a leading comment mark, leaving every other character in its place."""
    return re.sub(r"^\s*[#%]+", lambda mark: " " * len(mark[0]), text)


def filled_width(cells: list[str]) -> int:
    return max((i for i, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_header(source: str, start: list[Line], is_name: Callable[[str], bool]) -> Header:
    """Find the line and delimiter that best name the columns of the numbers below."""
    lines = [(line, text) for line, text in start if text.strip(NO_CONTENT)]
    data = dict([(line, text) for line, text in lines if not is_comment(text)][:_MOST_TITLES])
    if not data:
        raise InputError(f"{source} is empty. Check the step that wrote it.")
    candidates = [(line, text) for line, text in lines if line <= max(data)][-2 * _MOST_TITLES :]
    ranked = []
    for delimiter in _DELIMITERS:
        view = _View(data, delimiter)
        for line, text in candidates:
            header = view.header(line, uncommented(text))
            if rank := view.rank(header, is_name):
                ranked.append((rank, header, view))
    if not ranked:
        raise InputError(
            f"{source} holds no table. Write a header such as n,error, and a row for each run."
        )
    _, header, view = max(ranked, key=lambda found: found[0])
    corner, *cells = filter(None, header.names)
    cells = [cell.removesuffix(".0") for cell in cells]  # as sizes that were floats are printed
    sizes = [int(cell) for cell in cells if cell.isdecimal() and not is_number(corner)]
    has_sizes = 2 < len(sizes) == len(cells) and all(0 < a < b for a, b in pairwise(sizes))
    if not (_known(header.names, is_name) or has_sizes) and any(map(is_number, header.names)):
        return replace(header, line=header.line - 1, text="", names=[""] * len(header.names))
    for line, cells in view.rows.items():
        if line < header.line and view.numbers[line] > max(1, sum(map(bool, cells)) / 2):
            raise InputError(
                f"{source}, line {line}: a row of numbers stands above the header on line "
                f"{header.line}. Move it below, or put # before it."
            )
    return view.grouped(replace(header, rows=[list(filter(None, header.names))]))


class _View:
    """The first lines that are no comments, by number, as one delimiter splits them."""

    def __init__(self, data: dict[int, str], delimiter: str) -> None:
        self.data, self.delimiter = data, delimiter
        self.rows = {line: split(text, delimiter) for line, text in data.items()}
        self.numbers = {
            line: sum(map(is_number, cells[:_MOST_CELLS])) for line, cells in self.rows.items()
        }

    def header(self, line: int, text: str) -> Header:
        """Read a line as the header, allowing for the nameless index that pandas and R print.

        They print it left of the names, or in quotes.
        """
        names = [name.strip() for name in split(text, self.delimiter)]
        indent = max(1, len(text) - len(text.lstrip()))
        index = re.compile(rf'"\w+"\s|(?= *\d+:?\s)[ \d]{{0,{indent - 1}}}\d:?\s')
        indexed = self.delimiter in CELLS and line in self.data and text.startswith((" ", '"'))
        for row in map(self.data.__getitem__, self._below(line)):
            widths = len(split(row, SPACES)), len(split(row, self.delimiter))
            indexed &= len(names) + 1 in widths and bool(index.match(row))
        return Header(line, text, self.delimiter, [""] * indexed + names)

    def rank(self, header: Header, is_name: Callable[[str], bool]) -> tuple[int, ...] | None:
        """Score a candidate for the header, with what matters most first."""
        names, below = header.names, self._below(header.line)
        if (width := filled_width(names)) < 2:
            return None
        known, textual = _known(names, is_name), not any(map(is_number, names[:_MOST_CELLS]))
        leads = bool(below) and self.numbers[below[0]] > 0
        fits = any(
            self.numbers[line] and width in (len(self.rows[line]), filled_width(self.rows[line]))
            for line in below
        )
        if known > 1 and not textual and not (fits and leads):  # prose, as in "error at n = 8"
            return None
        rows_above = sum(line < header.line for line in self.rows)
        plain = header.line in self.rows
        return (
            min(known, 2),
            leads,
            textual,
            fits,
            plain,
            -rows_above,
            not names[0],
            known,
            header.line,
        )

    def grouped(self, header: Header) -> Header:
        """Rename columns whose names stand for groups: with a second line's names, or by number."""
        texts = [re.sub(r"\s#.*", "", self.data[line]) for line in self._below(header.line)[:3]]
        widths = {len(split(text, self.delimiter)) for text in texts}
        spaced = {len(split(text, SPACES)) for text in texts}
        if (
            self.delimiter in CELLS
            and len(spaced) == 1
            and widths != {len(header.names)}
            and min(spaced) > len(header.names)
        ):
            return replace(header, text="", delimiter=SPACES, names=[""] * min(spaced))
        inner = header.names[: filled_width(header.names)]
        if len(set(inner)) == len(inner) and all(inner[1:]):
            return header
        above = [line for line in self.rows if line < header.line]
        for line in self._below(header.line)[:1] + above[-1:]:
            if not self.numbers[line] and filled_width(self.rows[line]) > 1:
                other = self.header(line, self.data[line])
                upper, lower = sorted([header, other], key=lambda one: one.line)
                if names := _joined(upper, lower, header.names):
                    rows = [list(filter(None, one.names)) for one in (upper, lower)]
                    return replace(lower, names=names, rows=rows)
        return header

    def _below(self, line: int) -> list[int]:
        return [later for later in self.rows if later > line][:_WITNESSES]


def _joined(upper: Header, lower: Header, chosen: list[str]) -> list[str] | None:
    """Put each lower name after its group's name, keeping any that is unique among the `chosen`."""
    groups = upper.names.copy()
    for k in range(1, len(groups)):
        groups[k] = groups[k] or groups[k - 1]
    if lower.delimiter in CELLS:  # a group begins at the column under its name
        starts = [name.start() for name in CELLS[GAPS].finditer(upper.text)]
        ends = [name.end() for name in CELLS[lower.delimiter].finditer(lower.text)]
        groups = [["", *split(upper.text, GAPS)][bisect_left(starts, end)] for end in ends]
    if not len(groups) == len(lower.names) == len(chosen):
        return None
    return [
        own
        if own and chosen.count(own) == 1 and lower.names is chosen
        else " ".join(dict.fromkeys((group, name))).strip()
        for own, group, name in zip(chosen, groups, lower.names, strict=True)
    ]


def _known(names: list[str], is_name: Callable[[str], bool]) -> int:
    return sum(is_name(name) for name in names[:_MOST_CELLS] if not is_number(name))
