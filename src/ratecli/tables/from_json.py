"""Tables as JSON: rows or columns, bare or under one key, or one object on each line."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ratecli.errors import InputError
from ratecli.tables.sheet import COMMENTS, Line, Record, Sheet

Row = dict[str, Any]

_COMMENT = re.compile(f"^(?:{'|'.join(COMMENTS)}).*", re.MULTILINE)
_REMARKS = re.compile("errors|warning|fail|note|comment|message|tags", re.I)  # lists, but no curves
_SHAPES = 'Write a list of objects, as in [{"n": 32, "error": 0.5}, ...].'


def _object(pairs: list[tuple[str, Any]]) -> Row:
    if len(members := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        twice = next(
            key for key, first in zip(keys, [*members, None], strict=False) if key != first
        )
        raise ValueError(f"an object has the key {twice!r} twice")
    return members


# Numbers stay text, and are read like those of any other table.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_object
)


def read_json(source: str, text: str) -> Sheet:
    value = _decode(source, _COMMENT.sub("", text), 1)
    sheet = sheet_of_rows(source, enumerate(_rows(source, value), 1), "record")
    members = value.items() if isinstance(value, dict) and "measurements" not in value else ()
    empty = (key for key, item in members if item == [] and not _REMARKS.search(key))
    return sheet.lacking(f"the list {key!r}" for key in empty)


def read_json_lines(source: str, lines: Iterable[Line]) -> Sheet:
    stripped = ((line, text.lstrip("\ufeff").strip()) for line, text in lines)
    data = ((line, text) for line, text in stripped if text and not text.startswith(COMMENTS))
    return sheet_of_rows(
        source, ((line, _decode(source, text, line)) for line, text in data), "line"
    )


def _decode(source: str, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source}, line {first_line + error.lineno - 1}, column {error.colno}: this is not "
            f"valid JSON ({error.msg.removesuffix(' at')}). Mend it, or write the file again."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} cannot be read as JSON: {error}. {_SHAPES}") from None


def _rows(source: str, value: Any) -> list[Any]:
    match value:
        case {"format": str(), "measurements": list(rows)}:  # ratecli's own
            return rows
        case {"columns": list(names), "data": list(rows)} | [list(names), *rows]:
            if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
                raise InputError(f"{source} has rows that differ in length. {_SHAPES}")
            try:
                return [_object(list(zip(map(str, names), row, strict=True))) for row in rows]
            except ValueError as error:
                raise InputError(f"{source} names a column twice. {_SHAPES}") from error
        case list():
            return value
        case dict():
            return _rows_of_object(source, value)
    raise InputError(f"{source} holds no table. {_SHAPES}")


def _rows_of_object(source: str, value: Row) -> list[Any]:
    lists = {key: item for key, item in value.items() if isinstance(item, list) and item}
    tables = [key for key, item in lists.items() if isinstance(item[0], dict)]
    if len(tables) > 1:  # one for each curve
        return [{"label": key, **_flat(row)} for key in tables for row in value[key]]
    if tables:
        return value[tables[0]]
    if lists:
        if len({len(column) for column in lists.values()}) > 1:
            lengths = ", ".join(f"{key} has {len(column)}" for key, column in lists.items())
            raise InputError(f"{source} has columns of different lengths: {lengths}. Even them.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if not all(isinstance(item, dict) for item in value.values()):
        return [value]
    if all(key.isdecimal() for key in value):  # rows by their index
        return list(value.values())
    index = dict.fromkeys(chain.from_iterable(value.values()))  # columns, each by the index
    return [{name: column.get(i) for name, column in value.items()} for i in index]


def _flat(row: Any, prefix: str = "") -> dict[str, str]:
    """Return a row's cells by name. Nested objects give names such as config.width."""
    cells = {}
    for key, value in row.items() if isinstance(row, dict) else [("value", row)]:
        if isinstance(value, str):  # which may hold half of a surrogate pair
            cells[prefix + key] = value.encode(errors="backslashreplace").decode()
        elif isinstance(value, dict) and prefix.count(".") < 4:
            cells |= _flat(value, f"{prefix}{key}.")
        else:
            cells[prefix + key] = "" if value is None else str(value)
    return cells


def sheet_of_rows(source: str, rows: Iterable[tuple[int, Any]], unit: str) -> Sheet:
    names: list[str] = []

    def records() -> Iterator[Record]:
        for line, row in rows:
            if list(cells := _flat(row)) != names:
                names[:] = dict.fromkeys([*names, *cells])
            yield line, [cells.get(name, "") for name in names]

    return Sheet.of(source, names, records(), unit=unit)
