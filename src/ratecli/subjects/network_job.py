"""Train the networks of one job, and gather the evidence for the checks."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch

from ratecli.activations import ACTIVATIONS
from ratecli.nets.balls import Ball, norms
from ratecli.nets.company import in_turns
from ratecli.nets.dense import Network, as_module, count_pieces, saved_fields
from ratecli.nets.devices import VERSIONS, own_stream, pinned_arithmetic
from ratecli.nets.search import Trained, train
from ratecli.nets.solvers import solver_of
from ratecli.nets.task import Task
from ratecli.nets.tuning import CLEAR_MARGIN
from ratecli.problems.base import Split
from ratecli.subjects.base import Job, Result
from ratecli.subjects.evidence import Evidence
from ratecli.subjects.learner import Fitted, Learner
from ratecli.targets.families import is_resolved

_MOST_PIECES = 10**5  # that are worth counting
_NARROW = 64  # below this width, the width check tunes the L2 coefficient again


def run(subject: Learner, job: Job, narrower: Result | None, threads: int, checked: bool) -> Result:
    work = partial(_run, subject, job, narrower, threads, checked)
    if subject.training.shares_launches:
        return in_turns(work)
    with own_stream(torch.device(subject.training.device)):
        return work()


def _run(
    subject: Learner, job: Job, narrower: Result | None, threads: int, checked: bool
) -> Result:
    """The network is kept for a wider job to start from, or if it is the curve's only one."""
    setup = subject.setup_on(split := subject.split(job.seed, job.size), job.size)
    device, row, kept = subject.training.device, job.row(None), None
    with pinned_arithmetic(subject.model.activation in ACTIVATIONS):
        trained = train(setup, threads, _restored(subject, narrower) if narrower else None)
        error, of_points = split.measured(trained.network) if trained else (math.inf, {})
        if trained and math.isfinite(error):
            evidence = _evidence(subject, split, trained, error, checked) | of_points
            if evidence["fitting_error"] == 0:
                evidence["fitting_error"] = evidence["resolution"]
            row = job.row(error or evidence["resolution"], **evidence)
            if subject.is_one_job or solver_of(setup).is_chained(setup):
                kept = trained.network.theta.cpu().numpy().astype("<f8").tobytes()
    return Result(row, kept, device, subject.training.engine, VERSIONS)


def refit(subject: Learner, result: Result) -> Fitted:
    ball = Ball.of(subject.setup(0, result.row.size).model)
    return as_fitted(_restored(subject, result), ball)


def as_fitted(network: Network, ball: Ball) -> Fitted:
    saved = partial(saved_fields, network, ball)
    return Fitted(
        as_module(network),
        network.predict,
        gradient=network.slopes,
        hessian=network.curvatures,
        saved=saved,
    )


def _restored(subject: Learner, result: Result) -> Network:
    assert result.network is not None
    task = Task.of(subject.setup_of(result.row))
    return Network(task.architecture, task.tensor(np.frombuffer(result.network, "<f8")))


def _evidence(
    subject: Learner, split: Split, trained: Trained, error: float, checked: bool
) -> dict[str, Any]:
    (network, winner, search, is_capped), task = trained, trained.search.task
    model, probe, reached = task.model, split.probe("test"), norms(network.theta)
    errors, better_width, needed = dict[str, float | None](), None, None
    if checked and (retrained := search.retrained(winner)):
        errors["retrained_error"] = split.error(retrained)
    if checked and task.checks_width:
        errors["wider_error"], better_width = _widened(subject, split, trained)
    if search.feels_bound(winner):
        errors["unbounded_error"] = split.error(free := search.unbounded(winner))
        needed = task.ball.size(free.theta)
    if split.is_exact and model.depth > 2:
        from ratecli.nets.deep import reference, shallow_rivals  # which load much of SciPy

        errors["shallow_error"] = min(
            split.for_network(rival.architecture.width, len(rival.theta)).error(rival)
            for rival in shallow_rivals(task)
        )
        if rival := reference(task):
            errors["reference_error"] = split.error(rival)
    resolution = split.resolution(network, "test")
    for name, value in errors.items():
        errors[name] = None if value == math.inf else value or resolution  # 0 has no logarithm

    freedom = min(solver_of(task).freedom(task), split.rows)
    if task.training.init == "mirrored":  # twins share their directions, and later layers add none
        freedom = min(freedom, task.changed(depth=3).parameters // 2)
    # An activation of finite smoothness limits the rate, and less so with each layer in use.
    useful_depth = search.useful_depth(winner)
    highest_order = (model.traits.smoothness or math.inf) + useful_depth - 2
    needs_depth = (subject.values().get("smoothness") or math.inf) > highest_order
    has_pieces = split.dim == model.traits.piecewise_degree == 1 and not split.classes
    evidence = Evidence(
        parameters=len(network.theta),
        depth=model.depth,
        width=model.width,
        width_capped=is_capped,
        start=winner.start,
        descended=winner.descended,
        unbounded_norm=needed,
        norm_linf=reached["linf"],
        norm_l2=reached["l2"],
        lr=winner.lr,
        weight_decay=winner.weight_decay if subject.uses("weight_decay") else None,
        selection=subject.problem.selection,
        edges=" ".join(winner.edges),
        resolution=resolution,
        series_resolved=is_resolved(probe.target, freedom, error, subject.metric),
        target_clipped=bool(abs(probe.values).max() > (model.truncate or math.inf)),
        pieces=count_pieces(network, _MOST_PIECES) if has_pieces else None,
        lower_bound=subject.problem.least_error(model, probe.target),
        depth_unused=needs_depth and useful_depth < model.depth,
        shortfall=search.shortfall(),
        better_width=better_width,
        should_grow=bool(errors.get("wider_error")) and not split.is_noisy,
    )
    return vars(evidence) | errors


def _widened(subject: Learner, split: Split, best: Trained) -> tuple[float, int]:
    """Double the width while that clearly helps, and return the best one's error and width."""
    while True:
        setup = (doubled := _doubled(subject, best)).setup_on(split, split.size)
        found, before = train(setup, best.search.threads), split.score(best.network)
        if found is None or (score := split.score(found.network)) >= before:
            break
        subject, best = doubled, found
        if CLEAR_MARGIN * score > before or not solver_of(setup).can_double(setup):
            break
    return split.error(best.network), subject.model.width


def _doubled(subject: Learner, best: Trained) -> Learner:
    """Double the width, and keep the winner's settings unless it is too narrow to tell them."""
    task, winner = best.search.task, best.winner
    doubled = subject.changed(width=2 * subject.model.width, lr=(winner.lr,))
    if (
        task.model.width < _NARROW
        and task.points.is_noisy
        and "weight_decay" in task.training.extend
    ):
        return doubled.changed(extend=("weight_decay",))
    return doubled.changed(weight_decay=(winner.weight_decay,), decay_growth=0, extend=())
