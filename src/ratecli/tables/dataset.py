"""A user's data set: the response, the inputs as numbers, and which rows belong together."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from ratecli.arrays import Array, Index, Mask
from ratecli.errors import InputError, flag
from ratecli.settings.curve import DataFile
from ratecli.tables import dependence, leaks
from ratecli.tables.columns import listed, named
from ratecli.tables.encoding import Encoding
from ratecli.tables.exact import Exact, exact_inputs
from ratecli.tables.faults import Faults
from ratecli.tables.files import read_sheet
from ratecli.tables.frames import MOST_CATEGORIES
from ratecli.tables.names import Role, folded
from ratecli.tables.response import classes_of, read_response
from ratecli.tables.roles import FILE_ORDER, INDEPENDENT, Roles, may_name_groups, may_name_time
from ratecli.tables.sheet import TEXT, Sheet
from ratecli.tables.values import refuse_totals
from ratecli.tables.variables import Variable, read_labels, read_variable
from ratecli.usercode import cached
from ratecli.wording import abridged, count


@dataclass(frozen=True, eq=False)
class Dataset:
    x: Array  # (rows, dim), in the file's units, with the inputs that do not vary
    y: Array  # with classes, each row's place among them
    response: str  # as the file spells it
    ignored: tuple[str, ...]  # likewise
    encoding: Encoding
    varying: Index  # the columns of x that a model is given
    inputs: tuple[str, ...]  # the file's columns behind those
    classes: tuple[Any, ...]  # the labels: whole numbers, truths or text
    together: Index | None  # equal for the rows that stay on one side of every split
    time: Array | None
    split_by: tuple[str, str]  # the columns of the groups and of the time, where there are such
    exact: Exact | None
    notes: tuple[str, ...]  # whatever was done beyond reading numbers

    @cached_property
    def fingerprint(self) -> str:
        """Of the values, so that saving the file in another way changes nothing."""
        digest = sha256()
        for start in range(0, len(self.y), 2**14):
            rows = slice(start, start + 2**14)
            values = np.column_stack([self.x[rows, self.varying], self.y[rows]])
            digest.update((values + 0.0).astype("<f8").tobytes())
        for order in self.together, self.time:
            if order is not None:
                digest.update(np.unique(order, return_inverse=True)[1].astype("<i8").tobytes())
        return digest.hexdigest()[:16]


def read_dataset(file: DataFile) -> Dataset:
    """It is read once, even if what it finds is then stated in the settings."""
    known = _datasets(file.data)
    if (key := replace(file, held_out=None)) not in known:
        found = _Reader(_sheet(file), file).dataset()
        task = "classify" if found.classes else "regress"
        settled = replace(key, response=found.response, ignore=found.ignored, task=task)
        known[key] = known[settled] = found
    return known[key]


@cached(8)
def _datasets(source: str | None) -> dict[DataFile, Dataset]:
    return {}


def _sheet(file: DataFile) -> Sheet:
    names = filter(None, (*file.ignore, file.group, file.time))
    known: dict[str, Role] = {folded(name): "label" for name in names}
    known |= {folded(file.response): "error"} if file.response else {}
    assert file.data is not None
    return read_sheet(file.data, lambda cell: known.get(folded(cell)), as_data=True)


class _Reader:
    def __init__(self, sheet: Sheet, file: DataFile) -> None:
        if not file.response:
            raise InputError(
                f"{flag.data} needs the column to learn. Give {flag.response} one of "
                f"{listed(sheet)}."
            )
        self.sheet, self.file = sheet, file
        (self.learned,) = named(sheet, flag.response, file.response)
        self.ignored = sorted({k for name in file.ignore for k in named(sheet, flag.ignore, name)})
        if self.learned in self.ignored:
            name = sheet.names[self.learned]
            raise InputError(f"{flag.ignore} names the response, {name}. Take it out.")
        self.faults = Faults(sheet, self.ignored)
        self.filled = [k for k, cells in enumerate(sheet.columns) if _is_filled(cells)]
        if self.learned not in self.filled:
            where = f"{sheet.source}, column {sheet.names[self.learned]}"
            raise InputError(f"{where}: the response is empty. Fill it in, or choose another.")

    def dataset(self) -> Dataset:
        sheet, faults, roles = self.sheet, self.faults, self._roles()
        with faults.collecting():
            refuse_totals(sheet)
        usable = [one for one in roles.inputs if self._can_serve(one)]
        roles.unused += (one for one in roles.inputs if one not in usable)
        whole = self._whole_rows(roles, usable)
        rows = slice(None) if whole.all() else whole
        response, inputs = roles.response.at(rows), [one.at(rows) for one in usable]
        varying = [one for one in inputs if one.distinct > 1]
        if response.distinct < 2 or not varying:
            faults.refuse()
            raise InputError(
                f"{sheet.source} has no column left to learn from. Add or keep one."
                if response.distinct > 1
                else f"{sheet.source}, column {response.name}: the response does not vary in the "
                f"{count(whole.sum(), 'complete row')}, so there is nothing to learn. Check the "
                "file."
            )
        together, notes = self._together(roles, whole, response, varying)
        faults.refuse()
        inputs = [one for one in inputs if one in varying or one.kind == "numbers"]
        columns = [name for k, name in enumerate(sheet.names) if k != self.learned]
        encoding = Encoding.of(columns, inputs)
        x = encoding.matrix([one.values for one in inputs])
        return Dataset(
            x,
            response.values,
            sheet.names[self.learned],
            tuple(sheet.names[k] for k in self.ignored),
            encoding,
            np.flatnonzero(np.ptp(x, axis=0)),
            tuple(one.name for one in varying),
            classes_of(sheet, response),
            together,
            roles.time.values[rows] if roles.time else None,
            (roles.group.name if roles.group else "", roles.time.name if roles.time else ""),
            exact_inputs(varying, response),
            (*roles.notes, *self._notes(usable, varying, response, whole), *notes),
        )

    # The columns

    def _roles(self) -> Roles:
        sheet, file = self.sheet, self.file
        roles = Roles(read_response(sheet, self.learned, self.filled, file.task), [], self.faults)
        independent = str(file.group).lower() == INDEPENDENT and file.group is not None
        if file.group and not independent:
            roles.group = read_labels(sheet, self._splitting(flag.group, file.group))
        if file.time:
            roles.time = self._time(file.time)
        taken = self.learned, *(one.column for one in (roles.group, roles.time) if one)
        for k in (k for k in self.filled if k not in taken):
            if k not in self.ignored:
                with self.faults.collecting():
                    roles.inputs.append(self._variable(k))
            elif may_name_time(sheet.names[k]) or sheet.columns[k].dtype != TEXT:
                with suppress(InputError):
                    roles.unused.append(self._variable(k))
            else:
                roles.unused.append(read_labels(sheet, k))
        roles.find(independent)
        return roles

    def _variable(self, column: int) -> Variable:
        found = read_variable(self.sheet, column, self.filled)
        is_label = may_name_groups(found.name) and np.isnan(found.values).any() and found.is_whole
        return read_labels(self.sheet, column) if is_label and found.has_many_values else found

    def _splitting(self, option: str, name: str) -> int:
        (column,) = named(self.sheet, option, name)
        if column == self.learned:
            raise InputError(f"{option} names the response. Give it another column.")
        return column

    def _time(self, name: str) -> Variable:
        sheet = replace(self.sheet, declared={})
        if name.lower() == FILE_ORDER and FILE_ORDER not in map(folded, sheet.names):
            return Variable(-1, FILE_ORDER, "numbers", np.arange(float(len(sheet.lines))))
        found = read_variable(sheet, column := self._splitting(flag.time, name), self.filled)
        if found.kind == "text":
            raise InputError(
                f"{sheet.place(0, column)}: {sheet.cell(0, column)} is no number or date. Write "
                f"dates like 2021-12-31, or if the rows are in order, give {flag.time} "
                f"{FILE_ORDER}."
            )
        return found

    def _can_serve(self, one: Variable) -> bool:
        """As an input. If not, that is a fault."""
        where, gaps = f"{self.sheet.source}, column {one.name}", int(np.isnan(one.values).sum())
        if one.kind == "dates":
            fault = f"dates are no input. To measure on later rows, use {flag.time} {one.name}."
        elif one.kind == "text" and one.has_many_values:
            fault = (
                f"it holds {one.distinct:,} different texts, such as "
                f"{self.sheet.cell(0, one.column)}, and at most {MOST_CATEGORIES} can be "
                "categories."
            )
            if one.distinct < len(one.known):
                fault += f" If they name subjects, use {flag.group} {one.name}."
        elif 2 * gaps > len(one.values) and not self.file.drop_invalid:
            fault = f"{gaps:,} of its {len(one.values):,} cells are empty or invalid."
        else:
            return True
        self.faults.add(f"{where}: {fault}", "ignore", one.column)
        return False

    # The rows

    def _whole_rows(self, roles: Roles, inputs: Sequence[Variable]) -> Mask:
        sheet, whole = self.sheet, np.ones(len(self.sheet.lines), bool)
        for one in filter(None, (*inputs, roles.group, roles.time, roles.response)):
            whole[rows := np.flatnonzero(np.isnan(one.values))] = False
            if len(rows) and not self.file.drop_invalid:
                cell = sheet.cell(rows[0], one.column)
                kind = {"numbers": "finite number", "dates": "date", "text": "label"}[one.kind]
                fault = "the cell is empty" if cell == "''" else f"{cell} is not a {kind}"
                if len(rows) > 1:
                    fault += f" ({len(rows):,} of {len(whole):,} cells are at fault)"
                if one in inputs:
                    fault += f". To keep such rows, use {flag.ignore} {one.name}"
                self.faults.add(f"{sheet.place(rows[0], one.column)}: {fault}.", "drop_invalid")
        return whole

    def _together(
        self, roles: Roles, whole: Mask, response: Variable, inputs: Sequence[Variable]
    ) -> tuple[Index | None, list[str]]:
        """With a note. Groups that share a copy are one group."""
        if self.file.group and not roles.group:
            return None, []
        copies = dependence.copies(inputs, response)
        if roles.time and copies is not None and not response.is_discrete:
            copies = dependence.cells([copies, response.values])  # the same inputs may come again
        if roles.group:
            return self._groups(roles.group.at(whole), copies, response), []
        if not self.file.time:
            lone = slice(None) if copies is None else _first_of_each(copies)
            unused = [one.at(whole) for one in roles.unused if _may_be_code(one, whole)]
            y, x = response.at(lone), [one.at(lone) for one in inputs]
            has_groups = leaks.find_groups(self.faults, y, x, [k.at(lone) for k in unused])
            if not (has_groups or roles.time):
                leaks.find_time(self.faults, y, x)
        if copies is None or not (repeated := len(copies) - int(copies.max()) - 1):
            return None, []
        rows = count(repeated, "row")
        return copies, [
            f"Repeats of an earlier row's inputs stay on its side of the split: {rows}."
        ]

    def _groups(self, group: Variable, copies: Index | None, response: Variable) -> Index:
        """Groups may share their inputs, as in a designed experiment, but not whole rows."""
        groups = dependence.cells([group.values])
        if copies is None:
            return groups
        same = dependence.cells([copies, response.values])
        for alike in copies, same:
            if (merged := dependence.joined(groups, alike)) is not None:
                return merged
        strays = dependence.cells([same, groups]).max() - same.max()
        if not response.is_discrete and 10 * strays > len(groups):
            self.faults.add(
                f"In {self.sheet.source}, {count(strays, 'row')} are copies of rows with another "
                f"{group.name}, so no split keeps both together. Remove the copies."
            )
        return groups

    def _notes(
        self,
        usable: Sequence[Variable],
        varying: Sequence[Variable],
        response: Variable,
        whole: Mask,
    ) -> Iterator[str]:
        sheet, used = self.sheet, {one.column for one in varying}
        if response.kind == "text" and response.labels[0][-1].isdecimal() and not self.file.task:
            yield (
                f"The {response.distinct} values of {response.name} are taken for classes. If they "
                "are amounts, add --task regress."
            )
        if texts := [f"{k.name} ({abridged(k.labels)})" for k in varying if k.kind == "text"]:
            yield f"Text becomes inputs of 0 and 1 for its categories: {abridged(texts)}."
        if constant := [one.name for one in usable if one.column not in used]:
            yield f"Left out, as they do not vary: {abridged(constant)}."
        unused = (n for k, n in enumerate(sheet.names) if k not in {*self.filled, *self.ignored})
        if empty := [name for name in unused if not name.isdecimal()]:
            yield f"Left out, as they are empty: {abridged(empty)}."
        yield from (caution.message for caution in sheet.cautions)
        if lost := int(np.sum(~whole)):
            yield f"Left out for an empty or invalid cell: {lost:,} of {len(whole):,} rows."


def _is_filled(cells: Any) -> bool:
    return bool(np.any(cells != "") if cells.dtype == TEXT else not np.isnan(cells).all())


def _may_be_code(one: Variable, whole: Mask) -> bool:
    return (one.kind == "text" or one.is_whole) and not np.isnan(one.values[whole]).any()


def _first_of_each(numbers: Index) -> Mask:
    first = np.zeros(len(numbers), bool)
    first[np.unique(numbers, return_index=True)[1]] = True
    return first
