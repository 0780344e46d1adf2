"""Run jobs on this machine's cores."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed

from ratecli.experiment.jobs import Job, plan
from ratecli.experiment.settings import Experiment
from ratecli.measure.job import Outcome, measure
from ratecli.measure.machine import memory_per_job, physical_memory


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def execute(
    arms: Mapping[str, Experiment], workers: int | None, advance: Callable[[float], None]
) -> list[Outcome]:
    """The outcomes by arm, size and seed. `advance` hears of each finished fraction of the work.
    Only a lone job keeps its networks.

    Workers are threads: the kernel and torch release the interpreter's lock, and one copy of
    torch serves them all. The dearest jobs go first, so that the cores finish together.
    """
    jobs = [job for label, experiment in arms.items() for job in plan(label, experiment)]
    jobs.sort(key=lambda job: (-sum(map(job.cost, job.sizes)), job.seed))
    total = sum(job.cost(size) for job in jobs for size in job.sizes)
    on_cpu = all(experiment.device.startswith("cpu") for experiment in arms.values())
    cores = workers or (available_cores() if on_cpu else 1)
    room = int(physical_memory() / max(map(memory_per_job, arms.values())))
    workers = max(1, min(cores, len(jobs), room))

    def run(job: Job) -> list[Outcome]:
        outcomes = []
        for size, outcome in zip(job.sizes, measure(job, threads=cores // workers), strict=True):
            outcomes.append(outcome if len(jobs) == 1 else Outcome(outcome.row))
            advance(job.cost(size) / total)
        return outcomes

    pool = ThreadPoolExecutor(workers)
    try:
        futures = as_completed([pool.submit(run, job) for job in jobs])
        outcomes = [outcome for future in futures for outcome in future.result()]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    order = list(arms)
    return sorted(outcomes, key=lambda o: (order.index(o.row.label), o.row.size, o.row.seed))
