"""A data set: the user's own object, with a response, and the rows that belong together."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from ratecli.arrays import Array, Index
from ratecli.data import columns, dependence
from ratecli.data.encoding import Encoding, Input
from ratecli.data.exact import Exact, exact_inputs
from ratecli.data.frames import as_frame, left_out, read_frame, with_rows
from ratecli.errors import InputError, flag
from ratecli.settings.curve import DataFile
from ratecli.tables.names import Role, folded
from ratecli.usercode import Carried, cached
from ratecli.wording import abridged, count, listing

_AT_ONCE = 2**14  # rows


@dataclass(frozen=True, eq=False)
class Dataset:
    """A user's inputs and response. Any rows of --test are numbered after the others."""

    x: Any  # as it was given, less the columns that are no inputs
    test_x: Any
    y: Array  # with classes, each row's place among them
    response: str  # as the file spells it
    ignored: pd.DataFrame  # whose columns may still name groups
    columns: tuple[str, ...]  # all but the response
    classes: tuple[Any, ...]
    own_rows: int  # those that are not of --test
    notes: tuple[str, ...]
    together: Index | None = None  # equal for the rows that stay on one side of every split
    time: Array | None = None
    split_by: tuple[str, str] = "", ""  # the columns of the groups and of the time

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, tuple(getattr(self, one.name) for one in fields(self))  # without the caches

    def rows(self, places: Index) -> Any:
        """Return the inputs of these rows, as scikit-learn's `learning_curve` would pass them."""
        if self.test_x is not None and places[0] >= self.own_rows:
            return _taken(self.test_x, places - self.own_rows)
        return _taken(self.x, places)

    @cached_property
    def table(self) -> pd.DataFrame:
        parts = [as_frame(x) for x in (self.x, self.test_x) if x is not None]
        return pd.concat(parts, ignore_index=True) if parts[1:] else parts[0]

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(tuple(Input.of(cells) for _, cells in self.table.items()))

    @cached_property
    def exact(self) -> Exact | None:
        return exact_inputs(self.table, self.y, bool(self.classes))

    @cached_property
    def other_split(self) -> dependence.OtherSplit | None:
        lone = np.unique(self.together, True)[1] if self.together is not None else slice(None)
        rows = pd.concat([self.table, self.ignored], axis=1).iloc[lone]
        return dependence.other_split(rows, self.y[lone], self.encoding, bool(self.classes))

    @cached_property
    def fingerprint(self) -> str:
        """Hash the values, so that saving the file in another way changes nothing."""
        digest = sha256(f"{self.own_rows}".encode() * (self.test_x is not None))
        for start in range(0, len(self.y), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            values = np.column_stack([self.encoding(self.table.iloc[rows]), self.y[rows]])
            digest.update((values + 0.0).astype("<f8").tobytes())
        for name in (one.name for one in self.encoding.inputs if one.features):
            digest.update(pd.util.hash_pandas_object(self.table[name]).to_numpy().tobytes())
        for order in (one for one in (self.together, self.time) if one is not None):
            digest.update(np.unique(order, return_inverse=True)[1].astype("<i8").tobytes())
        return digest.hexdigest()[:16]


def read_dataset(file: DataFile) -> Dataset:
    """Read each data set once, even if the settings later state what was found in it."""
    known = _datasets(file.data)
    if (key := replace(file, held_out=None)) not in known:
        found = _dataset(file)
        task = "classify" if found.classes else "regress"
        settled = replace(key, response=found.response, ignore=tuple(found.ignored), task=task)
        known[key] = known[settled] = found
    return known[key]


@cached(8)
def _datasets(source: str | None) -> dict[DataFile, Dataset]:
    return {}


def _dataset(file: DataFile) -> Dataset:
    notes, source = list[str](), str(file.data)
    x, table, y = _loaded(file.data, file, notes)
    named = {columns.find(table, flag.ignore, name, source) for name in file.ignore}
    ignored = [name for name in table if name in named]
    if y.name in ignored:
        raise InputError(f"{flag.ignore} names the response, {y.name}. Take it out.")
    group, time = _splitting(file, x, table.drop(columns=y.name, errors="ignore"), y, notes)
    withheld = {y.name, *ignored, *(one.name for one in (group, time) if one is not None)}
    ids = [name for name in table if name not in withheld and columns.is_id(table[name])]
    notes += [f"Left out, as they only name the rows: {abridged(ids)}."] * bool(ids)
    inputs = [name for name in table if name not in (*withheld, *ids)]
    x, kept = _usable(x, table, y, inputs, file, notes)
    y, test_x, own_rows = y[kept], None, len(kept)
    if file.test:
        test_x, test_table, test_y = _loaded(file.test, replace(file, response=str(y.name)), notes)
        if lacking := [name for name in inputs if name not in test_table]:
            raise InputError(f"{file.test} lacks the column {abridged(lacking)}. Add it.")
        test_x, tested = _usable(test_x, test_table, test_y, inputs, file, notes)
        y = pd.concat([y, test_y[tested].rename(y.name)])
    values, classes = columns.response_of(y, file.task)
    if not (inputs and len(set(values[:own_rows])) > 1):
        fault = f"a response, {y.name}, that does not vary" if inputs else "no column left"
        raise InputError(f"{source} has {fault}, so there is nothing to learn. Check it.")
    others = tuple(name for name in table if name != y.name)
    spare = table[ignored].iloc[kept].reset_index(drop=True)
    data = Dataset(x, test_x, values, str(y.name), spare, others, classes, own_rows, ())
    groups = None if group is None else group[kept]
    together = dependence.units(data.table[:own_rows], values[:own_rows], groups)
    if groups is None and file.group:
        together = None
    elif groups is None and together is not None:
        repeats = count(own_rows - int(together.max()) - 1, "row")
        notes.append(f"Repeats of an earlier row stay on its side of the split: {repeats}.")
    notes += _findings(data, file)
    names = ["" if one is None else str(one.name) for one in (group, time)]
    moments = None if time is None else columns.times(time[kept])
    found = replace(
        data, notes=tuple(notes), together=together, time=moments, split_by=(names[0], names[1])
    )
    vars(found).update(table=data.table, encoding=data.encoding, exact=data.exact)
    return found


def _loaded(source: Any, file: DataFile, notes: list[str]) -> tuple[Any, pd.DataFrame, pd.Series]:
    """Return the user's object, a frame of it, and the response."""
    names = filter(None, (*file.ignore, file.group, file.time))
    roles: dict[str, Role] = {folded(name): "label" for name in names}
    roles[folded(file.response or "")] = "error"
    x, y = source.value if isinstance(source, Carried) else (read_frame(source, roles, notes), None)
    table = as_frame(x := with_rows(x))
    if y is not None:
        response = _column(y, "y", len(table)).rename(file.response)
        if file.response in table:
            raise InputError(f"x has a column {file.response}. Take the response out of x.")
        return x, table, response
    if not file.response:
        remedy = f"Give {flag.response} one of {abridged(table.columns, 30)}."
        raise InputError(f"{flag.data} needs the column to learn. {remedy}")
    return x, table, table[columns.find(table, flag.response, file.response, source)]


def _column(values: Any, name: str, rows: int) -> pd.Series:
    if (frame := as_frame(values)).shape != (rows, 1):
        raise InputError(
            f"{name} has the shape {frame.shape}, and x has {count(rows, 'row')}. Give one value "
            "for each row."
        )
    return frame.iloc[:, 0].rename(name)


def _splitting(
    file: DataFile, x: Any, table: pd.DataFrame, y: pd.Series, notes: list[str]
) -> list[pd.Series | None]:
    """Return the groups and the time: as declared, or else by a name that leaves no doubt."""
    if isinstance(x, pd.DataFrame):
        if isinstance(x.index, pd.DatetimeIndex | pd.PeriodIndex) and not (file.group or file.time):
            return [None, pd.Series(x.index, name=x.index.name or "date")]
        levels = {str(k): x.index.get_level_values(k) for k in x.index.names if k is not None}
        table = table.assign(**{k: level for k, level in levels.items() if k not in table})

    def declared(option: str, name: Any) -> pd.Series | None:
        if isinstance(name, Carried):
            return _column(name.value, str(name), len(table))
        if name and folded(name) == folded(str(y.name)):
            raise InputError(f"{flag(option)} names the response. Give it another column.")
        if not name or (option, name.lower()) == ("group", "none"):
            return None
        if (option, name.lower()) == ("time", "order") and name not in table:
            return pd.Series(range(len(table)), name="order")
        return table[columns.find(table, flag(option), name, str(file.data))]

    if file.group or file.time or file.test:
        return [declared("group", file.group), declared("time", file.time)]
    every = [cells for _, cells in table.items()]
    group = min(filter(columns.is_group, every), key=pd.Series.nunique, default=None)
    time = next(filter(columns.is_time, every), None) if group is None else None
    for found in (one for one in (group, time) if one is not None):
        notes.append(f"{found.name} splits the rows. To keep it as an input, add --group none.")
    return [group, time]


def _usable(
    x: Any, table: pd.DataFrame, y: pd.Series, inputs: list[str], file: DataFile, notes: list[str]
) -> tuple[Any, Index]:
    """Return the inputs of the rows that have a response, and those rows' places."""
    whole = y.notna() & ~y.isin([np.inf, -np.inf])
    if file.drop_invalid:
        whole &= table[inputs].notna().all(axis=1)
    if inputs and inputs != list(table.columns):
        x = _safe_indexing(x, table.columns.get_indexer(inputs).tolist(), axis=1)
    if len(kept := np.flatnonzero(whole)) == len(y):
        return x, kept
    notes.append(left_out(whole, "an empty cell") if file.drop_invalid else left_out(whole))
    return _taken(x, kept), kept


def _taken(x: Any, places: Index) -> Any:
    return x[places] if hasattr(x, "detach") else _safe_indexing(x, places)


def _findings(data: Dataset, file: DataFile) -> list[str]:
    notes = [*columns.look_alikes(data.response, data.classes)]
    notes += (note for k in data.encoding.inputs for note in columns.look_alikes(*k[:2]))
    if len(data.classes) > 2 and type(data.classes[0]) is int and not file.task:
        notes.append(
            f"The {len(data.classes)} values of {data.response} are taken for classes. If they are "
            "amounts, add --task regress."
        )
    if data.exact:
        notes.append(f"{data.response} follows exactly from {listing(data.exact.inputs)}.")
    return notes
