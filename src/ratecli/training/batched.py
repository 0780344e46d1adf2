"""The torch engine: all candidates at once, at any depth, on any device."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from ratecli.networks.dense import Architecture
from ratecli.training.adam import BETA1, BETA2, Adam, Candidate
from ratecli.training.problem import Problem

_HIGHEST_POWER = 32  # a gradient cannot lower a maximum, so it lowers p-norms with p rising
_CPU_TILE = 2**17  # activations per layer, so that a tile stays in the cache
_ACCELERATOR_TILE = 2**26


def train(adam: Adam, start: Tensor, problem: Problem, candidates: Sequence[Candidate]) -> Tensor:
    lr, decay = start.new_tensor(candidates).T[..., None]  # each (candidates, 1)
    theta = adam.from_raw(start).repeat(len(candidates), 1)
    mean, square = torch.zeros_like(theta), torch.zeros_like(theta)
    x = adam.inputs(problem.x)
    for step, (size, epsilon) in enumerate(adam.schedule().tolist()):
        leaf = theta.detach().requires_grad_()
        gradient = decay * theta
        for loss in _losses(adam.architecture, leaf, x, problem, step / adam.steps):
            gradient += torch.autograd.grad(loss, leaf)[0]
        mean.lerp_(gradient, 1 - BETA1)
        square.lerp_(gradient.square(), 1 - BETA2)
        theta = _project(adam, theta - size * lr * mean / (square.sqrt() + epsilon))
    return adam.to_raw(theta)


def _losses(
    architecture: Architecture, theta: Tensor, x: Tensor, problem: Problem, progress: float
) -> Iterator[Tensor]:
    """Parts that add up to the sum of the candidates' losses."""
    if problem.is_plain:
        tile = _CPU_TILE if x.device.type == "cpu" else _ACCELERATOR_TILE
        rows = max(64, tile // (len(theta) * architecture.width))
        tiles = (tensor.split(rows) for tensor in (x, problem.y, problem.weights))
        for points, y, weights in zip(*tiles, strict=True):
            yield ((architecture.output(theta, points) - y).square() * weights).sum()
        return
    residuals = architecture.output(theta, x) - problem.y
    if problem.worst_case:
        scale = residuals.detach().abs().amax(-1, keepdim=True) + torch.finfo(x.dtype).tiny
        p = 2 * (_HIGHEST_POWER / 2) ** (progress**2)
        power = (residuals / scale).abs().pow(p).mean(-1, keepdim=True)
        yield (scale.square() * power.pow(2 / p)).sum()
    else:
        yield problem.rows(residuals.T).square().sum()


def _project(adam: Adam, theta: Tensor) -> Tensor:
    """Inside the ball nothing moves, not even by the rounding of a change of inputs."""
    if adam.ball.norm == "none":
        return theta
    raw = adam.to_raw(theta)
    return theta + adam.from_raw(adam.ball.project(raw) - raw)
