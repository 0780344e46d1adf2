"""Tables whose cells are set apart by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise

from ratecli.errors import InputError
from ratecli.numerals import is_number
from ratecli.stats.codes import Caution
from ratecli.tables.layouts import (
    BLANK,
    CELLS,
    NO_CONTENT,
    SPACES,
    Header,
    filled_width,
    find_header,
    is_comment,
    split,
    uncommented,
)
from ratecli.tables.names import is_rate
from ratecli.tables.sheet import COMMENTS, HEADED, LOOKAHEAD, Break, Line, Record, Sheet
from ratecli.wording import abridged

_CRASH = re.compile(r"traceback|killed|segmentation|abort|fail|exception|out of memory", re.I)
_FOOTER = re.compile(r"[(\[]?\d+ rows?\b")  # which a database or a data frame prints
_NUMERAL = re.compile(r"[\s*_]*([-+.]*\d|$)")


def read_text(source: str, lines: Iterable[Line], is_name: Callable[[str], bool]) -> Sheet:
    """Read a text table. `is_name` knows the names of columns, which tell a header from a title."""
    lines = iter(lines)
    start = list(islice(lines, LOOKAHEAD))
    header = find_header(source, start, is_name)
    reader = _Rows(source, header, is_name)
    rows = reader.read(chain((line for line in start if line[0] > header.line), lines))
    sheet = Sheet.of(source, header.names, rows, delimiter=header.delimiter)
    above = [(0, ""), *(one for one in start if one[0] < header.line and one[1].strip(NO_CONTENT))]
    empty = [
        _table_name(_title(before), line)
        for (_, before), (line, text) in pairwise(above)
        if text.split() == header.text.split() and len(header.rows) == 1
    ]
    breaks = [one for one in reader.breaks if one.line > sheet.lines[0]]
    cautions = tuple(reader.cautions(sheet))
    below = [one.title for one in reader.breaks if one.line == sheet.lines[0] and one.title]
    title = [_title(above[-1][1]), *below][-1]
    return replace(sheet, cautions=cautions, title=title, breaks=breaks).lacking(
        empty + reader.empty
    )


def _table_name(title: str, line: int) -> str:
    return f"the table {title!r}" if title else f"the table on line {line}"


def _title(text: str) -> str:
    return uncommented(text).strip(NO_CONTENT)


class _Rows:
    """A reader of the rows below a header, which notes those that may not mean what they seem."""

    def __init__(self, source: str, header: Header, is_name: Callable[[str], bool]) -> None:
        self._source, self._header, self._is_name = source, header, is_name
        self._short: list[int] = []
        self._commented: list[int] = []
        self.empty: list[str] = []  # the headers that no row has followed
        self.breaks: list[Break] = []
        # The last row, and what has come since: the strength of the break, its title, and the line
        # of any prose that may be a damaged row or another header.
        self._row, self._gap, self._title, self._doubtful = "", 0, "", 0

    def read(self, lines: Iterable[Line]) -> Iterator[Record]:
        return self._spaced(lines) if self._header.delimiter in CELLS else self._delimited(lines)

    def cautions(self, sheet: Sheet) -> Iterator[Caution]:
        if self._short:
            yield Caution(
                "short-rows",
                f"In {self._source}, line {abridged(map(str, self._short))} has fewer cells "
                "than the header, so the last ones were taken to be empty. Check that none is "
                "missing from the middle.",
            )
        if self._commented and not is_number(str(sheet.columns[0][0])):
            yield Caution(
                "dropped-rows",
                f"In {self._source}, line {abridged(map(str, self._commented))} starts with #, "
                "and was skipped as a comment. If that is part of a label, put it in quotes.",
            )

    def _holds_data(self, line: int, text: str) -> bool:
        if (self._gap or not text[0].isdigit()) and self._passes_over(line, text):
            self._gap += 1
            return False
        if self._gap:
            if self._doubtful:
                raise InputError(
                    f"{self._source}, line {self._doubtful}: this is no row of the table, yet rows "
                    "follow it. If it heads another table, give that a file of its own. If it is "
                    "a title, put # before it."
                )
            self.breaks.append(Break(line, self._gap, self._title))
            del self.empty[len(self.empty) - (self._gap >= HEADED) :]
            self._gap, self._title = 0, ""
        self._row = text
        return True

    def _passes_over(self, line: int, text: str) -> bool:
        """Say whether the line is blank, a rule, a comment, the header again, or prose."""
        if not (content := text.lstrip(NO_CONTENT)) or _FOOTER.match(content):
            return True
        comment = content.startswith(COMMENTS) and is_comment(text)
        if not (comment or self._gap or self._header.last_name in text):
            return False
        cells = [cell.strip(BLANK) for cell in split(uncommented(text), self._header.delimiter)]
        if (names := list(filter(None, cells))) in self._header.rows:  # as where files were joined
            if names == self._header.rows[-1]:
                self.empty.append(_table_name(self._title, line))
            self._gap, self._doubtful = HEADED, 0
            return True
        fits = len(cells) == len(self._header.names)
        if comment:
            if fits and content[1:2] != " " and is_number(cells[-1]):
                self._commented.append(line)
        elif not (self._gap and self._is_prose(content, cells)):
            return False
        elif (fits and any(map(is_number, cells))) or sum(map(self._is_name, cells[:50])) > 1:
            self._doubtful = line
        self._title = _title(text)
        return True

    def _is_prose(self, content: str, cells: list[str]) -> bool:
        """Say whether a line begins with a word, and lacks a number at the last row's first."""
        above = split(self._row, self._header.delimiter)
        k = next((k for k, cell in enumerate(above) if cell.strip() and _NUMERAL.match(cell)), None)
        if k is None or _CRASH.search(content) or (_NUMERAL.match(content) and not self._title):
            return False
        like_a_row = (
            len(cells) == len(above)
            or self._header.delimiter not in CELLS
            or _NUMERAL.match(content)
        )
        return not (like_a_row and k < len(cells) and len(cells) > 1 and _NUMERAL.match(cells[k]))

    def _delimited(self, lines: Iterable[Line]) -> Iterator[Record]:
        first, width = 0, len(self._header.names)  # `first` is the line where the row began

        def feed() -> Iterator[str]:
            nonlocal first
            for line, text in lines:
                if not (first or self._gap) and text[0].isdigit():  # as most rows do
                    first, self._row = line, text
                    yield text
                elif first or self._holds_data(line, text):
                    first = first or line
                    yield text
            if first:
                raise csv.Error

        try:
            for cells in csv.reader(
                feed(), delimiter=self._header.delimiter, skipinitialspace=True
            ):
                yield first, cells if len(cells) == width else self._fitted(first, cells)
                first = 0
        except csv.Error:
            raise InputError(
                f"{self._source}, line {first}: a quotation mark is never closed, or a cell is "
                "endless. Mend that line."
            ) from None

    def _spaced(self, lines: Iterable[Line]) -> Iterator[Record]:
        delimiter, width = self._header.delimiter, len(self._header.names)
        for line, text in lines:
            if self._holds_data(line, text):
                cells = split(text, delimiter)
                if len(cells) != width:
                    text = re.sub(r"\s#.*", "", text)
                    if len(cells := split(text, SPACES)) < width:
                        cells = self._by_position(line, text)
                yield line, cells if len(cells) == width else self._fitted(line, cells)

    def _by_position(self, line: int, text: str) -> list[str]:
        """Split a row that has gaps, by the one name under which each cell stands."""
        pattern = CELLS[self._header.delimiter]
        spans = [name.span() for name in pattern.finditer(self._header.text.expandtabs())]
        cells = [""] * len(self._header.names)
        for cell in CELLS[SPACES].finditer(text.expandtabs()):
            above = [i for i, (a, b) in enumerate(spans) if a < cell.end() and cell.start() < b]
            if len(above) != 1 or cells[above[0]]:
                if all(map(is_rate, self._header.names[len(given := split(text, SPACES)) :])):
                    return given + [""] * (len(cells) - len(given))  # the first row has no rate
                raise InputError(
                    f"{self._source}, line {line}: there are fewer cells than the header's "
                    f"{len(cells)}, and their places do not show which is missing. Fill the gap, "
                    "or separate the cells with commas."
                )
            cells[above[0]] = cell[0].strip('"')
        return cells

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        names = self._header.names
        if filled_width(cells) > len(names):
            remedy = "Quote any cell that holds the delimiter, or put # before a line of prose"
            if self._header.delimiter == ",":
                remedy = "If its numbers hold commas, quote them or separate cells with semicolons"
            raise InputError(
                f"{self._source}, line {line}: there are {len(cells)} cells, but the header has "
                f"{len(names)}. {remedy}."
            )
        if len(cells) < (filled_width(names) or len(names)):
            self._short.append(line)
        return (cells + [""] * len(names))[: len(names)]
