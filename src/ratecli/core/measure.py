"""Hand jobs to workers, in an order that keeps them busy."""

import platform
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import heapify, heappop, heappush
from queue import SimpleQueue
from typing import Protocol

from ratecli.core.subject import Chain, Job, Result, Subject
from ratecli.version import __version__

Fetch = Callable[[], Result]  # which raises if the job failed


class Workers(Protocol):
    capacity: int  # the jobs that they take at once

    def submit(self, job: Job, earlier: Result | None, done: Callable[[Fetch], None]) -> None:
        """Start a job. `done` will be called from another thread."""


def perform(job: Job, prepared: Subject, earlier: Result | None, threads: int = 1) -> Result:
    """What a worker does. `prepared` is the job's subject as its machine will run it."""
    started = time.perf_counter()
    result = prepared.run(job, earlier, threads)
    versions = {"ratecli": __version__, "python": platform.python_version()} | result.versions
    return replace(result, seconds=round(time.perf_counter() - started, 4), versions=versions)


def seconds(jobs: Iterable[Job]) -> float:
    """About how long they take on one core."""
    return sum(job.subject.seconds(job) for job in jobs)


def measure(
    chains: Sequence[Chain], known: Mapping[Job, Result], workers: Workers
) -> Iterator[tuple[Job, Result]]:
    """Do the jobs that are not `known`, and yield each as it finishes.

    Seeds go in waves, so that an unfinished run has whole repeats. Within a wave the longest
    chains go first, so that the workers finish together.
    """
    results, wave = dict(known), max(4, 2 * workers.capacity)
    finished: SimpleQueue[tuple[int, Job, Fetch]] = SimpleQueue()

    def place(index: int) -> tuple[int, float, int] | None:
        if not (left := [job for job in chains[index] if job not in results]):
            return None
        later_seeds = left[0].subject.seeds[-1] - left[0].seed
        return -(later_seeds // wave), -seconds(left), index

    def start(index: int) -> None:
        job, earlier = _next_job(chains[index], results)
        workers.submit(job, earlier, lambda fetch: finished.put((index, job, fetch)))

    heapify(ready := list(filter(None, map(place, range(len(chains))))))
    for _ in range(running := min(workers.capacity, len(ready))):
        start(heappop(ready)[-1])
    while running:
        index, job, fetch = finished.get()
        results[job] = fetch()
        if again := place(index):
            heappush(ready, again)
        if ready:
            start(heappop(ready)[-1])
        else:
            running -= 1
        yield job, results[job]


def shard(chains: Sequence[Chain], index: int, count: int) -> list[Chain]:
    """One of `count` shares of about equal cost, which depend on nothing but the chains."""
    loads, mine = [(0.0, share) for share in range(min(count, len(chains)))], []
    for chain in sorted(chains, key=lambda chain: -seconds(chain)):
        load, share = heappop(loads)
        heappush(loads, (load + seconds(chain), share))
        if share == index:
            mine.append(chain)
    return mine


def _next_job(chain: Chain, results: Mapping[Job, Result]) -> tuple[Job, Result | None]:
    """The first job without a result, and the last result before it that has a network."""
    position = next(k for k, job in enumerate(chain) if job not in results)
    earlier = (results[job] for job in reversed(chain[:position]))
    return chain[position], next((result for result in earlier if result.network), None)
