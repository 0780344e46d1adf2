"""Tables whose cells are set apart by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from ratecli.errors import InputError
from ratecli.rates.codes import Caution
from ratecli.rates.measurements import some
from ratecli.tables.numbers import is_number
from ratecli.tables.sheet import COMMENTS, Line, Record, Sheet

SPACES, GAPS = " ", "  "  # as delimiters: any run of spaces, and a run of two or more

_DELIMITERS = "\t", ";", "|", ",", SPACES, GAPS
_CELLS = {SPACES: re.compile(r'"[^"]*"|[^ \t\r\n]+'), GAPS: re.compile(r"\S+(?: \S+)*")}
_BLANK = " \t\r\n\x1a\ufeff\u00a0"
_NO_CONTENT = _BLANK + '-=+:|,;_"'  # what blank rows and rules are made of
_LOOKAHEAD = 1000  # lines among which the header must be
_WITNESSES = 8  # rows that must bear a header out


@dataclass(frozen=True)
class _Header:
    line: int
    text: str
    delimiter: str
    names: list[str]


def read_text(source: str, lines: Iterable[Line], is_name: Callable[[str], bool]) -> Sheet:
    """`is_name` knows the names that a header may hold, which tell it from a title."""
    lines = iter(lines)
    start = list(islice(lines, _LOOKAHEAD))
    header = _find_header(source, start, is_name)
    reader = _Rows(source, header)
    rows = reader.read(chain((line for line in start if line[0] > header.line), lines))
    sheet = Sheet.of(source, header.names, rows, delimiter=header.delimiter)
    return replace(sheet, cautions=tuple(reader.cautions(sheet)))


def _split(text: str, delimiter: str) -> list[str]:
    if delimiter in _CELLS:
        return [cell.strip('"') for cell in _CELLS[delimiter].findall(text)]
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def _is_comment(text: str) -> bool:
    return text.lstrip(_BLANK).startswith(COMMENTS)


def _find_header(source: str, start: list[Line], is_name: Callable[[str], bool]) -> _Header:
    """The line and delimiter that best name the columns of the numbers below."""
    lines = [(line, text) for line, text in start if text.strip(_NO_CONTENT)]
    data = [(line, text) for line, text in lines if not _is_comment(text)]
    if not data:
        raise InputError(f"{source} is empty. Check the step that wrote it.")
    # Comments may be many, but a title is short.
    data = data[:40]
    candidates = [(line, text) for line, text in lines if line <= data[-1][0]][-80:]
    ranked = []
    for delimiter in _DELIMITERS:
        rows = {line: _split(text, delimiter) for line, text in data}
        numbers = {line: sum(map(is_number, cells[:50])) for line, cells in rows.items()}
        for line, text in candidates:
            text = re.sub(r"^\s*#+", lambda mark: " " * len(mark[0]), text)
            names = [name.strip() for name in _split(text, delimiter)]
            if (width := _filled_width(names)) < 2:
                continue
            below = [later for later in rows if later > line][:_WITNESSES]
            agreeing = sum(
                numbers[later] > 0 and width in (len(rows[later]), _filled_width(rows[later]))
                for later in below
            )
            known = sum(is_name(name) for name in names[:50] if not is_number(name))
            textual = not any(map(is_number, names[:50]))
            leads = bool(below) and numbers[below[0]] > 0
            rank = min(known, 2), leads, agreeing > 0, textual, line in rows, -line
            if known > 1 and not textual and not (agreeing and leads):  # prose, as in "n = 8"
                continue
            ranked.append((rank, _Header(line, text, delimiter, names), numbers, rows))
    if not ranked:
        raise InputError(
            f"{source} holds no table. Write a header such as n,error, and a row for each run."
        )
    (known, _, _, textual, *_), header, numbers, rows = max(ranked, key=lambda found: found[0])
    if not known and not textual:  # the columns go by their numbers
        return replace(header, line=header.line - 1, text="", names=[""] * len(header.names))
    for line, cells in rows.items():
        if line < header.line and numbers[line] > max(1, sum(map(bool, cells)) / 2):
            raise InputError(
                f"{source}, line {line}: a row of numbers stands above the header on line "
                f"{header.line}. Move it below, or put # before it."
            )
    return header


def _filled_width(cells: list[str]) -> int:
    return max((i for i, cell in enumerate(cells, 1) if cell.strip()), default=0)


class _Rows:
    """Reads the rows below a header, and notes those that might not mean what they seem."""

    def __init__(self, source: str, header: _Header) -> None:
        self._source, self._header = source, header
        self._short: list[int] = []
        self._commented: list[int] = []

    def read(self, lines: Iterable[Line]) -> Iterator[Record]:
        names, width = self._header.names, len(self._header.names)
        spaced = self._header.delimiter in _CELLS
        for line, cells in self._spaced(lines) if spaced else self._delimited(lines):
            if len(cells) != width:
                cells = self._fitted(line, cells)
            # Files that were joined repeat their header, perhaps after a byte-order mark.
            if cells[1].strip() != names[1] or [c.strip(_BLANK) for c in cells] != names:
                yield line, cells

    def cautions(self, sheet: Sheet) -> Iterator[Caution]:
        if self._short:
            yield Caution(
                "short-rows",
                f"In {self._source}, line {some(map(str, self._short))} has fewer cells than the "
                "header, so the last ones were taken to be empty. Check that none is missing from "
                "the middle.",
            )
        if self._commented and not is_number(str(sheet.columns[0][0])):
            yield Caution(
                "dropped-rows",
                f"In {self._source}, line {some(map(str, self._commented))} starts with #, and was "
                "skipped as a comment. If that is part of a label, put the label in quotes.",
            )

    def _holds_data(self, line: int, text: str) -> bool:
        content = text.lstrip(_NO_CONTENT)
        if not content.startswith(COMMENTS) or not _is_comment(text):
            return bool(content)
        cells = _split(text, self._header.delimiter)
        if len(cells) == len(self._header.names) and content[1:2] != " " and is_number(cells[-1]):
            self._commented.append(line)
        return False

    def _delimited(self, lines: Iterable[Line]) -> Iterator[tuple[int, list[str]]]:
        first = 0  # the line on which the present row began

        def feed() -> Iterator[str]:
            nonlocal first
            for line, text in lines:
                if first or self._holds_data(line, text):
                    first = first or line
                    yield text
            if first:
                raise csv.Error

        try:
            for cells in csv.reader(
                feed(), delimiter=self._header.delimiter, skipinitialspace=True
            ):
                yield first, cells
                first = 0
        except csv.Error:
            raise InputError(
                f"{self._source}, line {first}: a quotation mark is never closed, or a cell is "
                "endless. Mend that line."
            ) from None

    def _spaced(self, lines: Iterable[Line]) -> Iterator[tuple[int, list[str]]]:
        delimiter, width = self._header.delimiter, len(self._header.names)
        for line, text in lines:
            if self._holds_data(line, text):
                cells = _split(text, delimiter)
                if len(cells) != width:
                    text = re.sub(r"\s#.*", "", text)
                    if len(cells := _split(text, SPACES)) < width:
                        cells = self._by_position(line, text)
                yield line, cells

    def _by_position(self, line: int, text: str) -> list[str]:
        """With gaps in a row, each cell must stand under one name."""
        pattern = _CELLS[self._header.delimiter]
        spans = [name.span() for name in pattern.finditer(self._header.text.expandtabs())]
        cells = [""] * len(self._header.names)
        for cell in _CELLS[SPACES].finditer(text.expandtabs()):
            above = [i for i, (a, b) in enumerate(spans) if a < cell.end() and cell.start() < b]
            if len(above) != 1 or cells[above[0]]:
                raise InputError(
                    f"{self._source}, line {line}: there are fewer cells than the header's "
                    f"{len(cells)}, and their places do not show which is missing. Fill the gap, "
                    "or separate the cells with commas."
                )
            cells[above[0]] = cell[0].strip('"')
        return cells

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        names = self._header.names
        if _filled_width(cells) > len(names):
            remedy = "Quote any cell that holds the delimiter"
            if self._header.delimiter == ",":
                remedy = "If its numbers hold commas, quote them or separate cells with semicolons"
            raise InputError(
                f"{self._source}, line {line}: there are {len(cells)} cells, but the header has "
                f"{len(names)}. {remedy}."
            )
        if len(cells) < (_filled_width(names) or len(names)):
            self._short.append(line)
        return (cells + [""] * len(names))[: len(names)]
