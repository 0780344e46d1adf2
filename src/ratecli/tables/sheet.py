"""A table as columns of text, whatever its file looked like."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from ratecli.arrays import Array, Index
from ratecli.errors import InputError
from ratecli.numerals import PATTERNS, is_number, number
from ratecli.stats.codes import Caution
from ratecli.stats.table import combined
from ratecli.wording import abridged

Text = NDArray[Any]  # of TEXT
Line = tuple[int, str]  # its number and its text
Record = tuple[int, Sequence[str]]  # a row's line and its cells

TEXT = np.dtypes.StringDType()
MAX_COLUMNS = 5000
LOOKAHEAD = 1000  # lines in which the header and the layout must show
HEADED = 1000
COMMENTS = "#", "%", "//", "```"  # how a line to skip may start

_CHUNK = 1000  # rows that are Python objects at one time
_SAMPLE = 2000  # cells in which a column's decimal mark should show


class Unnamed(str):
    """The number of a column that has no name, used in place of one."""


class Break(NamedTuple):
    """A place where the rows start again, after some lines that hold none."""

    line: int
    strength: int  # the number of those lines, or HEADED if they repeat the header
    title: str


@dataclass(frozen=True, eq=False)
class Sheet:
    source: str
    names: list[str]
    columns: list[Text]
    lines: Index
    unit: str = "line"  # what `lines` counts
    delimiter: str = ""
    cautions: tuple[Caution, ...] = ()
    title: str = ""  # the line above the header
    breaks: Sequence[Break] = ()
    headings: Mapping[int, Text] = field(default_factory=dict)  # of cells gathered into a column
    is_log: bool = False  # whether each row names its own values
    merged: Sequence[int] = ()  # the columns in which one cell stood for several rows

    @classmethod
    def of(
        cls, source: str, names: Sequence[str], records: Iterable[Record], **rest: Any
    ) -> "Sheet":
        """Build a sheet from records, which have a cell for each name so far; `names` may grow."""
        records, filled, room = iter(records), 0, _CHUNK
        lines: list[Index] = []
        columns: list[Text] = []
        while chunk := list(islice(records, _CHUNK)):
            if len(names) > MAX_COLUMNS:
                raise InputError(
                    f"{source} has over {MAX_COLUMNS:,} columns. Write a row for each measurement."
                )
            numbers, rows = zip(*chunk, strict=True)
            lines.append(np.array(numbers))
            start, filled = filled, filled + len(rows)
            room *= 8 if filled > room else 1  # memory that stays empty costs nothing
            columns += (np.zeros(room, TEXT) for _ in names[len(columns) :])
            for i, cells in enumerate(zip_longest(*rows, fillvalue="")):
                if len(columns[i]) < room:
                    columns[i], old = np.zeros(room, TEXT), columns[i]
                    columns[i][:start] = old[:start]
                constant = cells[0] == cells[-1] and cells.count(cells[0]) == len(cells)
                if not constant or cells[0]:
                    columns[i][start:filled] = list(
                        map(str.strip, cells[:1] if constant else cells)
                    )
        if not columns:
            raise InputError(f"{source} has no rows of data. Check the step that wrote it.")
        columns = [column[:filled] for column in columns]
        known = [" ".join(name.split()) or Unnamed(i) for i, name in enumerate(names, 1)]
        return cls(source, known, columns, np.concatenate(lines), **rest)

    def lacking(self, parts: Iterable[str]) -> "Sheet":
        """Add a warning for any `parts` of the file that should have held rows."""
        if not (names := abridged(parts)):
            return self
        message = f"In {self.source}, there are no rows in {names}. Rerun that part, or remove it."
        return replace(self, cautions=(*self.cautions, Caution("dropped-rows", message)))

    def with_column(self, column: int, cells: Text) -> "Sheet":
        return replace(self, columns=[*self.columns[:column], cells, *self.columns[column + 1 :]])

    def keys(self, columns: Iterable[int]) -> Index:
        """Return a number for each row, equal for the rows that agree in these columns."""
        return combined(np.zeros(len(self.lines)), *(levels(self.columns[k])[1] for k in columns))

    def place(self, row: int, column: int) -> str:
        name = self.headings[column][row] if column in self.headings else self.names[column]
        return f"{self.source}, {self.unit} {self.lines[row]}, column {name}"

    def cell(self, row: int, column: int) -> str:
        """Return a cell's text, quoted and shortened for a message."""
        text = str(self.columns[column][row])
        return repr(text if len(text) <= 40 else text[:37] + "...")


