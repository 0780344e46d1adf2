"""The sizes, seeds and errors in a sheet's cells, and what is wrong with those that hold none."""

import math
import re
from functools import cached_property

import numpy as np

from ratecli.arrays import Array, Index, Mask
from ratecli.errors import InputError, flag
from ratecli.numerals import is_number
from ratecli.stats.logs import are_counts
from ratecli.stats.table import combined, seed_number, side_of
from ratecli.tables.columns import Columns, Reading
from ratecli.tables.files import UNCALCULATED
from ratecli.tables.names import counts_training, folded, is_score, is_summary, role
from ratecli.tables.sheet import Sheet, levels, numerators, read_numbers
from ratecli.wording import abridged

_SUCCESS = re.compile(
    r"(returncode|\w*state|\w*status)?(ok(ay)?|success\w*|succeeded|done|finished|completed?"
    r"|converged\w*|pass(ed)?|solved|optimal|good|true|yes|no(errors?|failures?))"
)


def refuse_totals(sheet: Sheet) -> None:
    """Refuse a last row that sums up the others, under a name like Total in the first column."""
    first = sheet.columns[0]
    if is_summary(str(first[-1])) and np.sum(first == first[-1]) == 1:
        raise InputError(
            f"{sheet.place(-1, 0)}: {sheet.cell(-1, 0)} sums up the other rows, and is not one of "
            "them. Remove that row."
        )


def best_score(name: str, values: Array, limit: float | None) -> float | None:
    """Return the best possible score, if these values are named like a score."""
    ends = [end for end in (1.0, 100.0) if not np.any(values > end)]
    return next(iter(ends if limit is None else [limit]), None) if is_score(name) else None


class Values:
    """A sheet's numbers. NaN marks an empty or dropped cell, or an unsuccessful run's error."""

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
        if of_training := is_training(sheet, columns):
            sizes, self.notes = progress(sheet, columns)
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
        self.seed_names, self.sides = dict[int, str](), dict[int, int]()
        self.seed, self.seeded = self._seeds()
        self.errors = {column: self._errors(column) for column in columns.errors}

    @cached_property
    def point(self) -> Array:
        """Return each row's size, or a positive code for its two sizes; NaN if one is missing."""
        if self.second is None:
            return self.size
        return np.where(self.size * self.second > 0, 1.0 + combined(self.size, self.second), np.nan)

    @cached_property
    def cell(self) -> Index:
        """Return a number for each row, equal for the rows with the same sizes and seed."""
        return combined(self.point) if self.seed is None else combined(self.point, self.seed)

    def usable(self, column: int) -> Mask:
        return (self.diverged | (self.errors[column] >= 0)) & (self.point > 0) & self.seeded

    def best_score(self, column: int) -> float | None:
        return best_score(self.sheet.names[column], self.errors[column], self.reading.limit)

    def lost(self, column: int) -> Mask:
        """Mark the rows that should have had this error, and do not."""
        other = of_another_kind(self.sheet, self.columns, column, self.size)
        return ~self.usable(column) & ~self.outside & (self.failed | ~other)

    def _errors(self, column: int) -> Array:
        values = read_numbers(self.sheet, column, self.numeric)
        unsuccessful = self.diverged | self.failed
        if (limit := self.reading.limit) is not None:
            beyond = np.flatnonzero((values > limit) & (values < math.inf) & ~self.outside)
            if len(beyond) and is_score(self.sheet.names[column]) and np.any(values < limit):
                fault = f"{self.sheet.cell(beyond[0], column)} is above {flag.limit} {limit:g}"
                raise self._refusal(beyond, column, fault, "Give the best score that is possible")
            self.sides[column], values = side_of(values[~self.outside], limit), abs(values - limit)
        values = np.where(unsuccessful, np.nan, values)
        return self._positive(column, values, unsuccessful | self.outside)

    def _positive(self, column: int, values: Array, excused: Mask) -> Array:
        valid = (values > 0) & (values < math.inf)
        if column not in self.sizes and np.any(values == 0) and are_counts(values[~excused]):
            valid |= values == 0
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
            return f"{cell} equals {flag.limit}, so its distance has no logarithm"
        if value <= 0:
            return f"{cell} is not above 0, so it has no logarithm"
        if math.isnan(value) and is_number(str(self.sheet.columns[column][row])):
            return f"{cell} has another decimal mark than the rest of its column"
        return f"{cell} is not {'one' if cell[1] == '[' else 'a finite'} number"

    def _remedy(self, column: int, invalid: Array, valid: Array, hopeless: bool) -> str:
        """Advise on invalid cells. `hopeless` says that the valid rows alone have no two sizes."""
        rising = is_score(self.sheet.names[column]) and self.reading.limit is None
        if rising and len(valid) and np.all(invalid <= 0):
            return f"For a score that rises, give its best value, as in {flag.limit} 1"
        if column not in self.sizes and hopeless and np.any(invalid < 0):
            return f"If the values approach 0, as a negated loss does, add {flag.limit} 0"
        if hopeless:
            return "Mend that column, or choose another"
        if column == self.columns.size and np.all(invalid == 0):
            return (
                f"Leave such rows out with {flag.range} {valid.min():.10g}: or {flag.drop_invalid}"
            )
        return f"Mend it, or leave such rows out with {flag.drop_invalid}"

    def _refusal(self, rows: Index, column: int, fault: str, remedy: str) -> InputError:
        more = f" ({len(rows):,} cells are at fault)" if len(rows) > 1 else ""
        return InputError(f"{self.sheet.place(rows[0], column)}: {fault}{more}. {remedy}.")

    def _seeds(self) -> tuple[Index | None, Mask]:
        """Return each row's seed, and whether the row has the one that it needs."""
        seeded, texts = np.ones(len(self.size), bool), None
        for column in self.columns.seeds:
            cells = self.sheet.columns[column]
            names, codes = levels(cells)
            summaries = np.array(list(map(is_summary, names)))[codes]
            if len(rows := np.flatnonzero(summaries)) and not self.reading.drop_invalid:
                fault = f"{self.sheet.cell(rows[0], column)} is no seed, but a summary of runs"
                remedy = "Give the runs themselves"
                if not summaries.all():
                    remedy += f", or leave such rows out with {flag.drop_invalid}"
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


