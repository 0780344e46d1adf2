"""Tables that are already columns: data frames, dicts, arrays and Parquet files.

No library of frames is imported. Each offers `columns`, and gives a column by its name.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratecli.errors import InputError, describe
from ratecli.tables.sheet import MAX_COLUMNS, TEXT, Sheet, Text

MOST_CATEGORIES = 20


def is_table(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "columns")


def sheet_of(source: str, *tables: Any) -> Sheet:
    """Their columns side by side, as copies. Those that hold numbers stay numbers."""
    named, declared = [], dict[int, str]()
    try:
        for name, column in (column for table in tables for column in _columns(table)):
            named.append((name, _cells(values := _array(column))))
            declared[len(declared)] = _declared(column, values)
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(
            f"{source} cannot be read as a table ({describe(error)}). Give a data frame, a dict of "
            "columns, or an array with a row for each observation."
        ) from error
    lengths = {len(cells): name for name, cells in reversed(named)}
    if len(lengths) > 1:
        found = " and ".join(f"{name} has {length:,}" for length, name in sorted(lengths.items()))
        raise InputError(f"In {source}, the columns differ in their rows: {found}. Align them.")
    if not any(lengths) or len(named) > MAX_COLUMNS:
        raise InputError(f"{source} must have rows, and up to {MAX_COLUMNS:,} columns. Check it.")
    names = [" ".join(name.split()) or str(k) for k, (name, _) in enumerate(named, 1)]
    sheet = Sheet(source, names, [cells for _, cells in named], np.arange(max(lengths)) + 1, "row")
    return replace(sheet, declared=declared)


def _declared(column: Any, values: NDArray[Any]) -> str:
    """Its `text` and a few `categories` of numbers, which their cells alone would not show."""
    if isinstance(next(values.flat, None), str):
        return "text"
    categories = getattr(getattr(column, "dtype", None), "categories", None)
    return "categories" if 0 < getattr(categories, "size", 0) <= MOST_CATEGORIES else ""


def as_text(sheet: Sheet) -> Sheet:
    return replace(sheet, columns=list(map(text_of, sheet.columns)))


def text_of(cells: NDArray[Any]) -> Text:
    """As a file would have them, with whole numbers whole and gaps empty."""
    if cells.dtype == TEXT:
        return cells
    text = cells.astype(TEXT)
    if cells.dtype.kind == "f":
        whole = (cells == np.trunc(cells)) & (abs(cells) < 1e15)
        text[whole], text[np.isnan(cells)] = cells[whole].astype(int).astype(TEXT), ""
    return text


def _columns(table: Any) -> Iterator[tuple[str, Any]]:
    """An array's are x1, x2 and so on. An index counts only if it has a name or holds dates."""
    if not is_table(table):
        matrix = _array(table.toarray() if hasattr(table, "toarray") else table)
        if matrix.dtype.names:
            yield from ((name, matrix[name]) for name in matrix.dtype.names)
        elif matrix.ndim:
            yield from ((f"x{k}", x) for k, x in enumerate(matrix.reshape(len(matrix), -1).T, 1))
        return
    for k, name in enumerate(getattr(getattr(table, "index", None), "names", ())):
        level = table.index.get_level_values(k)
        if (name is not None and name not in table.columns) or level.dtype.kind == "M":
            yield "date" if name is None else str(name), level
    if hasattr(table, "items"):  # which, unlike a name, tells namesakes apart
        yield from ((str(name), column) for name, column in table.items())
    else:
        yield from ((name, table[name]) for name in getattr(table, "column_names", table.columns))


def _array(values: Any) -> NDArray[Any]:
    if np.ma.isMaskedArray(values):
        return np.array(values.tolist(), object)
    if isinstance(values, list | tuple):  # in which numbers may stand beside text
        return np.array(values, object)
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def _cells(values: NDArray[Any]) -> NDArray[Any]:
    if values.ndim == 0:
        raise ValueError("a column is a single value")
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.dtype.kind in "iuf" and values.ndim == 1:
        return values.copy()
    if values.dtype.kind in "Mm":
        numbers = values.dtype.kind == "m"
        cells = values / np.timedelta64(1, "s") if numbers else np.datetime_as_string(values)
        return cells if numbers else np.where(np.isnat(values), "", cells).astype(TEXT)
    return np.array(list(map(_text, values.tolist())), TEXT)


def _text(value: Any) -> str:
    if isinstance(value, str | bytes):
        return (value if isinstance(value, str) else value.decode(errors="replace")).strip()
    return "" if (text := str(value)) in ("None", "nan", "<NA>", "NaT") else text
