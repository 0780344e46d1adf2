"""Turn a job into its result, in whichever process does the work."""

import platform
import time
from dataclasses import replace

import numpy as np
import torch

from ratecli import __version__
from ratecli.experiment.jobs import Job, is_chained
from ratecli.experiment.settings import Experiment
from ratecli.measure.job import measure
from ratecli.measure.task import Task
from ratecli.networks.dense import Network
from ratecli.networks.devices import own_stream
from ratecli.runs.result import Result

_VERSIONS = {
    "ratecli": __version__,
    "python": platform.python_version(),
    "torch": str(torch.__version__),
    "numpy": np.__version__,
}


def perform(job: Job, prepared: Experiment, narrower: Result | None, threads: int = 1) -> Result:
    """`prepared` is the job's experiment as this machine will run it.

    The network is kept for a wider job to start from, or if it is the curve's only one.
    """
    started = time.perf_counter()
    with own_stream(torch.device(prepared.device)):
        start = restore(prepared, narrower) if narrower else None
        try:
            outcome, kept = measure(replace(job, experiment=prepared), start, threads), None
        except torch.OutOfMemoryError as error:
            raise MemoryError from error
        if outcome.network and (
            is_chained(prepared) or prepared.repeats * len(prepared.sizes) == 1
        ):
            kept = outcome.network.theta.cpu().numpy().astype("<f8").tobytes()
    seconds = round(time.perf_counter() - started, 4)
    return Result(outcome.row, prepared.device, prepared.engine, seconds, _VERSIONS, kept)


def restore(prepared: Experiment, result: Result) -> Network:
    assert result.network is not None
    task = Task.of(prepared, result.row.seed, result.row.size)
    return task.restore(np.frombuffer(result.network, "<f8"))