def read_statuses(sheet: Sheet, columns: Columns) -> tuple[Mask, Mask, str]:
    """Return the runs that diverged, the others not known to have succeeded, and their statuses."""
    (diverged, failed), bad = np.zeros((2, len(sheet.lines)), bool), list[str]()
    for column in columns.errors if columns.tuned else ():  # a setting that was tried may blow up
        diverged |= np.isin(np.strings.lower(sheet.columns[column]), ["nan", "inf"])
    for column in columns.statuses:
        name, (words, codes) = sheet.names[column], levels(sheet.columns[column])
        code = "1" if folded(name) in ("converged", "success") else "0"
        good = [w.removesuffix(".0") == code or bool(_SUCCESS.fullmatch(folded(w))) for w in words]
        good = good if any(good) else [not word for word in words]  # only failures are marked
        ended = ["diverged", "failed"] if columns.own else ["diverged"]  # our evidence says why
        diverged |= np.isin(np.strings.lower(words), ended)[codes]
        failed |= ~np.array(good)[codes] & ~diverged
        bad += (f"{name} {word!r}" for word, ok in zip(words, good, strict=True) if not ok)
        if columns.own and len(odd := np.flatnonzero(failed)):
            raise InputError(
                f"{sheet.place(odd[0], column)}: {sheet.cell(odd[0], column)} is no status. Write "
                "ok, diverged or failed."
            )
    return diverged, failed, abridged(bad)


# What is particular to a log of training: how it counts, and its lines of several kinds.


def is_training(sheet: Sheet, columns: Columns) -> bool:
    name = sheet.names[columns.size]
    return not columns.step and (counts_training(name) or (sheet.is_log and not role(name)))


def progress(sheet: Sheet, columns: Columns) -> tuple[Array, list[str]]:
    """Return the steps or epochs done at each row, with a note if they are not as printed."""
    name, cells = sheet.names[columns.size], numerators(sheet.columns[columns.size])
    done = read_numbers(sheet.with_column(columns.size, cells), columns.size, columns.errors, True)
    if "epoch" not in folded(name) or not np.any(done == 0) or np.any(done % 1 > 0):
        return done, []
    curve = sheet.keys(columns.by)
    note = f"{name} counts from 0, so 1 was added: epoch 0 is after one epoch."
    return done + np.isin(curve, curve[done == 0]), [note]


def of_another_kind(sheet: Sheet, columns: Columns, column: int, sizes: Array) -> Mask:
    """Mark the rows that log something other than this error, like training amid validation.

    They hold numbers, one of them an error or a score, in columns that this error's rows leave
    empty; or in a log of training, any that change. Those well past their run's last value of this
    error may mean that it stopped, and do not count. Nor does a NaN.
    """
    filled, any_will_do = sheet.columns[column] != "", sheet.is_log and is_training(sheet, columns)
    other, is_mixed = np.zeros(len(filled), bool), False
    for k, cells in enumerate(sheet.columns if not filled.all() else ()):
        if not (own := cells != "").any() or not is_number(cells[own][0]):
            continue
        changes = any_will_do and k in columns.unused and len(levels(cells[own])[0]) > 1
        if changes or not (own & filled).any():
            other |= own & ~filled & (np.strings.lower(cells) != "nan")
            is_mixed |= changes or role(sheet.names[k]) == "error" or is_score(sheet.names[k])
    filled &= sizes > 0
    if not is_mixed or not filled.any():
        return np.zeros_like(other)
    run, last = sheet.keys([*columns.by, *columns.seeds]), np.zeros(len(filled))
    np.maximum.at(last, run[filled], sizes[filled])
    gap = np.diff(np.unique(sizes[filled])).max(initial=0)
    return other & ~(sizes > last[run] + gap)
