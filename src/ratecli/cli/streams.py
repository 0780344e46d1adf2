"""Standard output and error, set up so that neither can change a result or the exit status."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from ratecli import usercode
from ratecli.files import failure


class _Lossy(io.FileIO):
    """A note that cannot be written is lost, and the command goes on."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


@contextmanager
def reserved() -> Iterator[None]:
    """Make `sys.stdout` the only way to standard output.

    What C code or a subprocess prints goes to standard error. A terminal keeps its own encoding,
    and files and pipes get UTF-8, whatever the locale.
    """
    if sys.stderr is None or not sys.stderr.isatty():
        file = _Lossy(2, "w", closefd=False)
        sys.stderr = io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True)
    if sys.stdout is not None:
        columns = shutil.get_terminal_size().columns  # while the terminal can still be asked
        usercode.set_default("COLUMNS", str(columns))
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout = os.fdopen(os.dup(1), "w", encoding=encoding, errors="backslashreplace")
        os.dup2(2, 1)
    results = sys.stdout
    try:
        yield
    finally:
        sys.stdout = sys.stderr
        if results is not None:
            with suppress(OSError):
                results.close()


def write(text: str, results: TextIO) -> None:
    try:
        print(text, end="", file=results, flush=True)
    except BrokenPipeError:  # the reader has had enough, which needs no message
        raise
    except OSError as error:
        raise failure("standard output", error, "Send it elsewhere") from error
