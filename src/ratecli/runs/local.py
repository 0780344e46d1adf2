"""Workers on this machine."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from ratecli.experiment.jobs import Job
from ratecli.experiment.settings import Experiment
from ratecli.experiment.study import Study
from ratecli.measure.machine import prepare
from ratecli.runs.execute import Fetch, Workers
from ratecli.runs.resources import at_once, available_cores
from ratecli.runs.result import Result
from ratecli.runs.worker import perform


@dataclass
class _Threads:
    """The kernel and torch release the interpreter's lock, and one copy of torch serves all."""

    capacity: int
    threads_per_job: int
    prepared: Mapping[str, Experiment]
    pool: ThreadPoolExecutor

    def submit(self, job: Job, narrower: Result | None, done: Callable[[Fetch], None]) -> None:
        experiment = self.prepared[job.label]
        future = self.pool.submit(perform, job, experiment, narrower, self.threads_per_job)
        future.add_done_callback(lambda _: done(future.result))


@contextmanager
def local_workers(study: Study, cores: int | None, chains: int) -> Iterator[Workers]:
    """Enough for so many chains. Cores to spare share each job's candidates."""
    prepared = {label: prepare(experiment) for label, experiment in study.arms.items()}
    on_cpu = all(experiment.device.startswith("cpu") for experiment in prepared.values())
    cores = cores or (available_cores() if on_cpu else 1)
    count, _ = at_once(study, min(cores, chains))
    pool = ThreadPoolExecutor(count)
    try:
        yield _Threads(count, cores // count, prepared, pool)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
