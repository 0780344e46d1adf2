"""Tables whose cells are set apart by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from ratecli.errors import InputError
from ratecli.stats.codes import Caution
from ratecli.tables.header import (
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
from ratecli.tables.numbers import is_number
from ratecli.tables.sheet import COMMENTS, Line, Record, Sheet
from ratecli.wording import abridged

_LOOKAHEAD = 1000  # lines among which the header must be


def read_text(source: str, lines: Iterable[Line], is_name: Callable[[str], bool]) -> Sheet:
    """`is_name` knows the names that a header may hold, which tell it from a title."""
    lines = iter(lines)
    start = list(islice(lines, _LOOKAHEAD))
    header = find_header(source, start, is_name)
    reader = _Rows(source, header)
    rows = reader.read(chain((line for line in start if line[0] > header.line), lines))
    sheet = Sheet.of(source, header.names, rows, delimiter=header.delimiter)
    return replace(sheet, cautions=tuple(reader.cautions(sheet)), blocks=tuple(reader.blocks))


class _Rows:
    """Reads the rows below a header, and notes those that might not mean what they seem."""

    def __init__(self, source: str, header: Header) -> None:
        self._source, self._header = source, header
        self._short: list[int] = []
        self._commented: list[int] = []
        self._last_comment = 0
        self.blocks: list[int] = []

    def read(self, lines: Iterable[Line]) -> Iterator[Record]:
        names, width = self._header.names, len(self._header.names)
        spaced = self._header.delimiter in CELLS
        for line, cells in self._spaced(lines) if spaced else self._delimited(lines):
            if len(cells) != width:
                cells = self._fitted(line, cells)
            # Files that were joined repeat their header, perhaps after a byte-order mark.
            if cells[1].strip() != names[1] or [c.strip(BLANK) for c in cells] != names:
                yield line, cells
            elif self._last_comment == line - 1:
                self.blocks.append(line)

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
        content = text.lstrip(NO_CONTENT)
        if not content.startswith(COMMENTS) or not is_comment(text):
            return bool(content)
        cells = split(uncommented(text), self._header.delimiter)
        if [cell.strip() for cell in cells] == self._header.names:
            self.blocks.append(line)
        self._last_comment = line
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
                cells = split(text, delimiter)
                if len(cells) != width:
                    text = re.sub(r"\s#.*", "", text)
                    if len(cells := split(text, SPACES)) < width:
                        cells = self._by_position(line, text)
                yield line, cells

    def _by_position(self, line: int, text: str) -> list[str]:
        """With gaps in a row, each cell must stand under one name."""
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
