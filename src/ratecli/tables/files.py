"""From a file's name to its sheet. The contents decide the format, and the name does not."""

import csv
import gzip
import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple

from ratecli.errors import InputError, describe
from ratecli.files import anchored
from ratecli.numerals import is_number
from ratecli.stats.codes import Caution
from ratecli.tables.frames import sheet_of
from ratecli.tables.from_json import read_json, read_json_lines
from ratecli.tables.from_log import is_log, read_log
from ratecli.tables.from_text import read_text
from ratecli.tables.layouts import plain_lines
from ratecli.tables.names import RoleOf, role
from ratecli.tables.sheet import COMMENTS, LOOKAHEAD, Line, Sheet
from ratecli.usercode import Carried
from ratecli.wording import abridged

MAX_BYTES = 500 * 10**6

_JSON = re.compile(r'\s*(\{\s*["}\']|\[\s*([\[{\]"\d]|$)|\{\s*$)')
_JSON_LINE = re.compile(r"\s*\{.*\}\s*")
UNCALCULATED = "Open it in a spreadsheet program and save it, so that its formulas are calculated"

_SWELLING = 100  # the factor by which a Parquet file may grow as it is unpacked
_MOST_NOTES = 30  # rows of a sheet that only explains the others
_HARMLESS = 10**8  # bytes, to which any may grow
_UNUSED_SHEET = re.compile(r"(Sheet|Tabelle|Feuil|Hoja|Foglio|Blad|Planilha) ?\d*")


def source_name(path: str) -> str:
    return "stdin" if path == "-" else path


def read_sheet(path: str, role_of: RoleOf) -> Sheet:
    found = path.value if isinstance(path, Carried) else read_table(path, role_of, as_data=False)
    return found if isinstance(found, Sheet) else sheet_of(source_name(path), found)


def read_table(path: str, role_of: RoleOf, as_data: bool) -> Any:
    """Return a sheet, or Arrow's table of a Parquet file. A data set has no hidden sheets."""
    source = source_name(path)
    found = _unpacked(source, _read_bytes(source, path), as_data)
    if not isinstance(found, Unpacked):
        return found
    data = _within_limit(source, found.text)
    encoding = _encoding(source, data)

    def lines() -> Iterator[Line]:
        return enumerate(io.TextIOWrapper(io.BytesIO(data), encoding, "backslashreplace"), 1)

    content = (text for _, text in lines() if text.strip() and not text.startswith(COMMENTS))
    first, *more = [*islice(content, 2)] or [""]
    if first.lower().startswith("@relation"):
        raise InputError(f"{source} is in Weka's format ARFF, which is not read. Save it as CSV.")
    printed_by_python = more and first.startswith("{'")
    if more and _JSON_LINE.fullmatch(first) and not printed_by_python:
        return read_json_lines(source, lines())
    if _JSON.match(first) and not printed_by_python:
        return read_json(source, data.decode(encoding, "backslashreplace"))
    if is_log(list(islice(lines(), LOOKAHEAD)), role_of):
        return read_log(source, lines(), role_of)
    sheet = read_text(source, plain_lines(lines()), lambda cell: bool(role_of(cell)))
    cautions = sheet.cautions
    if found.hidden:
        cautions += (
            Caution("dropped-rows", f"Hidden sheets are left out: {abridged(found.hidden)}."),
        )
    sheet = replace(sheet, merged=found.merged, cautions=cautions)
    return sheet.lacking(f"the sheet {name!r}" for name in found.empty)


def _read_bytes(source: str, path: str) -> bytes:
    try:
        if path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("- reads standard input, and nothing is piped in. Name a file.")
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        elif (file := anchored(Path(path).expanduser())).stat().st_size > MAX_BYTES:
            data = None
        else:
            with file.open("rb") as stream:
                data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
    return _within_limit(source, data)


def _within_limit(source: str, data: bytes | None) -> bytes:
    if data is None or len(data) > MAX_BYTES:
        raise InputError(
            f"{source} is over the limit of {MAX_BYTES // 10**6} MB. Keep only the columns and "
            "curves that you need."
        )
    return data


