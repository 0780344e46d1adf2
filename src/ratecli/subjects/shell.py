"""Run a line in the shell, so that nothing that it starts outlives it, or us."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from ratecli import usercode

# The line is $1. Our end of standard input closes however we die, and then its group is killed.
_WATCHED = """exec 3<&0 </dev/null
{ read -r _ <&3; kill -KILL 0; } &
/bin/sh -c "$1" 3<&-
status=$?; { kill $!; wait; } 2>/dev/null; exit $status"""
_KEPT_OUTPUT, _KEPT_ERRORS = 2**20, 1000  # bytes at the end
_GRACE = 1  # seconds between the request to end and the kill

_running: set[int] = set()


class Ended(NamedTuple):
    fault: str  # empty if it succeeded
    stdout: str
    stderr: str


def run(line: str, timeout: float | None) -> Ended:
    """Run it with its output in files, as a child that it leaves behind would hold a pipe open."""
    late = threading.Event()
    with TemporaryFile() as stdout, TemporaryFile() as stderr:
        with subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "sh", line],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            env=usercode.users_own(),
            start_new_session=True,
        ) as process:
            _running.add(process.pid)
            try:
                with _within(timeout, process.pid, late):
                    status = process.wait()
            finally:
                _running.discard(process.pid)
                _kill_group(process.pid)
        fault = f"it exited with status {status}" if status else ""
        if late.is_set():
            fault = f"it ran past --timeout {timeout:g}"
        return Ended(fault, _end_of(stdout, _KEPT_OUTPUT), _end_of(stderr, _KEPT_ERRORS))


@contextmanager
def all_ended() -> Iterator[None]:
    """End the commands that are still running after Ctrl-C or an error."""
    try:
        yield
    except BaseException:
        _end(*_running.copy())
        raise


@contextmanager
def _within(timeout: float | None, leader: int, late: threading.Event) -> Iterator[None]:
    """`Popen.wait` would poll, which adds up to 50 ms."""
    if timeout is None:
        yield
        return

    def expire() -> None:
        late.set()
        _end(leader)

    timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _end(*leaders: int) -> None:
    """End them and their descendants, of which some may have left the group, as under mpirun."""
    import psutil

    descendants = []
    for leader in leaders:
        with suppress(psutil.Error):
            descendants += psutil.Process(leader).children(recursive=True)
    for request in signal.SIGTERM, signal.SIGKILL:
        for process in descendants:
            with suppress(psutil.Error):
                process.send_signal(request)
        if request == signal.SIGTERM:
            _, descendants = psutil.wait_procs(descendants, _GRACE)
    for leader in leaders:
        _kill_group(leader)


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _end_of(file: IO[bytes], size: int) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - size))
    return file.read().decode(errors="replace").strip()
