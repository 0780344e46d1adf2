"""Files that are not text, each turned into text by a library."""

import csv
import gzip
import io

from ratecli.errors import InputError, describe


def unpacked(source: str, data: bytes, most: int) -> bytes:
    """Up to `most` bytes of a compressed file. Any other file is returned as it is."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most)
        if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
            return _from_parquet(data)
        return _from_workbook(data) if data.startswith(b"PK\x03\x04") else data
    except ImportError as error:
        raise InputError(
            f"Reading {source} needs {error.name}. Install ratecli[tables], or save it as CSV."
        ) from error
    except Exception as error:  # each library has errors of its own
        raise InputError(
            f"{source} is not text, and cannot be unpacked ({describe(error)}). Save it as CSV."
        ) from error


def _from_parquet(data: bytes) -> bytes:
    import pyarrow.csv
    import pyarrow.parquet

    text = io.BytesIO()
    pyarrow.csv.write_csv(pyarrow.parquet.read_table(io.BytesIO(data)), text)
    return text.getvalue()


def _from_workbook(data: bytes) -> bytes:
    """The sheets that hold numbers, one under another. A formula never computed stays as typed."""
    from openpyxl import load_workbook

    text = io.StringIO()
    books = (load_workbook(io.BytesIO(data), data_only=only) for only in (True, False))
    for sheet, typed in zip(*books, strict=True):
        if any(isinstance(cell, int | float) for row in sheet.values for cell in row):
            rows = (
                [
                    typed.cell(c.row, c.column).value
                    if c.value is None and c.data_type == "n"
                    else c.value
                    for c in row
                ]
                for row in sheet.rows
            )
            csv.writer(text).writerows([[f"# {sheet.title}"], *rows])
    return text.getvalue().encode()
