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
_LINE = "RATECLI_LINE"  # for a child that starts afresh: the descriptor on which to report
MARK = "RATECLI_SUPERVISOR"  # in the environment of every process that the command starts
_FORK_IS_UNSAFE = sys.platform == "darwin"  # whose libraries may crash in a child without exec

Command = Callable[[Callable[[int], None]], NoReturn]


def supervised(command: Command) -> NoReturn:
    """Run the command in a child process, and exit with the status that it reports."""
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass  # a standard stream is closed, and no file of ours must get its number
    os.close(spare)
    if not hasattr(os, "fork"):
        command(lambda _: None)
    if _LINE in os.environ:
        _as_child(command, socket.socket(fileno=int(os.environ.pop(_LINE))))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, no child could be awaited
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGUSR2})
    ours, theirs = socket.socketpair()
    os.environ[MARK] = os.urandom(8).hex()
    if child := os.fork():
        theirs.close()
        _relay_interrupts(child)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT, signal.SIGUSR2})
        if status := _status_of(child, ours):  # else it has left in good order
            _end_helpers()
        sys.exit(status)
    ours.close()
    if _FORK_IS_UNSAFE:
        theirs.set_inheritable(True)
        os.environ[_LINE] = str(theirs.fileno())
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    _as_child(command, theirs)


def _as_child(command: Command, line: socket.socket) -> NoReturn:
    line.set_inheritable(False)
    _relay_interrupts(0)
    threading.Thread(target=_die_with_parent, args=(line,), daemon=True).start()
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT, signal.SIGUSR2})
        command(lambda status: line.sendall(bytes([status])))
    except KeyboardInterrupt:
        line.sendall(bytes([_INTERRUPTED]))
        os._exit(_INTERRUPTED)


def _end_helpers() -> None:
    """End the processes that users' code started, such as joblib's, which wait for minutes.

    A parent that has died no longer leads to them, so they are known by their environment.
    """
    with suppress(ImportError):
        import psutil

        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(MARK) == os.environ[MARK] and process.pid != os.getpid():
                    process.terminate()


def _relay_interrupts(child: int) -> None:
    """Make each interrupt count once: a terminal signals both processes, `kill` only the parent."""

    def relay(*_: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGUSR2)

    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        return
    if child:
        signal.signal(signal.SIGINT, relay)
    else:
        signal.signal(signal.SIGINT, lambda *_: None)  # its children would inherit SIG_IGN
        signal.signal(signal.SIGUSR2, signal.default_int_handler)


def _die_with_parent(line: socket.socket) -> None:
    with suppress(OSError):
        line.recv(1)  # nothing is ever sent, so this returns when the parent has gone
    _end_helpers()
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
