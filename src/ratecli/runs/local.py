"""Workers on this machine: threads where the work releases the interpreter, or else processes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from queue import SimpleQueue

from ratecli.experiment.costs import interpreted_seconds
from ratecli.experiment.jobs import Job
from ratecli.experiment.settings import Experiment
from ratecli.experiment.study import Study
from ratecli.runs.child import Child
from ratecli.runs.execute import Fetch, Workers
from ratecli.runs.resources import at_once, available_cores
from ratecli.runs.result import Result

_WORTH_A_PROCESS = 4  # seconds in the interpreter; one takes about half of that to start


@dataclass
class _Pool:
    capacity: int
    threads_per_job: int
    prepared: Mapping[str, Experiment]
    threads: ThreadPoolExecutor
    idle: SimpleQueue[Callable[..., Result]]

    def submit(self, job: Job, narrower: Result | None, done: Callable[[Fetch], None]) -> None:
        future = self.threads.submit(self._perform, job, narrower)
        future.add_done_callback(lambda _: done(future.result))

    def _perform(self, job: Job, narrower: Result | None) -> Result:
        perform = self.idle.get()
        try:
            return perform(job, self.prepared[job.label], narrower, self.threads_per_job)
        finally:
            self.idle.put(perform)


@contextmanager
def local_workers(
    study: Study, cores: int | None, left: Sequence[Sequence[Job]]
) -> Iterator[Workers]:
    """Enough for the chains that are `left`. Cores to spare share each job's candidates."""
    count, _ = at_once(study, min(cores or available_cores(), len(left)))
    interpreted = sum(interpreted_seconds(job) for chain in left for job in chain)
    with ExitStack() as stack:
        children = [Child() for _ in range(min(count, int(interpreted / _WORTH_A_PROCESS)) - 1)]
        for child in children:  # they load torch while we do
            stack.callback(child.stop)

        from ratecli.measure.machine import jobs_on_device, prepare
        from ratecli.runs.worker import perform

        prepared = {label: prepare(experiment) for label, experiment in study.arms.items()}
        if accelerated := [e for e in prepared.values() if not e.device.startswith("cpu")]:
            stack.close()  # one process must own the device for its jobs to overlap
            children = []
            count = min(count, cores or 1, *map(jobs_on_device, accelerated))
        idle: SimpleQueue[Callable[..., Result]] = SimpleQueue()
        for k in range(count):
            idle.put(children[k].perform if k < len(children) else perform)
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        yield _Pool(count, (cores or available_cores()) // count, prepared, threads, idle)
