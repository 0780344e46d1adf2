"""A worker in a process of its own, for jobs that would queue for the interpreter's lock.

Pickles travel over its standard input and output. It exits the moment that its input closes, so it
cannot outlive us however we die. multiprocessing's pools do not promise that, and their helper
processes linger after an interrupt.
"""

import os
import pickle
import subprocess
import sys
import traceback
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO

from ratecli.errors import InputError, RunError, describe
from ratecli.runs.result import Result


class Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            process_group=0,  # Ctrl-C is ours to answer
        )

    def perform(self, *arguments: Any) -> Result:
        """As `worker.perform`."""
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            pickle.dump(pickle.dumps(arguments), process.stdin)  # its listener imports nothing
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise RunError(
                f"A worker process died with status {process.wait()}, perhaps for want of memory. "
                "Lower --jobs."
            ) from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # which closes the pipes, and waits
            pass


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's function prints
    orders: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(sys.stdin.buffer, orders), daemon=True).start()

    from ratecli.runs.worker import perform

    while True:
        try:
            answer: Result | Exception = perform(*pickle.loads(orders.get()))
        except Exception as error:  # which may not survive pickling
            known = isinstance(error, InputError | RunError | MemoryError)
            answer = error if known else RunError(f"{describe(error)}. See --traceback.")
            answer.add_note(traceback.format_exc())
        sys.stdout.flush()
        answers.write(pickle.dumps(answer))
        answers.flush()


def _listen(pipe: BinaryIO, orders: SimpleQueue[bytes]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            orders.put(pickle.load(pipe))
    os._exit(0)


if __name__ == "__main__":
    _serve()
