"""Files that are not text, each turned into text by a library."""

import csv
import gzip
import io
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ratecli.errors import InputError, describe
from ratecli.tables.names import role
from ratecli.tables.numbers import is_number

UNCALCULATED = "Open it in a spreadsheet program and save it, so that its formulas are calculated"

_SWELLING = 100  # the factor by which a Parquet file may grow as it is unpacked
_HARMLESS = 10**8  # bytes, to which any may grow
_UNUSED_SHEET = re.compile(r"(Sheet|Tabelle|Feuil|Hoja|Foglio|Blad|Planilha) ?\d*")


class Unpacked(NamedTuple):
    text: bytes
    empty: Sequence[str] = ()  # the sheets that should have held rows
    merged: Sequence[int] = ()  # as in `Sheet`


def unpacked(source: str, data: bytes, most: int) -> Unpacked:
    """Up to `most` bytes of a compressed file. Any other file is returned as it is."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most)
        if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
            return _from_parquet(source, data, min(most, max(_SWELLING * len(data), _HARMLESS)))
        return _from_workbook(source, data) if data.startswith(b"PK\x03\x04") else Unpacked(data)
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


def _from_parquet(source: str, data: bytes, most: int) -> Unpacked:
    import pyarrow.csv
    import pyarrow.parquet

    file, text = pyarrow.parquet.ParquetFile(io.BytesIO(data)), io.BytesIO()
    if any(size > most for size in accumulate(batch.nbytes for batch in file.iter_batches(256))):
        raise InputError(
            f"{source} is too large: unpacked, it is over the limit of {most // 10**6} MB. Keep "
            "only the columns and curves that you need."
        )
    pyarrow.csv.write_csv(file.read(), text)
    return Unpacked(text.getvalue())


def _from_workbook(source: str, data: bytes) -> Unpacked:
    """The sheets that hold numbers, one under another."""
    from openpyxl import load_workbook

    text, empty, merged = io.StringIO(), [], list[int]()
    books = (load_workbook(io.BytesIO(data), data_only=only) for only in (True, False))
    for sheet, typed in zip(*books, strict=True):
        rows = _rows(sheet, typed)
        cells = [cell for row in rows.values() for cell in row.values()]
        as_text = sum(isinstance(cell, str) and is_number(cell) for cell in cells)
        if as_text > 3 or any(isinstance(cell, int | float) for cell in cells):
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
    return Unpacked(text.getvalue().encode(), empty, merged)


def _rows(sheet: Any, typed: Any) -> dict[int, dict[int, Any]]:
    """The filled cells by row and column. A formula that was never calculated stays as typed."""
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
