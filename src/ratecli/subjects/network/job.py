"""Train the networks of one job, and gather the evidence for the checks."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from ratecli.core.subject import Job, Result
from ratecli.nets import metrics
from ratecli.nets.balls import norms
from ratecli.nets.dense import Network, serialise
from ratecli.nets.devices import VERSIONS, own_stream, pin_arithmetic
from ratecli.nets.pieces import count_pieces
from ratecli.stats.table import Row
from ratecli.subjects.common.checks import Evidence
from ratecli.subjects.common.fitted import Fitted
from ratecli.subjects.common.theory import least_error
from ratecli.subjects.network.search.base import Search
from ratecli.subjects.network.search.shallow import shallow_error
from ratecli.subjects.network.search.trials import Winner
from ratecli.subjects.network.settings import Experiment
from ratecli.subjects.network.solvers.registry import solver_of
from ratecli.subjects.network.task import Task
from ratecli.subjects.network.tuned import TOUCHING
from ratecli.targets.families import is_resolved

_MOST_PIECES = 10**5  # that are worth counting


def train(experiment: Experiment, job: Job, narrower: Result | None, threads: int) -> Result:
    """The network is kept for a wider job to start from, or if it is the curve's only one."""
    pin_arithmetic()
    with own_stream(torch.device(experiment.device)):
        row, network = _train(experiment, job, narrower, threads)
        lone = experiment.repeats * len(experiment.job_sizes) == 1
        kept = None
        if network and (lone or solver_of(experiment).is_chained(experiment)):
            kept = network.theta.cpu().numpy().astype("<f8").tobytes()
    return Result(row, kept, experiment.device, experiment.engine, VERSIONS)


def restore(experiment: Experiment, result: Result) -> Network:
    assert result.network is not None
    task = Task.of(experiment, result.row.seed, result.row.size)
    return task.restore(np.frombuffer(result.network, "<f8"))


def refit(experiment: Experiment, result: Result) -> Fitted:
    network, ball = restore(experiment, result), Task.of(experiment, 0, result.row.size).ball
    return Fitted(network.predict, gradient=network.slopes, file=partial(serialise, network, ball))


def _train(
    experiment: Experiment, job: Job, narrower: Result | None, threads: int
) -> tuple[Row, Network | None]:
    task, solver = Task.of(experiment, job.seed, job.size), solver_of(experiment)
    start = restore(experiment, narrower) if narrower else None
    layers = start.architecture.layers(start.theta) if start else None
    search: Search = solver.search()(task, threads, layers, solver.check_steps(experiment))
    winner = search.tune()
    if winner is None or math.isinf(error := task.test_error(winner.theta)):
        return job.row(None), None
    check = solver.is_checked(experiment, job)
    evidence = replace(_evidence(search, winner, error, check), **search.evidence(winner))
    network = task.network(winner.theta)
    found = vars(evidence) | task.split.evidence(network)
    return job.row(error or evidence.resolution, **found), network


def _evidence(search: Search, winner: Winner, error: float, check: bool) -> Evidence:
    task = search.task
    experiment, network, probe = task.experiment, task.network(winner.theta), task.probe("test")
    resolution = metrics.resolution(network, probe, experiment.metric)

    def recorded(error: float) -> float | None:
        """An error of exactly zero has no logarithm, and says only that it is below rounding."""
        return None if math.isinf(error) else error or resolution

    retrained = unbounded = fitting = shallow = wider = better_width = None
    if check:
        retrained = recorded(search.retrained_error(winner))
    if check and experiment.checks_width:
        wider_error, better_width = search.wider(winner)
        wider = recorded(wider_error)
    if task.ball.size(network.theta) >= TOUCHING * task.ball.bound:
        unbounded = recorded(search.unbounded_error(winner))
    if experiment.against == "width":
        fitting = recorded(metrics.error_at(network, task.probe("fitting"), experiment.metric))
        shallow = recorded(shallow_error(task)) if experiment.depth > 2 else None
    fitted = task.at_depth(3) if experiment.is_structured else task  # later layers only pass on
    samples = task.size if experiment.against == "samples" else math.inf
    freedom = min(fitted.architecture.parameters, samples)
    reached = norms(network.theta)
    has_pieces = experiment.dimension == experiment.traits.piecewise_degree == 1
    return Evidence(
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
        pieces=count_pieces(network, _MOST_PIECES) if has_pieces else None,
        lower_bound=None
        if experiment.truncate
        else least_error(experiment, probe.target, task.size),
        shallow_error=shallow,
        wider_error=wider,
        better_width=better_width,
        should_grow=bool(wider) and not experiment.is_noisy,
    )
