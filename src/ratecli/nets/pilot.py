"""A trial at one small width, which decides how a deep network is found at every width.

Descent often gains a constant factor on small networks and nothing on large ones. Were each width
to choose for itself, that would flatten the curve, and large widths would pay to learn nothing.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor

from ratecli.arrays import stream
from ratecli.nets import frames, pairs, splines, starts, structured
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.levenberg import Levenberg
from ratecli.nets.losses import Units
from ratecli.nets.search import LevenbergSearch
from ratecli.nets.solvers.squares import CHECKING_STEPS
from ratecli.nets.task import Task
from ratecli.usercode import cached

CLEARLY_BETTER = 0.5  # times the error
PROMISING = 2.0  # times the best error
_WIDTH = 12
_DEEPEST_SPLINE = 5  # a deeper one would need more than 64 neurons to gain anything
_SHALLOW_STEPS = 10
_FIRST_GAIN, _LATER_GAIN = 0.005, 0.04  # of a step's error, and then of its square
_PEAKED = 9.0  # a kurtosis. Noise has 3, and errors at the boundary bring a random series up to 6


Candidate = Literal["descent at depth 2", "descent at depth 3", "descent in all layers", "folds"]


@dataclass(frozen=True)
class Plan:
    deepest: int  # at which the structured start is built
    candidates: frozenset[Candidate]  # which compete with it


def plan_for(task: Task) -> Plan:
    return _plan(task.changed(width=_WIDTH))


@cached(64)
def _plan(task: Task) -> Plan:
    task = task.changed()  # a copy, so that the cache holds no tensors
    is_spline, deepest = structured.is_spline(task), 3
    if is_spline:
        has_cubics = task.model.depth > 4 and splines.suits_cubics(task.loss)
        deepest = _DEEPEST_SPLINE if has_cubics else min(task.model.depth, 4)
    core, shallow = task.at_depth(min(deepest, 4)), task.at_depth(2)
    error = core.score(built := structured.built(core))
    solver = Levenberg(shallow.architecture, shallow.loss, shallow.ball)
    rival = shallow.score(solver.train(LevenbergSearch(shallow).even_fit(), _SHALLOW_STEPS))
    if structured.is_creased(task):  # the weakest start, which descent at depth 3 may beat
        rival = min(rival, core.score(LevenbergSearch(core).solve(0.0).theta))
    descends = rival < CLEARLY_BETTER * error or has_isolated_features(task)
    whole = starts.deepened(task.architecture, core.network(built), core.loss.x, task.ball)
    # Under a tight bound, the layers that pass the output on distort it, which descent may mend.
    least = max(error, task.points.resolution(task.network(whole)))
    is_distorted = CLEARLY_BETTER * task.score(whole) > least
    joins: dict[Candidate, bool] = {
        "descent at depth 2": descends or rival < PROMISING * error,
        "descent at depth 3": descends,
        "descent in all layers": task.model.depth > 3 and (descends or is_distorted),
        "folds": is_spline and task.score(folded(task)) < PROMISING * error,
    }
    return Plan(deepest, frozenset(name for name in joins if joins[name]))


def polished(core: Task, start: Tensor, steps: int) -> Tensor:
    """Move all the weights, while that gains. If nothing is gained, it is `start` itself."""
    if not start.isfinite().all():
        return start
    solver, error = Levenberg(core.architecture, core.loss, core.ball), core.score(start)
    if not core.loss.of_squares:
        found = solver.refine(start, max(CHECKING_STEPS, steps // 4))
    elif core.score(found := solver.train(start, 1)) < (1 - _FIRST_GAIN) * error:
        found = min(found, solver.train(found, steps - 1, _LATER_GAIN), key=core.score)
    return found if core.score(found) < error else start


def folded(task: Task) -> Tensor:
    """Folds have the most pieces, but bend them all alike, so they suit only a parabola."""
    architecture, ball = task.architecture, task.ball
    start = starts.inside(architecture, starts.folded(architecture, task.loss, ball), ball)
    return Levenberg(architecture, task.loss, ball).train(start, 0)


def has_isolated_features(task: Task) -> bool:
    """Say whether an even fit leaves its error in a few places, to which neurons could move.

    The fit is the same whatever the width and the activation, so all of them are treated alike.
    """
    points, dim = task.changed(width=16, depth=3).points, task.points.dim
    loss = points.known_values().converted(partial(torch.tensor, device="cpu"), Units())
    even, frame = Architecture(dim, 16, 3, frames.REFERENCE), frames.suited(frames.REFERENCE, dim)
    networks = pairs.networks(even, loss, Ball(), frame, stream(task.seed, "frame"))
    outputs = (even.output(theta, loss.x) for theta in networks)
    squares = (min(outputs, key=loss.at, default=0 * loss.y) - loss.y).square()
    return bool(loss.weights @ squares**2 > _PEAKED * (loss.weights @ squares) ** 2)
