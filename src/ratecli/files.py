"""Output files: refused before the work if they cannot be written, and never left half done."""

import errno
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ratecli.errors import InputError, RunError, flag

_home = ""  # the folder in which the command began


@contextmanager
def anchoring() -> Iterator[None]:
    """Remember the current folder for `anchored`, in case a user's function changes it."""
    global _home
    outer = _home
    with suppress(OSError):  # it may have been deleted
        _home = str(Path.cwd())
    try:
        yield
    finally:
        _home = outer


def anchored(path: str | Path = "") -> Path:
    """Return what the path meant when it was typed. Use it to reach a file, not to name it."""
    return Path(_home, path)


def check_writable(setting: str, text: str | None, coming: Path | None = None) -> Path | None:
    """Return an output's path, if it is writable. `coming` is a folder that will be made first."""
    if text is None:
        return None
    path = Path(text).expanduser()
    try:
        if path.is_dir() or text.endswith(("/", os.sep)):
            raise InputError(f"{flag(setting)} {text!r} is a folder. Name a file.")
        if path.exists():
            if not os.access(path, os.W_OK):
                raise InputError(f"{flag(setting)} {text} is read-only. Choose another path.")
            if not path.is_file():  # a pipe or a device
                return path
        folder = path.resolve().parent
        if folder.exists() or not coming or folder != coming.resolve():
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot write {flag(setting)} {text}: {error.strerror}. Choose a writable folder that "
            "exists."
        ) from error
    return path


def write(path: Path, contents: bytes) -> None:
    """Replace the file in one step, so that a failure or a power cut leaves the old one."""
    file = anchored(path)
    try:
        if file.exists() and not file.is_file():
            file.write_bytes(contents)
            return
        with _draft(final := file.resolve(), contents) as draft:
            draft.replace(final)
    except OSError as error:
        with suppress(OSError):  # NFS can report a failure after succeeding
            if file.is_file() and file.read_bytes() == contents:
                return
        raise failure(path, error) from error


def create(path: Path, contents: bytes) -> bool:
    """Write a file in one step, unless another process got there first."""
    try:
        with _draft(anchored(path), contents) as draft:
            os.link(draft, anchored(path))
    except FileExistsError:
        return False
    except OSError:  # a file system without links, or a fault that this will explain
        write(path, contents)
    return True


def failure(path: Path | str, error: OSError, remedy: str = "Try another path") -> RunError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        remedy = "Free some space, and run the same command again"
    return RunError(f"Could not write {path}: {error.strerror}. {remedy}.")


@contextmanager
def _draft(beside: Path, contents: bytes) -> Iterator[Path]:
    draft = beside.with_name(f".ratecli-{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)
