"""The mirrored start, from which descent reaches the deep rate, and the steps that take it there.

The rate W^-2s needs about W^2 directions in which the network can move. From a usual start, the
Jacobian has only about 3W, as the second layer's neurons hardly bend within a cell of the first.
This start is the frame of `pairs.py` with g = 0: each neuron of the second layer has a twin with
the opposite output weight. So it gives 0 everywhere, and knows nothing of the target. The output
weights are large, so that a small step parts the twins enough.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from ratecli.arrays import stream
from ratecli.nets import frames, pairs, starts
from ratecli.nets.dense import Network
from ratecli.nets.levenberg import Levenberg, output_jacobian, trace
from ratecli.nets.products import fold
from ratecli.nets.setup import TWIN_WEIGHT
from ratecli.nets.task import Task

_POINTS_EACH = 64  # for each neuron, at which the frame is fitted
_REACH = 10.0  # the size of output that layers beyond the third pass on with little distortion
# Broad first neurons make the waves only by large weights that cancel, and any step then spoils
# them. So they are steepened until no weight is over this multiple of the width.
_STEEPENINGS, _MODEST = (1.0, 1.4, 2.0, 2.8), 4
_FIRST_DAMPING, _LEAST_DAMPING = 1e-4, 1e-13  # times the norm of the Jacobian
_TRIED = 0.01, 0.1, 1.0, 10.0  # times the damping that won the step before
_CORRECTIONS = 3


def start(task: Task) -> Tensor:
    """Return a network inside the ball that knows nothing of the target or its points."""
    core, ball, rng = replace(task.architecture, depth=3), task.ball, stream(task.seed, "frame")
    x = task.tensor(rng.random((_POINTS_EACH * core.width, core.dim)))
    frame = frames.suited(core.activation, core.dim)
    # A narrow network on a line does best with taller waves, but they slow other solvers down.
    if core.dim == 1 and task.training.solver == "lm":
        frame = frame._replace(sharpness=frame.sharpness * min(2, 1 + 6 / core.width))
    for steeper in _STEEPENINGS if core.dim == 1 else (1.0,):
        first, z = pairs.layers(core, x, ball, frame._replace(slope=steeper * frame.slope), rng)
        if z.abs().max() <= _MODEST * core.width:
            break
    weight = min(TWIN_WEIGHT, 0.8 * ball.share(0.6, core.width).bound)
    twins = Network(core, pairs.paired(core, first, z, 0 * z, 0.5 / weight))
    return ball.project(starts.deepened(task.architecture, twins, x, ball, _REACH))


def jacobian(task: Task, theta: Tensor) -> Tensor:
    """Return the derivative of each of the loss's terms in each of the weights."""
    architecture, loss = task.architecture, task.loss
    hidden = output_jacobian(trace(architecture, theta, loss))
    return loss.rows(torch.hstack([hidden, loss.seen(architecture.feature_signals(theta, loss))]))


def descend(task: Task, theta: Tensor, steps: int, weight_decay: float) -> Tensor:
    """Take steps of Levenberg-Marquardt in all the weights, each with the best of a few dampings.

    `Levenberg` would solve for the output layer first. Twins have equal features, so that would
    lose their large weights. No small gain ends this, as the loss waits for the damping to fall.
    """
    architecture, loss, damping = task.architecture, task.loss, _FIRST_DAMPING
    penalty = weight_decay / 2 * task.units.scale**2

    def residual(theta: Tensor) -> Tensor:
        return loss.rows((architecture.seen(theta, loss) - loss.y)[:, None])[:, 0]

    def objective(theta: Tensor) -> float:
        found = residual(theta).square().sum() + penalty * theta.square().sum()
        return found.nan_to_num(math.inf, math.inf).item()

    def moved(slopes: Tensor, triangle: Tensor, ridge: float) -> tuple[float, Tensor]:
        """Take the damped step, and correct it for the curvature with the same Jacobian."""
        best, least = theta, math.inf
        for _ in range(1 + _CORRECTIONS):
            pull = slopes.T @ residual(best) + penalty * best + ridge**2 * (best - theta)
            step = torch.cholesky_solve(pull[:, None], triangle[:-1, :-1], upper=True)[:, 0]
            if not (found := objective(trial := task.ball.project(best - step))) < least:
                break
            best, least = trial, found
        return least, best

    for _ in range(steps):
        slopes = jacobian(task, theta)
        triangle = torch.linalg.qr(slopes, mode="r").R
        triangle = pad(triangle, (0, 1, 0, len(theta) + 1 - len(triangle)))  # as `fold` takes it
        size, folded, trials = slopes.norm().item(), 0.0, [(objective(theta), theta, 1e3 * damping)]
        for tried in (factor * damping for factor in _TRIED):
            stiffness = penalty + (size * tried) ** 2
            fold(triangle, triangle[:0], math.sqrt(stiffness - folded))
            trials.append((*moved(slopes, triangle, size * tried), tried))
            folded = stiffness
        _, theta, damping = min(trials, key=lambda trial: trial[0])
        damping = min(max(damping, _LEAST_DAMPING), 1.0)
    solver = Levenberg(architecture, loss, task.ball, weight_decay, task.units)
    return theta if loss.of_squares else solver.refine(theta, steps)
