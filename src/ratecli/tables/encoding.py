"""From a user's columns to the matrix that a model is given, for training and for new rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ratecli.arrays import Array
from ratecli.errors import InputError
from ratecli.tables.frames import is_table, sheet_of
from ratecli.tables.names import folded
from ratecli.tables.sheet import Sheet
from ratecli.tables.variables import Variable, key, read_labels, read_variable
from ratecli.wording import abridged


class Input(NamedTuple):
    """Text gets a column of 0 and 1 for each category; for two categories, one is enough."""

    name: str
    categories: tuple[str, ...] = ()

    def encoded(self, values: Array) -> Array:
        if not (count := len(self.categories)):
            return values[:, None]
        return values[:, None] == np.arange(count == 2, count)


@dataclass(frozen=True)
class Encoding:
    columns: tuple[str, ...]  # all but the response
    inputs: tuple[Input, ...]

    @classmethod
    def of(cls, columns: Sequence[str], inputs: Sequence[Variable]) -> "Encoding":
        return cls(tuple(columns), tuple(Input(k.name, _categories(k.labels)) for k in inputs))

    def matrix(self, values: Sequence[Array]) -> Array:
        parts = [one.encoded(own) for one, own in zip(self.inputs, values, strict=True)]
        return np.hstack(parts, dtype=float)

    def read(self, rows: Any) -> Array:
        """A frame's columns are found by name. An array has all the columns, or only the inputs."""
        sheet, wanted = sheet_of("x", rows), [one.name for one in self.inputs]
        names = sheet.names
        if not (is_table(rows) or getattr(getattr(rows, "dtype", None), "names", None)):
            names = list(self.columns) if len(names) == len(self.columns) else wanted
            if len(names) != len(sheet.names):
                raise InputError(
                    f"predict takes the shape (n, {len(wanted)}), with the columns "
                    f"{abridged(wanted)}, and not {len(sheet.names)} columns. Give each case a "
                    "row, as in [[1, 2]] or frame.iloc[[0]]."
                )
        places = {folded(name): k for k, name in enumerate(names)}
        places |= {name: k for k, name in enumerate(names)}
        if missing := [name for name in wanted if not {name, folded(name)} & places.keys()]:
            raise InputError(f"x lacks the column {abridged(missing)}. Add it.")
        found = (places.get(name, places.get(folded(name), 0)) for name in wanted)
        return self.matrix(
            [_values(sheet, k, one) for k, one in zip(found, self.inputs, strict=True)]
        )


def _categories(labels: tuple[str, ...]) -> tuple[str, ...]:
    keys = tuple(map(key, labels))
    return keys if len(set(keys)) == len(keys) else labels


def _values(sheet: Sheet, column: int, one: Input) -> Array:
    if one.categories:
        found = read_labels(sheet, column, gaps=[])
        known = {category: place for place, category in enumerate(one.categories)}
        places = np.array([known.get(k, known.get(key(k), np.nan)) for k in found.labels])
        values, expected = places[found.values.astype(int)], f"one of {abridged(one.categories)}"
    else:
        found, expected = read_variable(sheet, column, []), "a finite number"
        values = found.values if found.kind == "numbers" else found.values * np.nan
    if len(rows := np.flatnonzero(np.isnan(values))):
        cell = sheet.cell(rows[0], column)
        raise InputError(
            f"x, row {rows[0] + 1}: {one.name} is {cell}, and not {expected}. Mend it."
        )
    return values
