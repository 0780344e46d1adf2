"""A table as columns of text, whatever its file looked like."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from ratecli.arrays import Index
from ratecli.errors import InputError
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


class Break(NamedTuple):
    """Where the rows start again, after some lines that hold none."""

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
        """A record has a cell for each name so far; `names` may grow as the records are drawn.

        A column without a name is known by its number.
        """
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
        known = [" ".join(name.split()) or str(i) for i, name in enumerate(names, 1)]
        return cls(source, known, columns, np.concatenate(lines), **rest)

    def lacking(self, parts: Iterable[str]) -> "Sheet":
        """With a warning, if there are such parts of the file that should have held rows."""
        if not (names := abridged(parts)):
            return self
        message = f"In {self.source}, there are no rows in {names}. Rerun that part, or remove it."
        return replace(self, cautions=(*self.cautions, Caution("dropped-rows", message)))

    def with_column(self, column: int, cells: Text) -> "Sheet":
        return replace(self, columns=[*self.columns[:column], cells, *self.columns[column + 1 :]])

    def keys(self, columns: Iterable[int]) -> Index:
        """Equal for the rows that agree in these columns."""
        return combined(np.zeros(len(self.lines)), *(levels(self.columns[k])[1] for k in columns))

    def place(self, row: int, column: int) -> str:
        name = self.headings[column][row] if column in self.headings else self.names[column]
        return f"{self.source}, {self.unit} {self.lines[row]}, column {name}"

    def cell(self, row: int, column: int) -> str:
        """Quoted for a message."""
        text = str(self.columns[column][row])
        return repr(text if len(text) <= 40 else text[:37] + "...")


def stretches(column: Text) -> tuple[Text, Index]:
    """Each stretch of equal cells once, with its length. Most columns are mostly stretches."""
    starts = np.flatnonzero(np.append(True, column[1:] != column[:-1]))
    cells = column if len(starts) == len(column) else column[starts]
    return cells, np.diff(starts, append=len(column))


def levels(column: Text) -> tuple[list[str], Index]:
    """A column's distinct cells in order of appearance, and each row's index among them."""
    seen: dict[str, int] = {}
    cells, lengths = stretches(column)
    codes = [seen.setdefault(normalize("NFC", cell), len(seen)) for cell in cells.tolist()]
    return list(seen), np.repeat(codes, lengths)