def _encoding(source: str, data: bytes) -> str:
    """Return the text's encoding: any form of Unicode, or else what Windows writes."""
    encoding: str = json.detect_encoding(data)
    try:
        binary = "\0" in data.decode(encoding)
    except UnicodeDecodeError:
        encoding, binary = "cp1252", b"\0" in data
    if binary:
        raise InputError(f"{source} is not text. Save it as CSV.")
    return encoding


# Files that are not text, each unpacked by a library.


class Unpacked(NamedTuple):
    text: bytes
    empty: Sequence[str] = ()  # the sheets that should have held rows
    merged: Sequence[int] = ()  # as in `Sheet`
    hidden: Sequence[str] = ()  # the sheets that were left out


def _unpacked(source: str, data: bytes, as_data: bool) -> Any:
    """Unpack a gzip, Parquet or workbook file. Any other file's bytes are passed on unchanged."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
            return _from_parquet(source, data)
        if data.startswith(b"PK\x03\x04"):
            return _from_workbook(source, data, as_data)
        return Unpacked(data)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(
            f"Reading {source} needs {error.name}. Install ratecli[tables], or save it as CSV."
        ) from error
    except Exception as error:  # each library has errors of its own
        raise InputError(
            f"{source} is not text, and cannot be unpacked ({describe(error)}). Save it as CSV."
        ) from error


def _from_parquet(source: str, data: bytes) -> Any:
    import pyarrow.parquet

    most = min(MAX_BYTES + 1, max(_SWELLING * len(data), _HARMLESS))
    file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
    if any(size > most for size in accumulate(batch.nbytes for batch in file.iter_batches(256))):
        raise InputError(
            f"{source} is too large: unpacked, it is over the limit of {most // 10**6} MB. Keep "
            "only the columns and curves that you need."
        )
    return file.read()


def _from_workbook(source: str, data: bytes, only_visible: bool) -> Unpacked:
    """Write the sheets that hold numbers as CSV, one under another."""
    from openpyxl import load_workbook

    text, empty, merged, hidden = io.StringIO(), [], list[int](), []
    books = (load_workbook(io.BytesIO(data), data_only=only) for only in (True, False))
    for sheet, typed in zip(*books, strict=True):
        if only_visible and sheet.sheet_state != "visible":
            hidden.append(sheet.title)
            continue
        rows = _rows(sheet, typed)
        cells = [cell for row in rows.values() for cell in row.values()]
        spelled = sum(isinstance(cell, str) and is_number(cell) for cell in cells)
        is_long = only_visible and len(rows) > _MOST_NOTES  # a data set may be all text
        if is_long or spelled > 3 or any(isinstance(cell, int | float) for cell in cells):
            width = range(1, max(map(max, rows.values())) + 1)
            lines = (map(rows[k].get, width) if k in rows else () for k in range(1, max(rows) + 1))
            csv.writer(text).writerows([[f"# {sheet.title}"], *lines])
            merged += (span.min_col - 1 for span in sheet.merged_cells.ranges)
        elif any(str(cell).startswith("=") for cell in cells):
            raise InputError(f"In {source}, the sheet {sheet.title} has no values. {UNCALCULATED}.")
        elif any(
            sum(bool(role(str(c))) for c in row.values()) > 1 for row in rows.values()
        ) or not (cells or _UNUSED_SHEET.fullmatch(sheet.title)):
            empty.append(sheet.title)
    return Unpacked(text.getvalue().encode(), empty, merged, hidden)


def _rows(sheet: Any, typed: Any) -> dict[int, dict[int, Any]]:
    """Return the filled cells by row and column. A formula never calculated stays as typed."""
    rows: dict[int, dict[int, Any]] = {}
    for (row, column), cell in sheet._cells.items():  # `rows` would make up all the empty ones
        unknown = cell.value is None and cell.data_type == "n"
        if (value := typed.cell(row, column).value if unknown else cell.value) is not None:
            rows.setdefault(row, {})[column] = value
    for span in sheet.merged_cells.ranges:
        if (value := rows.get(span.min_row, {}).get(span.min_col)) is not None:
            for row in rows.keys() & range(span.min_row, span.max_row + 1):
                rows[row][span.min_col] = value
    return rows
