"""Standard output and error, set up so that neither can change a result or the exit status."""

import io
import os
import sys
from contextlib import suppress
from typing import Any


class _Lossy(io.FileIO):
    """A note that cannot be written is lost, and the command goes on."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def prepare() -> None:
    """A terminal keeps its own encoding. Files and pipes get UTF-8, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    if sys.stderr is None or not sys.stderr.isatty():
        file = _Lossy(2, "w", closefd=False) if sys.stderr else _Lossy(os.devnull, "w")
        sys.stderr = io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True)
