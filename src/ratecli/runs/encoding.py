"""A result as a file. Every stored file is JSON with a checksum."""

import json
import zlib
from base64 import b64decode, b64encode
from typing import Any, Final

from ratecli.core.subject import Result
from ratecli.errors import refuse_newer
from ratecli.stats.table import Row

FORMAT: Final = 1


def encode(result: Result, name: str) -> bytes:
    network = result.network and b64encode(result.network).decode()
    fields = {"format": FORMAT, "job": name, **vars(result), "row": result.row.cells()}
    del fields["stderr"]
    return sealed(fields | {"network": network})


def decode(contents: bytes, name: str, place: str) -> Result | None:
    """None if the file is damaged, or is another job's."""
    try:
        fields = json.loads(contents)
        refuse_newer(fields["format"], FORMAT, place)
        if not is_intact(fields) or fields["job"] != name:
            return None
        plain = {key: fields[key] for key in ("device", "engine", "seconds", "versions")}
        network = fields["network"] and b64decode(fields["network"])
        if stderr := fields["row"].get("stderr", ""):  # as release 0.2.0 stored it
            fields["row"]["stderr"] = ""
        return Result(Row.of(fields["row"]), network=network, stderr=stderr, **plain)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None


def sealed(fields: dict[str, Any], indent: int | None = None) -> bytes:
    """As JSON, with a checksum."""
    text = json.dumps(fields | {"checksum": _checksum(fields)}, allow_nan=False, indent=indent)
    return text.encode() + b"\n"


def is_intact(fields: dict[str, Any]) -> bool:
    return bool(fields.pop("checksum") == _checksum(fields))


def _checksum(fields: dict[str, Any]) -> str:
    """Of the values and not the bytes, so that it survives a change of line ends."""
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"
