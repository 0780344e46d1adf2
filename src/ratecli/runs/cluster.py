"""Workers behind a Dask scheduler. They need no shared disk, as results come back to us."""

import logging
import pickle
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from threading import Lock, Thread
from typing import Any

from ratecli.core.measure import Fetch, Workers, perform, seconds
from ratecli.core.study import Study
from ratecli.core.subject import Job, Result, Subject
from ratecli.errors import InputError, RunError, describe
from ratecli.runs.resources import available_memory, memory_needed
from ratecli.version import __version__

_PREPARING = Lock()  # a worker's threads must not load torch at the same time
_PATIENCE = 5  # seconds, for the scheduler to answer
_QUEUED = 2000  # jobs, enough for an adaptive cluster to see the load


@dataclass
class _Cluster:
    client: Any
    address: str
    portable: Mapping[str, Subject]
    capacity: int = _QUEUED
    futures: dict[Job, Any] = field(default_factory=dict)  # Dask drops a task that none refers to

    def submit(self, job: Job, earlier: Result | None, done: Callable[[Fetch], None]) -> None:
        order = pickle.dumps((replace(job, subject=self.portable[job.label]), earlier))
        release = __version__, job.subject.method
        with self._explained(job):
            self.futures[job] = future = self.client.submit(
                _perform_remotely, release, order, pure=False, priority=seconds([job])
            )
        future.add_done_callback(lambda _: done(partial(self._fetch, job)))

    def _fetch(self, job: Job) -> Result:
        with self._explained(job):
            return self.futures.pop(job).result()

    @contextmanager
    def _explained(self, job: Job) -> Iterator[None]:
        from distributed import CancelledError, KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except InputError as error:
            raise InputError(f"On a worker: {error}") from error
        except (RunError, MemoryError):
            raise
        except KilledWorker as error:
            raise RunError(
                f"Every worker that tried {job.label} at size {job.size} died, perhaps for want of "
                "memory or time. See the workers' logs."
            ) from error
        except Exception as error:
            if self.client.status != "running" or isinstance(
                error, CancelledError | CommClosedError
            ):
                raise RunError(
                    f"Lost the scheduler at {self.address}. Restart it, and run the command again."
                ) from error
            raise RunError(
                f"A job failed on the cluster ({describe(error)}). Check that the scheduler and "
                "the workers have this Python and this ratecli."
            ) from error


@contextmanager
def cluster_workers(study: Study, address: str, note: Callable[[str], None]) -> Iterator[Workers]:
    portable = {label: subject.portable() for label, subject in study.arms.items()}
    pickle.dumps(portable)  # to refuse now what cannot be sent
    client = _connect(address)
    limits = [worker["memory_limit"] for worker in client.scheduler_info(-1)["workers"].values()]
    if limits and all(limits):
        for subject in study.arms.values():
            memory_needed(subject, max(limits), "the largest worker")
    if not limits:
        note(f"No worker has joined yet. Waiting for one: dask worker {address}")
    try:
        yield _Cluster(client, address, portable)
    except BaseException:  # closing releases the tasks, but may take long if the scheduler is lost
        Thread(target=client.close, daemon=True).start()
        raise
    client.close()


def _perform_remotely(release: tuple[str, int], order: bytes) -> Result:
    with _PREPARING:
        job, earlier = pickle.loads(order) if release[0] == __version__ else (None, None)
        if job is None or job.subject.method != release[1]:
            raise InputError(
                f"It has ratecli {__version__}, not {release[0]}. Install one version."
            )
        prepared = _prepared(job.subject)
    return perform(job, prepared, earlier)


@lru_cache(maxsize=64)
def _prepared(subject: Subject) -> Subject:
    memory_needed(subject, available_memory(), "its machine")
    return subject.prepared()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. Install ratecli with its extra, as in "
            "pip install '.[cluster]', or use --shard."
        ) from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)  # we explain each failure
    connection: Future[Any] = Future()

    def connect() -> None:
        try:
            connection.set_result(Client(address, timeout=_PATIENCE, set_as_default=False))
        except Exception as error:
            connection.set_exception(error)

    Thread(target=connect, daemon=True).start()  # Dask waits for ever on a port that is only silent
    try:
        return connection.result(_PATIENCE + 1)
    except Exception as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({describe(error)}). Start one with dask "
            "scheduler, and give the address that it prints."
        ) from error
