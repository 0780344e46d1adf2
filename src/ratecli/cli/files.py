"""Output files: refused before the work if they cannot be written, and never left half done."""

import os
import tempfile
import uuid
from pathlib import Path

from ratecli.errors import InputError, RunError


def check_writable(flag: str, text: str | None) -> Path | None:
    if text is None:
        return None
    path = Path(text).expanduser()
    try:
        if path.is_dir() or text.endswith(("/", os.sep)):
            raise InputError(f"{flag} {text!r} is a folder. Name a file.")
        if path.exists():
            if not os.access(path, os.W_OK):
                raise InputError(f"{flag} {text} is read-only. Choose another path.")
            if not path.is_file():  # a pipe or a device
                return path
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(
            f"Cannot write {flag} {text}: {error.strerror}. Choose a writable folder that exists."
        ) from error
    return path


def write(path: Path, contents: bytes) -> None:
    """Replace the file in one step, so that a failure leaves the old one."""
    final = path.resolve()
    draft = final.with_name(f".ratecli-{uuid.uuid4().hex}")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(contents)
            return
        try:
            draft.write_bytes(contents)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"Could not write {path}: {error.strerror}. Try another path.") from error
