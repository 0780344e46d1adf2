"""Workers behind a Dask scheduler. They need no shared disk, as results come back to us."""

import logging
import pickle
import time
import uuid
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from threading import Condition, Event, Lock, Thread
from typing import Any, NoReturn

from ratecli.errors import InputError, RunError, describe, flag
from ratecli.runs.manifest import Values, changed_function
from ratecli.runs.workers import Done, Workers, available_memory, memory_needed, perform
from ratecli.subjects.arms import Study
from ratecli.subjects.base import Job, Result, Subject
from ratecli.version import __version__

_PATIENCE = 5  # seconds, for the scheduler to answer
_SILENCE = 45  # seconds without an answer, after which it is taken to be lost
_POLL = 2  # seconds
_QUEUED = 2000  # jobs, enough for an adaptive cluster to see the load
_MOST_STARTS = 5  # of one job. Dask counts workers that die, but not those that retire
_PREPARING = Lock()  # a worker's threads must not load torch at the same time
_TURNS = Condition()
_load: defaultdict[str, Fraction] = defaultdict(Fraction)  # the share of each accelerator in use


@dataclass
class _Cluster:
    client: Any
    address: str
    portable: Mapping[str, tuple[Subject, Values]]
    parallel: int
    ended: Event
    capacity: int = _QUEUED
    topic: str = field(default_factory=lambda: f"ratecli-{uuid.uuid4().hex}")
    # By key. Dask drops a task whose future nothing refers to.
    pending: dict[str, tuple[Any, Job, Done]] = field(default_factory=dict)
    sent: dict[str, Any] = field(default_factory=dict)  # each subject, as a task, so only once
    starts: Counter[str] = field(default_factory=Counter)

    def submit(self, job: Job, earlier: Result | None, urgency: float, done: Done) -> None:
        order = pickle.dumps((vars(job) | {"subject": None}, earlier))
        release = __version__, job.subject.method
        with self._explained(job), warnings.catch_warnings(action="ignore"):  # of large tasks
            if job.label not in self.sent:
                contents = pickle.dumps(self.portable[job.label])
                self.sent[job.label] = self.client.submit(bytes, contents, pure=False)
            arguments = release, self.sent[job.label], order, self.topic
            future = self.client.submit(perform_remotely, *arguments, pure=False, priority=urgency)
        self.pending[future.key] = future, job, done
        future.add_done_callback(self._fetch)

    def count_start(self, event: tuple[float, str]) -> None:
        self.starts[key := event[1]] += 1
        if self.starts[key] > _MOST_STARTS and (waiting := self.pending.get(key)):
            job = waiting[1]
            self._give_up(
                f"{job.label} at size {job.size} has outlasted {_MOST_STARTS} workers. Give them a "
                "longer life, or lower the sizes."
            )

    def watch(self, warn: Callable[[str], None]) -> None:
        """Say when there is no worker, or no answer, since Dask would wait for ever."""
        answered, said = time.monotonic(), ""
        waiting = "No worker has joined yet"
        while not self.ended.is_set():
            try:
                workers = self.client.nthreads(callback_timeout=_PATIENCE)
                answered, waiting = time.monotonic(), "No worker is left" if workers else waiting
                news = "" if workers else f"{waiting}. Waiting for one: dask worker {self.address}"
            except TimeoutError:
                news = f"The scheduler at {self.address} does not answer. Waiting for it."
            except Exception:  # the connection has closed, which the jobs will report
                news = said
            if news and news != said and not self.ended.is_set():
                warn(news)
            if time.monotonic() - answered > _SILENCE:
                self._give_up(self._lost)
            said = news
            self.ended.wait(_POLL)

    @property
    def _lost(self) -> str:
        return f"Lost the scheduler at {self.address}. Restart it, and run the command again."

    def _give_up(self, message: str) -> None:
        def fail() -> NoReturn:
            raise RunError(message)

        for _, _, done in list(self.pending.values())[:1]:
            done(fail)

    def _fetch(self, future: Any) -> None:
        """Fetch it in Dask's thread, so that ours never waits for a silent scheduler.

        All clients share that thread, so it must not wait for ever either.
        """
        if self.ended.is_set():
            return
        _, job, done = self.pending[future.key]
        outcome: Future[Result] = Future()
        try:
            with self._explained(job):
                outcome.set_result(future.result(_SILENCE))
        except Exception as error:
            outcome.set_exception(error)
        del self.pending[future.key]
        done(outcome.result)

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
                error, CancelledError | CommClosedError | TimeoutError
            ):
                raise RunError(self._lost) from error
            raise RunError(
                f"A job failed on the cluster ({describe(error)}). Check that the scheduler and "
                "the workers have this Python and this ratecli."
            ) from error


@contextmanager
def cluster_workers(study: Study, address: str, warn: Callable[[str], None]) -> Iterator[Workers]:
    portable = {label: (s.portable(), s.function_values()) for label, s in study.arms.items()}
    pickle.dumps(portable)  # to refuse now what cannot be sent
    client, ended = _connect(address), Event()
    try:
        workers = client.scheduler_info(-1)["workers"].values()
        if (limits := [worker["memory_limit"] for worker in workers]) and all(limits):
            for subject in study.arms.values():
                memory_needed(subject, max(limits), "the largest worker")
        threads = sum(worker["nthreads"] for worker in workers)
        cluster = _Cluster(client, address, portable, threads or 1, ended)
        client.subscribe_topic(cluster.topic, cluster.count_start)
        Thread(target=cluster.watch, args=(warn,), daemon=True).start()
        yield cluster
    except BaseException:  # closing releases the tasks, but may take long if the scheduler is lost
        ended.set()
        Thread(target=client.close, daemon=True).start()
        raise
    ended.set()
    client.close()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            f"{flag.scheduler} needs Dask. Install ratecli with its extra, as in "
            f"pip install '.[cluster]', or use {flag.shard}."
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


# What a Dask worker does with a job.


def perform_remotely(release: tuple[str, int], sent: bytes, order: bytes, topic: str) -> Result:
    """Do a job on a worker, and tell the `topic` that it has begun."""
    from distributed import get_worker

    with _PREPARING:
        subject, values = _arrived(sent) if release[0] == __version__ else (None, {})
        if subject is None or subject.method != release[1]:
            raise InputError(
                f"It has ratecli {__version__}, not {release[0]}. Install one version."
            )
        fields, earlier = pickle.loads(order)
        job, (prepared, own_values) = Job(**fields | {"subject": subject}), _prepared(subject)
    if name := changed_function(values, own_values):
        raise InputError(
            f"The function of {flag(name)} gives other values than here. Give the workers the "
            "same files and libraries."
        )
    with turn_on_accelerator(prepared):
        get_worker().log_event(topic, get_worker().get_current_task())
        return perform(job, prepared, earlier)


@contextmanager
def turn_on_accelerator(prepared: Subject) -> Iterator[None]:
    """Wait until it has room, since a worker may have more threads than it can take jobs."""
    device, slots = prepared.accelerator() or ("cpu", 0)
    share = Fraction(1, slots) if slots else 0
    with _TURNS:
        _TURNS.wait_for(lambda: _load[device] + share <= 1)
        _load[device] += share
    try:
        yield
    finally:
        with _TURNS:
            _load[device] -= share
            _TURNS.notify_all()


_arrived = lru_cache(maxsize=64)(pickle.loads)


@lru_cache(maxsize=64)
def _prepared(subject: Subject) -> tuple[Subject, Values]:
    memory_needed(subject, available_memory(), "its machine")
    return subject.prepared(), subject.function_values()
