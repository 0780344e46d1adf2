"""Tables that are already columns: data frames, dicts and Parquet files.

No library of frames is imported. Each offers `columns`, and gives a column by its name.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ratecli.errors import InputError, describe
from ratecli.tables.sheet import MAX_COLUMNS, TEXT, Sheet, Text, Unnamed


def is_table(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "columns")


def sheet_of(source: str, table: Any) -> Sheet:
    try:
        named = [(name, _cells(column)) for name, column in _columns(table)]
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(
            f"{source} cannot be read as a table ({describe(error)}). Give a data frame, or a dict "
            "of columns."
        ) from error
    lengths = {len(cells): name for name, cells in reversed(named)}
    if len(lengths) > 1:
        found = " and ".join(f"{name} has {length:,}" for length, name in sorted(lengths.items()))
        raise InputError(f"In {source}, the columns differ in their rows: {found}. Align them.")
    if not any(lengths) or len(named) > MAX_COLUMNS:
        raise InputError(f"{source} must have rows, and up to {MAX_COLUMNS:,} columns. Check it.")
    names = [" ".join(name.split()) or Unnamed(k) for k, (name, _) in enumerate(named, 1)]
    return Sheet(source, names, [cells for _, cells in named], np.arange(max(lengths)) + 1, "row")


def _columns(table: Any) -> Iterator[tuple[str, Any]]:
    """Yield each column with its name. An index counts only if it has a name."""
    for k, name in enumerate(getattr(getattr(table, "index", None), "names", ())):
        if name is not None and name not in table.columns:
            yield str(name), table.index.get_level_values(k)
    if hasattr(table, "items"):  # which, unlike a name, tells namesakes apart
        yield from ((str(name), column) for name, column in table.items())
    else:
        yield from ((name, table[name]) for name in getattr(table, "column_names", table.columns))


def _cells(column: Any) -> Text:
    """Return a column's cells as a file would have them: whole numbers whole, and gaps empty."""
    column = column.detach().cpu() if hasattr(column, "detach") else column
    column = column.tolist() if np.ma.isMaskedArray(column) else column
    values = np.asarray(column, object if isinstance(column, list | tuple) else None)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.dtype.kind not in "iuf" or values.ndim != 1:
        return np.array([_text(value) for value in values], TEXT)
    text, whole = values.astype(TEXT), (values == np.trunc(values)) & (abs(values) < 1e15)
    text[whole], text[np.isnan(values)] = values[whole].astype(int).astype(TEXT), ""
    return text


def _text(value: Any) -> str:
    if isinstance(value, str | bytes):
        return (value if isinstance(value, str) else value.decode(errors="replace")).strip()
    return "" if (text := str(value)) in ("None", "nan", "<NA>", "NaT") else text
