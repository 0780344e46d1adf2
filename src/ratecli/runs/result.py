"""What a job returns, and its file."""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from typing import Any, Final

from ratecli.errors import refuse_newer
from ratecli.experiment.jobs import Job
from ratecli.rates.measurements import Measurement

FORMAT: Final = 1


@dataclass(frozen=True)
class Result:
    row: Measurement
    device: str
    engine: str
    seconds: float
    versions: dict[str, str]
    network: bytes | None = None  # the parameters as little-endian float64, if they are needed

    def serving(self, job: Job) -> "Result":
        """As this job would have returned it, which may not have asked for the check."""
        retrained = self.row.retrained_error if job.check else None
        if (job.label, retrained) == (self.row.label, self.row.retrained_error):
            return self
        return replace(self, row=replace(self.row, label=job.label, retrained_error=retrained))


def encode(result: Result, name: str) -> bytes:
    network = result.network and b64encode(result.network).decode()
    fields = {"format": FORMAT, "job": name, **vars(result), "row": vars(result.row)}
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
        return Result(Measurement(**fields["row"]), network=network, **plain)
    except (ValueError, TypeError, KeyError, RecursionError):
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
