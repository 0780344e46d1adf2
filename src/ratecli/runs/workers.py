"""Hand jobs to workers, in an order that keeps them busy."""

import math
import os
import platform
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from heapq import heapify, heappop, heappush
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Protocol

from ratecli import usercode
from ratecli.errors import InputError, flag, is_out_of_memory
from ratecli.subjects.arms import Study
from ratecli.subjects.base import Chain, Job, Result, Subject
from ratecli.version import __version__
from ratecli.wording import in_bytes

Fetch = Callable[[], Result]  # which raises if the job failed
Done = Callable[[Fetch], None]

_WAKING = 0.2  # seconds; on Windows, a wait with no end would ignore Ctrl-C
_LIBRARY_BYTES = 300 * 2**20  # torch and LLVM, in each process
_ANY_MACHINE = 2**45
_GROUPS = Path("/sys/fs/cgroup")


class Workers(Protocol):
    capacity: int  # the jobs that they take at once

    @property
    def parallel(self) -> int:
        """Return those of them that run at once."""

    def submit(self, job: Job, earlier: Result | None, urgency: float, done: Done) -> None:
        """Start a job, or queue it. `done` will be called from another thread."""


def perform(job: Job, prepared: Subject, earlier: Result | None, threads: int = 1) -> Result:
    """Do a job. `prepared` is its subject as this machine will run it."""
    started = time.perf_counter()
    try:
        result = prepared.run(job, earlier, threads)
    except SystemExit as error:
        raise InputError(
            f"While {job.label} was being measured, your function called sys.exit({error.code!r}). "
            "It must return a value."
        ) from error
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        raise
    versions = {"ratecli": __version__, "python": platform.python_version()} | result.versions
    return replace(result, seconds=round(time.perf_counter() - started, 4), versions=versions)


def seconds(jobs: Iterable[Job]) -> float:
    return sum(job.subject.cost(job).seconds for job in jobs)


def measure(
    chains: Sequence[Chain], known: Mapping[Job, Result], workers: Workers
) -> Iterator[tuple[Job, Result]]:
    """Do the jobs that are not `known`, and yield each as it finishes.

    Seeds go in waves, so that an unfinished run has whole repeats. Within a wave the longest
    chains go first, so that the workers finish together.
    """
    results, wave = dict(known), _seeds_in_a_wave(chains, workers.parallel)
    finished: SimpleQueue[tuple[int, Job, Fetch]] = SimpleQueue()

    def place(index: int) -> tuple[float, int] | None:
        if not (left := [job for job in chains[index] if job not in results]):
            return None
        later_seeds, length = left[0].subject.seeds[-1] - left[0].seed, seconds(left)
        return -(later_seeds // wave + length / (1 + length)), index

    def start(rank: float, index: int) -> None:
        job, earlier = _next_job(chains[index], results)
        workers.submit(job, earlier, -rank, lambda fetch: finished.put((index, job, fetch)))

    heapify(ready := list(filter(None, map(place, range(len(chains))))))
    for _ in range(running := min(workers.capacity, len(ready))):
        start(*heappop(ready))
    while running:
        try:
            index, job, fetch = finished.get(timeout=_WAKING)
        except Empty:
            continue
        results[job] = fetch()
        if again := place(index):
            heappush(ready, again)
        if ready:
            start(*heappop(ready))
        else:
            running -= 1
        yield job, results[job]


def shard(chains: Sequence[Chain], index: int, count: int) -> list[Chain]:
    """Return one of `count` shares of about equal cost, which only the chains decide."""
    loads, mine = [(0.0, share) for share in range(min(count, len(chains)))], []
    for chain in sorted(chains, key=lambda chain: -seconds(chain)):
        load, share = heappop(loads)
        heappush(loads, (load + seconds(chain), share))
        if share == index:
            mine.append(chain)
    return mine


def _seeds_in_a_wave(chains: Sequence[Chain], parallel: int) -> int:
    lengths, seeds = list(map(seconds, chains)), {chain[0].seed for chain in chains}
    return math.ceil(2 * parallel * max(lengths) * len(seeds) / sum(lengths)) if chains else 1


def _next_job(chain: Chain, results: Mapping[Job, Result]) -> tuple[Job, Result | None]:
    """Return the first job without a result, and the last result before it that has a network."""
    position = next(k for k, job in enumerate(chain) if job not in results)
    earlier = (results[job] for job in reversed(chain[:position]))
    return chain[position], next((result for result in earlier if result.network), None)


# The cores and memory that this process may use, and the refusal of a job that cannot fit.


def available_cores() -> int:
    """Count the machine's, or fewer if a container's quota or a batch queue allows fewer."""
    usercode.set_default("KMP_INIT_AT_FORK", "FALSE")  # as joblib would, even for commands
    from joblib import cpu_count

    return cpu_count()


def available_memory() -> int:
    """Count the machine's bytes, or fewer if a container or a batch queue has set a limit."""
    limits = [_ANY_MACHINE]
    with suppress(AttributeError, ValueError, OSError):  # Windows
        limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            group = Path(line.rpartition(":")[2].lstrip("/"))
            for level in group, *group.parents:
                for file in f"{level}/memory.max", f"memory/{level}/memory.limit_in_bytes":
                    with suppress(OSError, ValueError):  # "max" is no limit
                        limits.append(int((_GROUPS / file).read_text()))
    return min(limits)


def at_once(study: Study, most: int, here: bool = True) -> tuple[int, float]:
    """Count the jobs, up to `most`, that fit in memory, and their bytes. Elsewhere, one does."""
    room, most = (available_memory(), most) if here else (_ANY_MACHINE, 1)
    need = max(memory_needed(subject, room) for subject in study.arms.values())
    count = max(1, min(most, int(room / (_LIBRARY_BYTES + need))))
    return count, count * (_LIBRARY_BYTES + need)


def memory_needed(subject: Subject, room: float, owner: str = "this machine") -> float:
    if (need := subject.memory) > room:
        raise InputError(
            f"The largest job needs about {in_bytes(need)} of memory, but {owner} has "
            f"{in_bytes(room)}. Lower {flag(subject.size_setting)}, or the model's size."
        )
    return need
