"""Workers behind a Dask scheduler. They need no shared disk, as results come back to us."""

import logging
import pickle
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from threading import Thread
from typing import Any

from ratecli import __version__
from ratecli.errors import InputError, RunError, describe
from ratecli.experiment.costs import seconds
from ratecli.experiment.jobs import METHODS, Job
from ratecli.experiment.study import Study
from ratecli.runs.execute import Fetch, Workers
from ratecli.runs.remote import Parcel, pack, perform_remotely
from ratecli.runs.resources import memory_needed
from ratecli.runs.result import Result

_PATIENCE = 5  # seconds, for the scheduler to answer
_QUEUED = 2000  # jobs, enough for an adaptive cluster to see the load


@dataclass
class _Cluster:
    client: Any
    address: str
    parcels: Mapping[str, list[Parcel]]
    capacity: int = _QUEUED
    futures: dict[Job, Any] = field(default_factory=dict)  # Dask drops a task that none refers to

    def submit(self, job: Job, narrower: Result | None, done: Callable[[Fetch], None]) -> None:
        order = pickle.dumps((job, narrower, self.parcels[job.label]))
        with self._explained(job):
            self.futures[job] = future = self.client.submit(
                perform_remotely, (__version__, METHODS), order, pure=False, priority=seconds(job)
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
    client = _connect(address)
    parcels = {label: pack(experiment) for label, experiment in study.arms.items()}
    limits = [worker["memory_limit"] for worker in client.scheduler_info(-1)["workers"].values()]
    if limits and all(limits):
        for experiment in study.arms.values():
            memory_needed(experiment, max(limits), "the largest worker")
    if not limits:
        note(f"No worker has joined yet. Waiting for one: dask worker {address}")
    yield _Cluster(client, address, parcels)
    client.close()  # after a failure that could take long, and our exit releases the tasks too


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
