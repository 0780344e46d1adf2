"""Hand jobs to workers, in an order that keeps them busy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import heapify, heappop, heappush
from queue import SimpleQueue
from typing import Protocol

from ratecli.experiment.costs import seconds
from ratecli.experiment.jobs import Chain, Job
from ratecli.runs.result import Result

Fetch = Callable[[], Result]  # which raises if the job failed


class Workers(Protocol):
    capacity: int  # the jobs that they take at once

    def submit(self, job: Job, narrower: Result | None, done: Callable[[Fetch], None]) -> None:
        """Start a job. `done` will be called from another thread."""


def execute(
    chains: Sequence[Chain], known: Mapping[Job, Result], workers: Workers
) -> Iterator[tuple[Job, Result]]:
    """Do the jobs that are not `known`, and yield each as it finishes.

    Seeds go in waves, so that an unfinished run has whole repeats. Within a wave the dearest
    chains go first, so that the workers finish together.
    """
    results, wave = dict(known), max(4, 2 * workers.capacity)
    finished: SimpleQueue[tuple[int, Job, Fetch]] = SimpleQueue()

    def place(index: int) -> tuple[int, float, int] | None:
        if not (left := [job for job in chains[index] if job not in results]):
            return None
        later_seeds = left[0].experiment.seeds[-1] - left[0].seed
        return -(later_seeds // wave), -sum(map(seconds, left)), index

    def start(index: int) -> None:
        job, narrower = _next_job(chains[index], results)
        workers.submit(job, narrower, lambda fetch: finished.put((index, job, fetch)))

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
    for chain in sorted(chains, key=lambda chain: -sum(map(seconds, chain))):
        load, share = heappop(loads)
        heappush(loads, (load + sum(map(seconds, chain)), share))
        if share == index:
            mine.append(chain)
    return mine


def _next_job(chain: Chain, results: Mapping[Job, Result]) -> tuple[Job, Result | None]:
    """The first that is missing, and the last before it that left a network."""
    position = next(k for k, job in enumerate(chain) if job not in results)
    earlier = (results[job] for job in reversed(chain[:position]))
    return chain[position], next((result for result in earlier if result.network), None)
