"""Choose the frame of `pairs.py`: once for each activation, and then its sharpness for each fit."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import stream
from ratecli.nets import pairs
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.losses import Loss
from ratecli.nets.pairs import Frame
from ratecli.nets.task import Task
from ratecli.targets.families import sobolev
from ratecli.usercode import cached

REFERENCE = "tanh"  # by which the frames of other activations are judged
# The first of each was tuned on tanh and gelu, the second on relu2 and elu, and the third on sin.
_ON_A_LINE = (
    Frame(0.8, 0.8),
    Frame(0.3, 1.0, margins=(1.0, -1.0), half_waves=0.33),
    Frame(2.0, 2.0, is_graded=True),
)
_IN_A_CUBE = Frame(0.3, 0.17), Frame(0.35, 0.1), Frame(0.8, 0.8, is_graded=True)

_TRIAL_WIDTH, _FINAL_WIDTH, _TRIAL_SMOOTHNESS = 16, 28, 4.0
_AS_GOOD = 1.5  # times the reference's error
_COARSE_STEP, _FINE_STEP, _MOST_STEPS = 1.4, 1.2, 6
_WORTH_A_STEP = 1.05  # the factor by which the last one must have lowered the error
_WIDEST_WALK = 32
_FINE_ERROR = 1e-8  # of the target's size


def best_network(core: Task) -> Tensor:
    """Fit in the best frame. A fit costs W^6, so the widest fit once, in a narrower one's frame."""
    if core.model.width <= _WIDEST_WALK:
        return _walked(core)[1]
    return scored_network(core, _walked(core.changed(width=_WIDEST_WALK))[0])[1]


def _walked(core: Task) -> tuple[Frame, Tensor]:
    """Walk the slopes from the frame that suits the activation, for as long as the error falls."""
    found = {}

    def score(frame: Frame) -> float:
        error, found[frame] = scored_network(core, frame)
        return error

    frame = suited(core.architecture.activation, core.points.dim)
    error, loss = score(frame), core.loss
    if core.points.dim > 1:
        frame, _ = _walk(score, frame, error, ("slope", "sharpness"), (_FINE_STEP, 1 / _FINE_STEP))
    elif loss.derivatives:  # for which the frame was not chosen
        for name in "slope", "sharpness":
            frame, error = _walk(score, frame, error, (name,), (1 / _FINE_STEP, _FINE_STEP))
    else:  # where finer errors need smoother gates, so that one direction is enough
        squares = loss.at(core.architecture.seen(found[frame], loss))
        step = 1 / _FINE_STEP if squares < _FINE_ERROR**2 * loss.of_zero else _FINE_STEP
        frame, _ = _walk(score, frame, error, ("sharpness",), (step,))
    return frame, found[frame]


def scored_network(core: Task, frame: Frame) -> tuple[float, Tensor]:
    """Return the score and the network at the best ridge. A useless frame gives inf and NaN."""
    rng = stream(core.seed, "frame")
    networks = pairs.networks(core.architecture, core.loss, core.ball, frame, rng)
    scored = ((core.score(theta), core.ball.project(theta)) for theta in networks)
    failed = math.inf, core.loss.y.new_full([core.parameters], math.nan)
    return min(scored, key=lambda pair: pair[0], default=failed)


@cached(64)
def suited(activation: str, dim: int) -> Frame:
    """Find the frame in which this activation best fits a fixed, smooth series at a small width."""
    frames = _ON_A_LINE if dim == 1 else _IN_A_CUBE
    if activation == REFERENCE:
        return frames[0]
    score = partial(_trial_error, activation, dim)
    enough, found = _AS_GOOD * _trial_error(REFERENCE, dim, frames[0]), []
    for frame in frames:
        error = score(frame)
        for name in "slope", "sharpness", "slope", "sharpness":
            if error <= enough:
                return frame
            frame, error = _walk(score, frame, error, (name,), (_COARSE_STEP, 1 / _COARSE_STEP))
        found.append(frame)
    return min(found, key=partial(score, width=_FINAL_WIDTH))  # where a period may come round


def _walk(
    score: Callable[[Frame], float],
    frame: Frame,
    error: float,
    names: tuple[str, ...],
    factors: tuple[float, ...],
) -> tuple[Frame, float]:
    """Multiply these slopes, again and again, by the first of the factors that lowers the error."""
    start = frame
    for factor in factors:
        for _ in range(_MOST_STEPS):
            trial = frame._replace(**{name: factor * getattr(frame, name) for name in names})
            before, after = error, score(trial)
            if after < before:
                frame, error = trial, after
            if not _WORTH_A_STEP * after < before:
                break
        if frame is not start:
            break
    return frame, error


@cached(1024)
def _trial_error(activation: str, dim: int, frame: Frame, width: int = _TRIAL_WIDTH) -> float:
    architecture, ball = Architecture(dim, width, 3, activation), Ball("linf", 1000)
    fitting, judging = _trial_losses(dim, 2 * min(dim, 2) * architecture.parameters)
    try:
        networks = pairs.networks(architecture, fitting, ball, frame, stream(0, "frame"))
        errors = [judging.at(architecture.output(ball.project(t), judging.x)) for t in networks]
    except (RuntimeError, ValueError):  # a user's activation may work only in float32, or on a GPU
        return math.inf
    return math.sqrt(min(filter(math.isfinite, errors), default=math.inf))


@cached(8)
def _trial_losses(dim: int, count: int) -> list[Loss]:
    """Return losses on two sets of points, to fit and to judge, which crowd toward the faces."""
    rng = stream(0, "trial")
    target, losses = sobolev(dim, _TRIAL_SMOOTHNESS, rng), []
    for offset in 0.25, 0.75:
        even = (np.arange(count)[:, None] + offset) / count
        x = np.sin(np.pi / 2 * (even if dim == 1 else rng.random((count, dim)))) ** 2
        arrays = x, target(x), np.full(count, 1 / count)
        losses.append(Loss(*(torch.tensor(array, device="cpu") for array in arrays)))
    return losses
