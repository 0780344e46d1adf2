"""The curves in a user's table."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratecli.arrays import Index, Mask
from ratecli.errors import InputError, flag
from ratecli.stats.codes import Caution, Severity
from ratecli.stats.table import (
    GUARDED,
    STEP_SIZE,
    VALUE,
    Axis,
    Second,
    Source,
    Table,
    combined,
    winners,
)
from ratecli.tables import groups
from ratecli.tables.columns import Reading, find_columns, lengthened
from ratecli.tables.files import read_sheet
from ratecli.tables.groups import Runs, check_mixture, dividers, second_sizes
from ratecli.tables.names import counts_unknowns
from ratecli.tables.sheet import read_numbers
from ratecli.tables.values import Values
from ratecli.wording import abridged

MAX_CURVES = 20_000


def read_curves(
    path: str,
    reading: Reading,
    evidence: Mapping[str, type] = {},
    limits: tuple[float, float] = (0, math.inf),
) -> list[Table]:
    """Read a curve for each group and error column, in order. A lone one takes the file's name.

    `evidence` gives the further columns to read, with their types, if ratecli wrote the table.
    A row whose size lies outside the `limits` may have any fault.
    """
    sheet = read_sheet(path, reading.role_of)
    asked = f"{reading.seed_column},{reading.by}".replace(" ", "").split(",")
    if groups.BLOCK in set(asked) - set(map(str.lower, sheet.names)):
        sheet = groups.with_blocks(sheet)
    sheet, reading = lengthened(sheet, reading)
    columns = find_columns(sheet, reading)
    values = Values(groups.filled_down(sheet, columns), columns, reading, limits)
    return list(_Curves(values).of(evidence))


class _Curves:
    def __init__(self, values: Values) -> None:
        self.values, self.sheet, self.columns = values, values.sheet, values.columns
        self._group_by([])
        if not (self.sheet.merged or self.sheet.breaks):
            return
        runs, grid = self._tried(), values.second is not None
        merged = (
            d for d in dividers(self.sheet, self.columns, runs) if d.column in self.sheet.merged
        )
        self._group_by([one.column for one in merged if groups.are_curves(runs, one.parts)])
        if groups.BLOCK in (self.sheet.names[column] for column in self.columns.seeds):
            return
        if strength := groups.dividing_strength(self.sheet, self._tried(), grid):
            self.sheet = groups.with_blocks(self.sheet, strength)
            self._group_by([len(self.sheet.names) - 1])

    def of(self, kinds: Mapping[str, type]) -> Iterator[Table]:
        values, own, reading = self.values, self.columns.own, self.values.reading
        evidence = {name: self._evidence(own[name], kinds[name]) for name in own.keys() & kinds}
        if reading.limit is not None and self.columns.errors == [own.get("error")]:
            if VALUE in own:
                raise InputError(
                    f"The errors in {self.sheet.source} are already distances from a limit. Drop "
                    f"{flag.limit}, or add {flag.error_column} {VALUE}."
                )
            errors = [name for name in evidence if name.endswith("_error")]
            evidence |= {name: abs(evidence[name] - reading.limit) for name in errors}
        found, notes = {}, tuple(self._notes())
        for column in self.columns.errors:
            usable, lost = self._best(column), values.lost(column)
            found[column] = self._doubts(column, usable), usable, lost, values.best_score(column)
        for rows in self._members():
            for column, (doubts, usable, lost, best_score) in found.items():
                kept, used = rows[usable[rows]], (*values.sizes, *self.columns.seeds, column)
                axis = self._shared(rows, "against", self.columns.size)
                yield Table(
                    self._label(rows[0], column),
                    Axis(
                        axis,
                        self.columns.step or axis == STEP_SIZE,
                        reading.dim,
                        counts_unknowns(axis),
                    ),
                    self._shared(rows, "metric", column),
                    values.size[kept],
                    values.errors[column][kept],
                    None if values.seed is None else values.seed[kept],
                    {name: cells[kept] for name, cells in evidence.items()},
                    (*doubts, *self._dropped(rows[lost[rows]])),
                    Source(kept, [c for k, c in enumerate(self.sheet.columns) if k not in used]),
                    reading.limit,
                    values.sides.get(column, 0),
                    best_score,
                    self._second(kept),
                    seed_names=values.seed_names,
                    notes=notes,
                    labels={
                        self.sheet.names[by]: groups.loosely(str(self.sheet.columns[by][rows[0]]))
                        for by in self.columns.by
                    },
                )

    def _second(self, rows: Index) -> Second | None:
        if self.values.second is None:
            return None
        axis = Axis(self.sheet.names[self.values.sizes[1]], self.columns.step)
        return Second(axis, self.values.second[rows])

    def _group_by(self, further: list[int]) -> None:
        unused = [column for column in self.columns.unused if column not in further]
        self.columns = replace(self.columns, by=[*self.columns.by, *further], unused=unused)
        self.group, self.cautions = groups.by_columns(self.sheet, self.columns.by, self.values)

    def _members(self) -> list[Index]:
        group = self.group
        if (curves := (group.max() + 1) * len(self.columns.errors)) > MAX_CURVES:
            raise InputError(
                f"{self.sheet.source} would make {curves:,} curves, and the limit is "
                f"{MAX_CURVES:,}. Check {flag.by}, or split the file."
            )
        members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
        return sorted(members, key=lambda rows: rows[0])

    def _best(self, column: int) -> Mask:
        """Mark the usable rows; with --best-of, only the best setting's at each curve and size."""
        values, usable = self.values, self.values.usable(column)
        if self.columns.tuned and usable.any():
            rises = values.best_score(column) and values.reading.limit is None
            errors = (values.errors[column][usable] + 1e-300) ** (-1 if rises else 1)
            place = combined(self.group[usable], values.point[usable])
            usable[usable.copy()] = winners(
                place, self.sheet.keys(self.columns.tuned)[usable], errors
            )
        return usable

    def _notes(self) -> Iterator[str]:
        yield from self.values.notes
        if self.columns.tuned:
            tuned = " and ".join(self.sheet.names[column] for column in self.columns.tuned)
            yield f"At each size, only the runs with the best {tuned} were fitted."

    def _tried(self) -> Runs:
        """Return the runs of the first error, with each tuned setting as a group of its own."""
        runs = self._runs(column := self.columns.errors[0], self.values.usable(column))
        return runs._replace(
            group=combined(runs.group, self.sheet.keys(self.columns.tuned)[runs.rows])
        )

    def _runs(self, column: int, usable: Mask) -> Runs:
        """Return the usable runs that have an error in this column."""
        values = self.values
        if not (rows := np.flatnonzero(usable & ~values.diverged)).size:
            raise InputError(
                f"{self.sheet.source} has no row with both a size and an error in the column "
                f"{self.sheet.names[column]}. Check the step that wrote it."
            )
        seed = None if values.seed is None else values.seed[rows]
        return Runs(rows, self.group[rows], values.point[rows], seed, values.errors[column][rows])

    def _doubts(self, column: int, usable: Mask) -> tuple[Caution, ...]:
        sheet, columns, runs = self.sheet, self.columns, self._runs(column, usable)
        sizes = [
            own[runs.rows] for own in (self.values.size, self.values.second) if own is not None
        ]
        mixtures = list(check_mixture(sheet, columns, runs, np.column_stack(sizes)))
        mixtures += second_sizes(sheet, columns, runs) if columns.second is None else ()
        own = [replace(caution, exception=self._excuse) for caution in sheet.cautions]
        if self.values.none_succeeded:
            message = (
                f"In {sheet.source}, no run is known to have succeeded "
                f"({self.values.bad_statuses}). If they did, write ok, or rename that column."
            )
            own.append(Caution("dropped-rows", message))
        return *own, *self.cautions, *mixtures

    @property
    def _excuse(self) -> Severity | None:
        """Return "note" if the user has accepted missing rows with --drop-invalid."""
        return "note" if self.values.reading.drop_invalid else None

    def _dropped(self, rows: Index) -> Iterator[Caution]:
        if len(rows):
            lines = abridged(map(str, self.sheet.lines[rows].tolist()))
            cause = "a cell is empty or invalid"
            if self.values.failed[rows].any():
                cause += f", or the run is not known to have succeeded ({self.values.bad_statuses})"
            yield Caution(
                "dropped-rows",
                f"Left out, as {cause}: {self.sheet.source}, {self.sheet.unit} {lines}. The rest "
                "may flatter the curve, so rerun those.",
                self._excuse,
            )

    def _evidence(self, column: int, kind: type) -> NDArray[Any]:
        cells = self.sheet.columns[column]
        if kind is bool:
            return ((cells == "True") | (cells == "TRUE") | (cells == "true")) * 1.0
        return cells if kind is str else read_numbers(self.sheet, column, self.values.numeric)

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
        """Return what ratecli's own table says that a column measures, or else its name."""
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
