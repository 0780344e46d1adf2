"""A table as columns of text, whatever its file looked like."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratecli.errors import InputError
from ratecli.rates.codes import Caution
from ratecli.rates.measurements import Index

Text = NDArray[Any]  # of TEXT
Record = tuple[int, Sequence[str]]  # a row's line and its cells

TEXT = np.dtypes.StringDType()
MAX_COLUMNS = 5000

_CHUNK = 100_000  # cells that are Python strings at one time


@dataclass(frozen=True, eq=False)
class Sheet:
    source: str
    names: list[str]
    columns: list[Text]
    lines: Index
    unit: str = "line"  # what `lines` counts
    delimiter: str = ""
    cautions: tuple[Caution, ...] = ()

    @classmethod
    def of(
        cls, source: str, names: Sequence[str], records: Iterable[Record], **rest: Any
    ) -> "Sheet":
        """Each record has a cell for each name. A column without a name is known by its number."""
        if len(names) > MAX_COLUMNS:
            raise InputError(
                f"{source} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Write a row for each measurement."
            )
        records, lines = iter(records), []
        pieces: list[list[Text]] = [[] for _ in names]
        while chunk := list(islice(records, _CHUNK // max(1, len(names)))):
            numbers, rows = zip(*chunk, strict=True)
            lines.append(np.array(numbers))
            for piece, cells in zip(pieces, zip(*rows, strict=True), strict=True):
                piece.append(np.strings.strip(np.array(cells, TEXT)))
        if not lines:
            raise InputError(f"{source} has no rows of data. Check the step that wrote it.")
        columns = [np.concatenate(pieces.pop(0)) for _ in names]
        known = [" ".join(name.split()) or str(i) for i, name in enumerate(names, 1)]
        return cls(source, known, columns, np.concatenate(lines), **rest)

    def place(self, row: int, column: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}, column {self.names[column]}"

    def cell(self, row: int, column: int) -> str:
        """Quoted for a message."""
        text = str(self.columns[column][row])
        return repr(text if len(text) <= 40 else text[:37] + "...")


def levels(column: Text) -> tuple[list[str], Index]:
    """A column's distinct cells in order of appearance, and each row's index among them."""
    seen: dict[str, int] = {}
    codes = [seen.setdefault(cell, len(seen)) for cell in column.tolist()]
    return list(seen), np.array(codes)