def stretches(column: Text) -> tuple[Text, Index]:
    """Return each stretch of equal cells once, and its length. Most columns have long ones."""
    starts = np.flatnonzero(np.append(True, column[1:] != column[:-1]))
    cells = column if len(starts) == len(column) else column[starts]
    return cells, np.diff(starts, append=len(column))


def levels(column: Text) -> tuple[list[str], Index]:
    """Return a column's distinct cells in order of appearance, and each row's index among them."""
    seen: dict[str, int] = {}
    cells, lengths = stretches(column)
    codes = [seen.setdefault(normalize("NFC", cell), len(seen)) for cell in cells.tolist()]
    return list(seen), np.repeat(codes, lengths)


# A column's cells as numbers.


def numerators(cells: Text) -> Text:
    """Drop the total from counts such as 250/4000. Steps such as 1/8 stay as they are."""
    counts, _, totals = np.strings.partition(np.strings.strip(cells, "[]"), np.array("/", TEXT))
    if not np.any(given := np.strings.isdecimal(totals)):
        return cells
    return counts if len(set(counts[given])) >= len(set(totals[given])) else cells


def read_numbers(
    sheet: Sheet, column: int, peers: list[int], sizes: bool = False, splits: bool = True
) -> Array:
    """Read a column's numbers, with NaN where there is none. `peers` hold numbers too.

    With `splits`, a cell such as 024 is taken for the end of a number that its comma has split.
    """
    if sheet.delimiter == "," and splits and not sizes:
        _refuse_split_thousands(sheet, column)
    cells, lengths = stretches(sheet.columns[column])
    return np.repeat(_values(cells, _decimal_mark(sheet, column, peers, sizes), sizes), lengths)


def _values(cells: Text, mark: str, sizes: bool) -> Array:
    values, filled = np.full(len(cells), np.nan), cells != ""
    if mark == "." and not np.any(np.strings.find(cells, "_") >= 0):
        with suppress(ValueError), np.errstate(all="ignore"):  # NumPy is faster, where it can
            values[filled] = cells[filled].astype(float)
            return values
    return np.array([number(cell, mark, sizes) for cell in cells.tolist()])


def _refuse_split_thousands(sheet: Sheet, column: int) -> None:
    cells = sheet.columns[column]
    short = np.flatnonzero(np.strings.str_len(cells) == 3)
    rows = short[np.strings.startswith(cells[short], "0") & np.strings.isdigit(cells[short])]
    if len(rows):
        raise InputError(
            f"{sheet.place(rows[0], column)}: {sheet.cell(rows[0], column)} looks like the end of "
            "a number such as 1,024. Quote such numbers, or drop their commas."
        )


def _decimal_mark(sheet: Sheet, column: int, peers: list[int], sizes: bool) -> str:
    """Find the decimal mark. Where 1,024 reads both ways, its column decides, then its peers."""
    cells = sheet.columns[column]
    if own := _shown(cells):
        return own
    doubtful = [row for row in islice(_marked(cells), _SAMPLE) if is_number(cells[row])]
    if not doubtful:
        return "."
    example = str(cells[doubtful[0]])
    written = "." if "." in example else ","
    others = {mark for peer in peers if (mark := _shown(sheet.columns[peer]))}
    if not others and written == "." and sheet.delimiter != ";":
        others = {"."}
    # After 512, a size of 1.024 is hardly a fraction, whatever the other columns do.
    suspect = sizes and written in others and any(len(c) == 3 and c.isdecimal() for c in cells)
    if len(others) == 1 and not suspect:
        return others.pop()
    raise InputError(
        f"{sheet.place(doubtful[0], column)}: {example} may be {number(example, written):g} or "
        f"{example.replace(written, '')}, and the file does not settle which. Save it with decimal "
        "points and without thousands separators."
    )


def _marked(cells: Text) -> Iterator[int]:
    for start in range(0, len(cells), _SAMPLE):
        part = cells[start : start + _SAMPLE]
        if "." in (text := "".join(part.tolist())) or "," in text:
            yield from (row for row, cell in enumerate(part, start) if "." in cell or "," in cell)


def _shown(cells: Text) -> str | None:
    """Return the decimal mark that most of the first unambiguous cells use, if there are any."""
    votes: list[str] = []
    for row in islice(_marked(cells), _SAMPLE):
        marks = [mark for mark in PATTERNS if not math.isnan(number(cells[row], mark, True))]
        if len(marks) == 1:
            votes += marks
        if len(votes) == 9:
            break
    return max(PATTERNS, key=votes.count) if votes else None
