"""Keep the exit status out of reach of users' code, which can end a process in many ways.

The command runs in a child process, and reports its status when it has finished. A child that ends
without a report has not finished, whatever its own status says.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

_UNFINISHED, _INTERRUPTED = 4, 130

Command = Callable[[Callable[[int], None]], NoReturn]


def supervised(command: Command) -> NoReturn:
    """The command is given a function with which to report."""
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass  # a standard stream is closed, and no file of ours must get its number
    os.close(spare)
    if not hasattr(os, "fork"):
        command(lambda _: None)
    answers_ctrl_c = signal.getsignal(signal.SIGINT) != signal.SIG_IGN
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, no child could be awaited
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGUSR2})
    ours, theirs = socket.socketpair()
    child = os.fork()
    (theirs if child else ours).close()
    if answers_ctrl_c:
        _relay_interrupts(child)
    if child:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        sys.exit(_status_of(child, ours))
    threading.Thread(target=_die_with_parent, args=(theirs,), daemon=True).start()
    try:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        command(lambda status: theirs.sendall(bytes([status])))
    except KeyboardInterrupt:
        theirs.sendall(bytes([_INTERRUPTED]))
        os._exit(_INTERRUPTED)


def _relay_interrupts(child: int) -> None:
    """A terminal interrupts both processes and `kill` only the parent. Each must count once."""

    def relay(*_: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGUSR2)

    if child:
        signal.signal(signal.SIGINT, relay)
    else:
        signal.signal(signal.SIGINT, lambda *_: None)  # its children would inherit SIG_IGN
        signal.signal(signal.SIGUSR2, signal.default_int_handler)


def _die_with_parent(line: socket.socket) -> None:
    with suppress(OSError):
        line.recv(1)  # nothing is ever sent, so this returns when the parent has gone
    os.kill(os.getpid(), signal.SIGKILL)


def _status_of(child: int, line: socket.socket) -> int:
    ending = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with line, suppress(BlockingIOError):
        if report := line.recv(1, socket.MSG_DONTWAIT):
            return report[0]
    if ending == -signal.SIGUSR2:  # Ctrl-C, while Python was shutting down
        return _INTERRUPTED
    if ending == -signal.SIGKILL:
        message = "The work was killed, perhaps for want of memory. Lower --jobs, or the sizes."
    else:
        how = f"crashed ({signal.strsignal(-ending)})" if ending < 0 else f"called exit({ending})"
        message = (
            f"Code that ratecli was running {how} before the work was done. If you gave it a "
            "target, activation or model of your own, mend that."
        )
    with suppress(OSError):
        os.write(2, f"error: {message}\n".encode())
    return _UNFINISHED
