"""Results as files: each as JSON with a checksum, and all together as CSV."""

import csv
import io
import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Final

from ratecli.errors import refuse_newer
from ratecli.runs.migration import upgraded_job
from ratecli.stats.table import GUARDED, OWN_COLUMNS, Row
from ratecli.subjects.base import Result
from ratecli.wording import printable

FORMAT: Final = 1


def encode(result: Result, name: str) -> bytes:
    network = result.network and b64encode(result.network).decode()
    fields = {"format": FORMAT, "job": name, **vars(result), "row": result.row.cells()}
    del fields["stderr"]
    return sealed(fields | {"network": network})


def decode(contents: bytes, name: str, place: str) -> Result | None:
    """Read a result, or return None if the file is damaged or is another job's."""
    try:
        fields = json.loads(contents)
        refuse_newer(fields["format"], FORMAT, place)
        if not is_intact(fields) or fields["job"] != name:
            return None
        fields = upgraded_job(fields)
        plain = {key: fields[key] for key in ("device", "engine", "seconds", "versions", "stderr")}
        network = fields["network"] and b64decode(fields["network"])
        return Result(Row.of(fields["row"]), network=network, **plain)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None


def sealed(fields: dict[str, Any], indent: int | None = None) -> bytes:
    text = json.dumps(fields | {"checksum": _checksum(fields)}, allow_nan=False, indent=indent)
    return text.encode() + b"\n"


def is_intact(fields: dict[str, Any]) -> bool:
    return bool(fields.pop("checksum") == _checksum(fields))


def _checksum(fields: dict[str, Any]) -> str:
    """Sum the values and not the bytes, so that a change of line ends does no harm."""
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"


def measurements_csv(measured: Sequence[Row]) -> str:
    cells = [row.cells() for row in measured]
    names = list(dict.fromkeys(chain(OWN_COLUMNS, *cells)))
    return csv_text(names, (list(map(row.get, names)) for row in cells))


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, and a reader skip a # line."""
    if isinstance(cell, str):
        text = printable(cell)
        return "'" + text if re.match(GUARDED, text) else text
    return cell
