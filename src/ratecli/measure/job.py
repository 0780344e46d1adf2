"""Carry out a job."""

import math
from dataclasses import dataclass, replace

from ratecli.activations import properties
from ratecli.experiment.construction import Construction
from ratecli.experiment.jobs import Job
from ratecli.measure import metrics
from ratecli.measure.adam_search import AdamSearch
from ratecli.measure.construction import construct
from ratecli.measure.deep_search import DeepSearch
from ratecli.measure.levenberg_search import LevenbergSearch
from ratecli.measure.search import Search, Winner
from ratecli.measure.shallow import shallow_error
from ratecli.measure.task import Task
from ratecli.networks.balls import norms
from ratecli.networks.dense import Network
from ratecli.networks.devices import pin_arithmetic
from ratecli.networks.pieces import count_pieces
from ratecli.rates.measurements import Measurement
from ratecli.targets.series import is_resolved
from ratecli.theory.bounds import least_error

_SEARCHES: dict[str, type[Search]] = {"adam": AdamSearch, "lm": LevenbergSearch}
_TOUCHING = 0.9  # of the bound
_MOST_PIECES = 10**5  # that are worth counting


@dataclass(frozen=True)
class Outcome:
    row: Measurement
    network: Network | None = None  # if one was trained, and did not diverge


def measure(job: Job, narrower: Network | None = None, threads: int = 1) -> Outcome:
    """`narrower` is the latest network of the job's chain."""
    pin_arithmetic()
    experiment = job.experiment
    if isinstance(experiment, Construction):
        return Outcome(construct(experiment, job.label, job.seed, job.size))
    task = Task.of(experiment, job.seed, job.size)
    layers = narrower.architecture.layers(narrower.theta) if narrower else None
    kind = DeepSearch if experiment.is_structured else _SEARCHES[experiment.solver]
    search = kind(task, threads, layers)
    row = Measurement(
        job.label, experiment.against, experiment.metric, job.size, job.seed, None, "diverged"
    )
    winner = search.tune()
    if winner is None or math.isinf(error := task.test_error(winner.theta)):
        return Outcome(row)
    return Outcome(_describe(row, search, winner, error, job.check), task.network(winner.theta))


def _describe(
    row: Measurement, search: Search, winner: Winner, error: float, check: bool
) -> Measurement:
    task = search.task
    experiment, network, probe = task.experiment, task.network(winner.theta), task.probe("test")
    resolution = metrics.resolution(network, probe, experiment.metric)

    def recorded(error: float) -> float | None:
        """An error of exactly zero has no logarithm, and says only that it is below rounding."""
        return None if math.isinf(error) else error or resolution

    retrained = unbounded = None
    if check:
        retrained = recorded(search.retrained_error(winner))
    if task.ball.size(network.theta) >= _TOUCHING * task.ball.bound:
        unbounded = recorded(search.unbounded_error(winner))
    fitting = shallow = None
    if experiment.against == "width":
        fitting = recorded(metrics.error_at(network, task.probe("fitting"), experiment.metric))
        if experiment.depth > 2:
            shallow = recorded(shallow_error(task))
    freedom = min(len(network.theta), task.size if experiment.against == "samples" else math.inf)
    reached = norms(network.theta)
    return replace(
        row,
        error=recorded(error),
        status="ok",
        parameters=len(network.theta),
        depth=experiment.depth,
        norm_linf=reached["linf"],
        norm_l2=reached["l2"],
        lr=winner.lr,
        weight_decay=winner.weight_decay,
        selection=experiment.select,
        edges=" ".join(winner.edges),
        retrained_error=retrained,
        unbounded_error=unbounded,
        fitting_error=fitting,
        resolution=resolution,
        series_resolved=is_resolved(probe.target, freedom, error, experiment.metric),
        target_clipped=bool(abs(probe.values).max() > (experiment.truncate or math.inf)),
        pieces=_pieces(network),
        lower_bound=least_error(experiment, probe.target, task.size),
        shallow_error=shallow,
        **search.evidence(winner),
    )


def _pieces(network: Network) -> int | None:
    architecture = network.architecture
    if architecture.dim > 1 or properties(architecture.activation).piecewise_degree != 1:
        return None
    return count_pieces(network, _MOST_PIECES)
