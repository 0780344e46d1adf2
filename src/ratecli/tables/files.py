"""From a file's name to its sheet. The contents decide the format, and the name does not."""

import io
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ratecli.errors import InputError
from ratecli.files import anchored
from ratecli.tables.from_json import read_json, read_json_lines
from ratecli.tables.from_log import is_log, read_log
from ratecli.tables.from_text import read_text
from ratecli.tables.layouts import plain_lines
from ratecli.tables.names import RoleOf
from ratecli.tables.packed import unpacked
from ratecli.tables.sheet import COMMENTS, LOOKAHEAD, Line, Sheet

MAX_BYTES = 500 * 10**6

_JSON = re.compile(r'\s*(\{\s*["}\']|\[\s*([\[{\]"\d]|$)|\{\s*$)')
_JSON_LINE = re.compile(r"\s*\{.*\}\s*")


def source_name(path: str) -> str:
    return "stdin" if path == "-" else path


def read_sheet(path: str, role_of: RoleOf) -> Sheet:
    source = source_name(path)
    data, empty, merged = unpacked(source, _read_bytes(source, path), MAX_BYTES + 1)
    data = _within_limit(source, data)
    encoding = _encoding(source, data)

    def lines() -> Iterator[Line]:
        return enumerate(io.TextIOWrapper(io.BytesIO(data), encoding, "backslashreplace"), 1)

    content = (text for _, text in lines() if text.strip() and not text.startswith(COMMENTS))
    first, *more = [*islice(content, 2)] or [""]
    printed_by_python = more and first.startswith("{'")
    if more and _JSON_LINE.fullmatch(first) and not printed_by_python:
        return read_json_lines(source, lines())
    if _JSON.match(first) and not printed_by_python:
        return read_json(source, data.decode(encoding, "backslashreplace"))
    if is_log(list(islice(lines(), LOOKAHEAD)), role_of):
        return read_log(source, lines(), role_of)
    sheet = read_text(source, plain_lines(lines()), lambda cell: bool(role_of(cell)))
    return replace(sheet, merged=merged).lacking(f"the sheet {name!r}" for name in empty)


def _read_bytes(source: str, path: str) -> bytes:
    try:
        if path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("- reads standard input, and nothing is piped in. Name a file.")
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        elif (file := anchored(path)).stat().st_size > MAX_BYTES:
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
    """Any form of Unicode, or else what Windows writes."""
    encoding: str = json.detect_encoding(data)
    try:
        binary = "\0" in data.decode(encoding)
    except UnicodeDecodeError:
        encoding, binary = "cp1252", b"\0" in data
    if binary:
        raise InputError(f"{source} is not text. Save it as CSV.")
    return encoding
