"""Workers on this machine: threads where the work releases the interpreter, or else processes."""

import ctypes
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ratecli import files
from ratecli.errors import RunError, flag
from ratecli.runs.workers import Done, Workers, at_once, available_cores, perform
from ratecli.subjects.arms import Study
from ratecli.subjects.base import Job, Result, Subject

_WORTH_A_PROCESS = 4  # seconds in the interpreter; one takes about half of that to start
_PATIENCE = 0.5  # seconds, for which work that may be instant starts none
_LIFELONG = ExitStack()  # in a worker process

Performer = Callable[..., Result]  # as `perform`
Joining = Callable[[], list[Performer]]  # waits for processes that have been started


@dataclass
class _Pool:
    """Each thread takes an idle way to perform a job: in the thread itself, or in a process."""

    capacity: int
    threads_per_job: int
    prepared: Mapping[str, Subject]
    threads: ThreadPoolExecutor
    idle: SimpleQueue[Performer] = field(default_factory=SimpleQueue)
    busy: set[int] = field(default_factory=set)  # the threads that are performing one themselves

    @property
    def parallel(self) -> int:
        return self.capacity

    def employ(self, performers: Sequence[Performer]) -> None:
        for performer in performers:
            self.idle.put(performer)

    def submit(self, job: Job, earlier: Result | None, urgency: float, done: Done) -> None:
        future = self.threads.submit(self._perform, job, earlier)
        future.add_done_callback(lambda _: done(future.result))

    def cancel(self) -> None:
        """Raise in each busy thread, so that no job goes on after Ctrl-C in a notebook."""
        stop = ctypes.py_object(CancelledError)
        for thread in self.busy.copy():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), stop)

    def _perform(self, job: Job, earlier: Result | None) -> Result:
        performer = self.idle.get()
        try:
            if performer is perform:
                self.busy.add(threading.get_ident())
            return performer(job, self.prepared[job.label], earlier, self.threads_per_job)
        finally:
            self.busy.discard(threading.get_ident())
            self.idle.put(performer)


@contextmanager
def local_workers(
    study: Study, cores: int | None, left: Sequence[Sequence[Job]]
) -> Iterator[Workers]:
    """Start enough for the chains that are `left`. Spare cores share each job's candidates."""
    count, _ = at_once(study, min(cores or available_cores(), len(left)))
    costs = (job.subject.cost(job) for chain in left for job in chain)
    interpreted = sum(cost.interpreted * cost.seconds for cost in costs)
    others = max(0, min(count, int(interpreted / _WORTH_A_PROCESS)) - 1)
    is_guess = all(subject.may_be_instant for subject in study.arms.values())
    with ExitStack() as stack:
        processes = stack.enter_context(ExitStack())
        start = processes.enter_context(_processes(others, study, is_guess)) if others else _none
        joined = list if is_guess else start()
        for subject in {subject.kind: subject for subject in study.arms.values()}.values():
            stack.enter_context(subject.session())
        threads = ThreadPoolExecutor(len(left))  # which starts only those that it needs
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        # In a thread, where none of the caller's modes, such as torch.no_grad, is in force.
        prepared = {k: threads.submit(s.prepared).result() for k, s in study.arms.items()}
        if slots := [found[1] for s in prepared.values() if (found := s.accelerator())]:
            processes.close()  # one process must own the device for its jobs to overlap
            count, others, joined = min(cores or len(left), *slots), 0, list
        pool = _Pool(count, max(1, (cores or available_cores()) // count), prepared, threads)
        pool.employ([perform] * (count - others))
        if is_guess and others:
            (later := threading.Timer(_PATIENCE, lambda: pool.employ(start()()))).daemon = True
            stack.callback(later.cancel)
            later.start()
        else:
            pool.employ(joined() or [perform] * others)
        stack.callback(pool.cancel)
        yield pool


def _none() -> Joining:
    return list


@contextmanager
def _processes(count: int, study: Study, may_go_unused: bool) -> Iterator[Callable[[], Joining]]:
    """Yield a function that starts them, and returns one that waits for them.

    loky's need no `__main__` guard. They are used only if they see the user's functions as this
    process does: one may fail to pickle, or depend on a module that has changed since its import.
    """
    from joblib.externals.loky import ProcessPoolExecutor  # a second loky would upset joblib

    subjects = list(study.arms.values())
    ours = os.getpid(), files.anchored()
    others = set(threading.enumerate())
    executor = ProcessPoolExecutor(count, initializer=_start_process, initargs=ours)

    def start() -> Joining:
        with suppress(RuntimeError, CancelledError):  # the work is over
            if may_go_unused:  # data that nobody reads would block the thread that sends it
                executor.submit(int).result()
            return partial(joined, [executor.submit(_fingerprints, subjects) for _ in range(count)])
        return list

    def joined(views: list[Any]) -> list[Performer]:
        with suppress(Exception):
            if [view.result() for view in views] == [_fingerprints(subjects)] * count:
                return [partial(_perform_in, executor)] * count
        return []

    try:
        yield start
    finally:
        executor.shutdown(kill_workers=True)
        for thread in set(threading.enumerate()) - others:
            if thread.name == "QueueFeederThread":  # it frees semaphores, or the exit would warn
                thread.join(0.5)


def _fingerprints(subjects: list[Subject]) -> list[object]:
    subjects[0].session()  # asking for it loads the libraries, so that no job has to wait for them
    return [(subject.fingerprints(), subject.function_values()) for subject in subjects]


def _perform_in(executor: Any, *arguments: Any) -> Result:
    try:
        return executor.submit(perform, *arguments).result()
    except BrokenExecutor as error:
        raise RunError(
            f"A worker process died. Lower {flag.jobs} if memory is short. If a function of your "
            "own calls exit or crashes, mend that."
        ) from error


def _start_process(parent: int, folder: Path) -> None:
    import psutil
    from joblib.externals.loky import process_executor

    def die_with_parent() -> None:
        while parent in (process.pid for process in psutil.Process().parents()):
            time.sleep(0.2)
        for process in *psutil.Process().children(recursive=True), psutil.Process():
            with suppress(psutil.Error):
                process.terminate()

    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf  # or loading torch would count as a leak
    os.chdir(folder)
    _LIFELONG.enter_context(files.anchoring())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    os.dup2(2, 1)  # what a user's function prints must not mix with the results
    sys.stdout = sys.stderr
    threading.Thread(target=die_with_parent, daemon=True).start()
