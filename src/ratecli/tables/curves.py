"""The curves in a user's table."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratecli.arrays import Array, Index, Mask
from ratecli.errors import InputError
from ratecli.stats.codes import Caution
from ratecli.stats.copies import combined
from ratecli.stats.table import GUARDED, Axis, Source, Table, seed_number
from ratecli.tables.columns import Columns, Reading, find_columns
from ratecli.tables.files import read_sheet
from ratecli.tables.mixtures import check_mixture
from ratecli.tables.names import is_summary
from ratecli.tables.numbers import is_number, read_numbers
from ratecli.tables.sheet import Sheet, levels
from ratecli.wording import abridged

MAX_CURVES = 20_000


def read_curves(path: str, reading: Reading, evidence: Mapping[str, type] = {}) -> list[Table]:
    """One for each group and error column, in the file's order. A lone one is named after it.

    `evidence` gives the further columns to read, with their types, if ratecli wrote the table.
    """
    sheet = read_sheet(path, reading.is_name)
    reader = _Reader(sheet, find_columns(sheet, reading), reading.drop_invalid)
    return list(reader.curves(evidence))


class _Reader:
    def __init__(self, sheet: Sheet, columns: Columns, drop_invalid: bool) -> None:
        self.sheet, self.columns, self.drop_invalid = sheet, columns, drop_invalid
        self.numeric = [columns.size, *columns.errors]
        self._refuse_totals()
        self.diverged = self._diverged()
        self.group, self.groups = self._groups()
        self.size = self._positive(columns.size, sizes=True)
        self.seed, self.seeded = self._seeds()

    def curves(self, kinds: Mapping[str, type]) -> Iterator[Table]:
        own = self.columns.own
        evidence = {name: self._evidence(own[name], kinds[name]) for name in own.keys() & kinds}
        errors = {column: self._errors(column) for column in self.columns.errors}
        for rows in self.groups:
            for column, (error, usable, cautions) in errors.items():
                kept, used = rows[usable[rows]], (self.columns.size, self.columns.seed, column)
                yield Table(
                    self._label(rows[0], column),
                    Axis(self._shared(rows, "against", self.columns.size), self.columns.step),
                    self._shared(rows, "metric", column),
                    self.size[kept],
                    error[kept],
                    None if self.seed is None else self.seed[kept],
                    {name: values[kept] for name, values in evidence.items()},
                    (*cautions, *self._dropped(rows[~usable[rows]])),
                    Source(kept, [c for k, c in enumerate(self.sheet.columns) if k not in used]),
                )

    def _errors(self, column: int) -> tuple[Array, Mask, tuple[Caution, ...]]:
        """A column of errors, the rows that are usable, and the doubts about them."""
        error = self._positive(column)
        usable = (self.diverged | (error > 0)) & (self.size > 0) & self.seeded
        if not (rows := np.flatnonzero(usable & ~self.diverged)).size:
            raise InputError(
                f"{self.sheet.source} has no row with both a size and an error in the column "
                f"{self.sheet.names[column]}. Check the step that wrote it."
            )
        seed = None if self.seed is None else self.seed[rows]
        doubts = check_mixture(
            self.sheet, self.columns, rows, self.group[rows], self.size[rows], seed, error[rows]
        )
        return error, usable, (*self.sheet.cautions, *doubts)

    def _positive(self, column: int, sizes: bool = False) -> Array:
        """NaN stands for an empty cell, a dropped one, or the error of a run that diverged."""
        values = read_numbers(self.sheet, column, self.numeric, sizes)
        ignored = self.diverged & (not sizes)
        valid = (values > 0) & (values < math.inf) & ~ignored
        invalid = np.flatnonzero(~valid & ~ignored & (self.sheet.columns[column] != ""))
        if len(invalid) and not self.drop_invalid:
            raise self._refusal(invalid, column, self._fault(invalid[0], column, values))
        return np.where(valid, values, np.nan)

    def _fault(self, row: int, column: int, values: Array) -> str:
        cell = self.sheet.cell(row, column)
        if values[row] <= 0:
            return f"{cell} is not above 0, so it has no logarithm"
        if math.isnan(values[row]) and is_number(str(self.sheet.columns[column][row])):
            return f"{cell} has another decimal mark than the rest of its column"
        return f"{cell} is not a finite number"

    def _refusal(self, rows: Index, column: int, fault: str) -> InputError:
        more = f" ({len(rows):,} cells are at fault)" if len(rows) > 1 else ""
        return InputError(
            f"{self.sheet.place(rows[0], column)}: {fault}{more}. Mend it, or leave such rows out "
            "with --drop-invalid."
        )

    def _dropped(self, rows: Index) -> Iterator[Caution]:
        if len(rows):
            lines = abridged(map(str, self.sheet.lines[rows].tolist()))
            yield Caution(
                "dropped-rows",
                f"Left out, as a cell is empty or invalid: {self.sheet.source}, {self.sheet.unit} "
                f"{lines}. If those runs failed, the rest may flatter the curve; rerun them.",
            )

    def _refuse_totals(self) -> None:
        """A spreadsheet's last row may sum up the others, under a name in the first column."""
        first = self.sheet.columns[0]
        if 0 not in self.numeric and is_summary(str(first[-1])) and np.sum(first == first[-1]) == 1:
            raise InputError(
                f"{self.sheet.place(-1, 0)}: {self.sheet.cell(-1, 0)} sums up the runs, and is not "
                "one. Remove that row."
            )

    def _diverged(self) -> Mask:
        names = [name.lower() for name in self.sheet.names]
        if "status" not in names:
            return np.zeros(len(self.sheet.lines), bool)
        values, codes = levels(self.sheet.columns[column := names.index("status")])
        status = np.array([value.lower() for value in values], object)[codes]
        diverged = status == "diverged"
        if self.columns.own and len(odd := np.flatnonzero(~diverged & (status != "ok"))):
            raise InputError(
                f"{self.sheet.place(odd[0], column)}: {self.sheet.cell(odd[0], column)} is no "
                "status. Write ok or diverged."
            )
        return diverged

    def _groups(self) -> tuple[Index, list[Index]]:
        """Each row's group, and each group's rows."""
        for column in self.columns.by:
            if len(empty := np.flatnonzero(self.sheet.columns[column] == "")):
                raise InputError(
                    f"{self.sheet.place(empty[0], column)}: the cell is empty, so its row belongs "
                    "to no curve. Fill it in."
                )
        keys = [levels(self.sheet.columns[column])[1] for column in self.columns.by]
        group = combined(*keys) if keys else np.zeros(len(self.sheet.lines), np.int64)
        if (curves := (group.max() + 1) * len(self.columns.errors)) > MAX_CURVES:
            raise InputError(
                f"{self.sheet.source} would make {curves:,} curves, and the limit is "
                f"{MAX_CURVES:,}. Check --by, or split the file."
            )
        members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
        return group, sorted(members, key=lambda rows: rows[0])

    def _seeds(self) -> tuple[Index | None, Mask]:
        """Each row's seed, and whether it has the one that it needs."""
        if (column := self.columns.seed) is None:
            return None, np.ones(len(self.size), bool)
        names, codes = levels(self.sheet.columns[column])
        summaries = np.array(list(map(is_summary, names)))[codes]
        if summaries.any() and not self.drop_invalid:
            rows = np.flatnonzero(summaries)
            raise self._refusal(
                rows,
                column,
                f"{self.sheet.cell(rows[0], column)} is no seed, but a summary of runs",
            )
        seeded = (self.sheet.columns[column] != "") & ~summaries
        return np.array([seed_number(name) for name in names])[codes], seeded

    def _evidence(self, column: int, kind: type) -> NDArray[Any]:
        cells = self.sheet.columns[column]
        if kind is bool:
            return ((cells == "True") | (cells == "TRUE") | (cells == "true")) * 1.0
        return cells if kind is str else read_numbers(self.sheet, column, self.numeric)

    def _label(self, row: int, column: int) -> str:
        parts = []
        for by in self.columns.by:
            text = str(self.sheet.columns[by][row])
            if by == self.columns.own.get("label"):  # without the guard against spreadsheets
                text = re.sub(f"^'(?={GUARDED})", "", text)
            parts.append(text)
        if len(self.columns.errors) > 1:
            parts.append(self.sheet.names[column])
        return " / ".join(parts) or self.sheet.source

    def _shared(self, rows: Index, name: str, column: int) -> str:
        """What ratecli's own table says that a column measures; otherwise the column's name."""
        own = self.columns.own
        if column not in (own.get("size"), own.get("error")):
            return self.sheet.names[column]
        cells = self.sheet.columns[own[name]][rows]
        if len(odd := rows[cells != cells[0]]):
            raise InputError(
                f"{self.sheet.place(odd[0], own[name])}: one label has both {cells[0]} and "
                f"{self.sheet.cell(odd[0], own[name])}. Give each curve its own label."
            )
        return str(cells[0])
