"""The sizes, seeds and errors in a sheet's cells, and what is wrong with those that hold none."""

import math
from functools import cached_property

import numpy as np

from ratecli.arrays import Array, Index, Mask
from ratecli.errors import InputError
from ratecli.stats.copies import combined
from ratecli.stats.table import seed_number
from ratecli.tables import training
from ratecli.tables.columns import Columns, Reading
from ratecli.tables.names import is_score, is_summary
from ratecli.tables.numbers import is_number, read_numbers
from ratecli.tables.packed import UNCALCULATED
from ratecli.tables.sheet import Sheet, levels
from ratecli.tables.statuses import read_statuses


def refuse_totals(sheet: Sheet) -> None:
    """A spreadsheet's last row may sum up the others, under a name in the first column."""
    first = sheet.columns[0]
    if is_summary(str(first[-1])) and np.sum(first == first[-1]) == 1:
        raise InputError(
            f"{sheet.place(-1, 0)}: {sheet.cell(-1, 0)} sums up the other rows, and is not one of "
            "them. Remove that row."
        )


class Values:
    """NaN stands for an empty cell, a dropped one, or the error of a run that did not succeed."""

    def __init__(
        self, sheet: Sheet, columns: Columns, reading: Reading, limits: tuple[float, float]
    ) -> None:
        self.sheet, self.columns, self.reading = sheet, columns, reading
        self.sizes = [columns.size] if columns.second is None else [columns.size, columns.second]
        self.numeric = [*self.sizes, *columns.errors]
        if 0 not in self.numeric:
            refuse_totals(sheet)
        self.diverged, self.failed, self.bad_statuses = read_statuses(sheet, columns)
        # If no status is known to us, the rows are kept, and their exponent is in doubt.
        self.none_succeeded = self.failed.any() and np.all(self.failed | self.diverged)
        self.failed &= not self.none_succeeded
        if of_training := training.is_training(sheet, columns):
            sizes, self.notes = training.progress(sheet, columns)
        else:
            sizes, self.notes = read_numbers(sheet, columns.size, self.numeric, sizes=True), []
        self.outside = ((sizes < limits[0]) & (limits[0] > 0)) | (sizes > limits[1])  # --range
        if of_training and np.any(start := (sizes == 0) & ~self.outside):
            self.notes.append(
                f"{sheet.names[columns.size]} 0 is before any training, so it is left out."
            )
            self.outside |= start
        self.size = self._positive(columns.size, sizes, self.outside)
        self.second = None
        if columns.second is not None:
            seconds = read_numbers(sheet, columns.second, self.numeric, sizes=True)
            self.second = self._positive(columns.second, seconds, self.outside)
        self.seed_names: dict[int, str] = {}
        self.seed, self.seeded = self._seeds()
        self.errors = {column: self._errors(column) for column in columns.errors}

    @cached_property
    def point(self) -> Array:
        """The size, or with two of them a positive number for each pair. NaN if one is missing."""
        if self.second is None:
            return self.size
        return np.where(self.size * self.second > 0, 1.0 + combined(self.size, self.second), np.nan)

    @cached_property
    def cell(self) -> Index:
        """Equal for the same sizes and seed."""
        return combined(self.point) if self.seed is None else combined(self.point, self.seed)

    def usable(self, column: int) -> Mask:
        return (self.diverged | (self.errors[column] > 0)) & (self.point > 0) & self.seeded

    def best_score(self, column: int) -> float | None:
        if self.reading.limit is not None or not is_score(self.sheet.names[column]):
            return None
        highest = np.nanmax(self.errors[column])
        return 1.0 if highest <= 1 else 100.0 if highest <= 100 else None

    def lost(self, column: int) -> Mask:
        """The rows that should have had this error."""
        other = training.of_another_kind(self.sheet, self.columns, column, self.size)
        return ~self.usable(column) & ~self.outside & (self.failed | ~other)

    def _errors(self, column: int) -> Array:
        values, unsuccessful = (
            read_numbers(self.sheet, column, self.numeric),
            self.diverged | self.failed,
        )
        if (limit := self.reading.limit) is not None:
            beyond = np.flatnonzero((values > limit) & (values < math.inf) & ~self.outside)
            if len(beyond) and is_score(self.sheet.names[column]) and np.any(values < limit):
                fault = f"{self.sheet.cell(beyond[0], column)} is above --limit {limit:g}"
                raise self._refusal(beyond, column, fault, "Give the best score that is possible")
            values = abs(values - limit)
        values = np.where(unsuccessful, np.nan, values)
        return self._positive(column, values, unsuccessful | self.outside)

    def _positive(self, column: int, values: Array, excused: Mask) -> Array:
        valid = (values > 0) & (values < math.inf)
        invalid = np.flatnonzero(~valid & ~excused & (self.sheet.columns[column] != ""))
        sizes = values if column in self.sizes else self.size
        hopeless = len(invalid) and not np.any(sizes[valid] != sizes[valid][:1])
        if len(invalid) and (hopeless or not self.reading.drop_invalid):
            row = invalid[0]
            remedy = self._remedy(column, values[invalid], values[valid], bool(hopeless))
            remedy = UNCALCULATED if self.sheet.columns[column][row].startswith("=") else remedy
            raise self._refusal(invalid, column, self._fault(row, column, values[row]), remedy)
        return np.where(valid, values, np.nan)

    def _fault(self, row: int, column: int, value: float) -> str:
        cell = self.sheet.cell(row, column)
        if value == 0 and self.reading.limit is not None and column not in self.sizes:
            return f"{cell} equals --limit, so its distance has no logarithm"
        if value <= 0:
            return f"{cell} is not above 0, so it has no logarithm"
        if math.isnan(value) and is_number(str(self.sheet.columns[column][row])):
            return f"{cell} has another decimal mark than the rest of its column"
        return f"{cell} is not {'one' if cell[1] == '[' else 'a finite'} number"

    def _remedy(self, column: int, invalid: Array, valid: Array, hopeless: bool) -> str:
        """`hopeless` says that the valid rows alone have no two sizes."""
        rising = is_score(self.sheet.names[column]) and self.reading.limit is None
        if rising and len(valid) and np.all(invalid <= 0):
            return "For a score that rises, give its best value, as in --limit 1"
        if column not in self.sizes and hopeless and np.any(invalid < 0):
            return "If the values approach 0, as a negated loss does, add --limit 0"
        if hopeless:
            return "Mend that column, or choose another"
        if column == self.columns.size and np.all(invalid == 0):
            return f"Leave such rows out with --range {valid.min():.10g}: or --drop-invalid"
        return "Mend it, or leave such rows out with --drop-invalid"

    def _refusal(self, rows: Index, column: int, fault: str, remedy: str) -> InputError:
        more = f" ({len(rows):,} cells are at fault)" if len(rows) > 1 else ""
        return InputError(f"{self.sheet.place(rows[0], column)}: {fault}{more}. {remedy}.")

    def _seeds(self) -> tuple[Index | None, Mask]:
        """Each row's seed, and whether it has the one that it needs."""
        seeded, texts = np.ones(len(self.size), bool), None
        for column in self.columns.seeds:
            cells = self.sheet.columns[column]
            names, codes = levels(cells)
            summaries = np.array(list(map(is_summary, names)))[codes]
            if len(rows := np.flatnonzero(summaries)) and not self.reading.drop_invalid:
                fault = f"{self.sheet.cell(rows[0], column)} is no seed, but a summary of runs"
                remedy = "Give the runs themselves"
                remedy += ", or leave such rows out with --drop-invalid" * (not summaries.all())
                raise self._refusal(rows, column, fault, remedy)
            seeded &= (cells != "") & ~summaries
            texts = cells if texts is None else texts + "\n" + cells
        if texts is None:
            return None, seeded
        if len(self.columns.seeds) > 1:
            names, codes = levels(texts)
        numbers = list(map(seed_number, names))
        self.seed_names = dict(zip(numbers, names, strict=True))
        return np.array(numbers)[codes], seeded
