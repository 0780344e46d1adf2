"""The torch engine: a batch of candidates at once, for any network, loss and device.

A step is a fixed sequence of operations on fixed tensors, and never waits for the device, so a GPU
can replay it as one graph. Signals are (batch, neurons, points), which makes the long axis the
contiguous one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ratecli.errors import is_out_of_memory
from ratecli.networks.dense import join
from ratecli.networks.formulas import formula
from ratecli.subjects.network.training.adam import BETA1, BETA2, Adam, Candidate
from ratecli.subjects.network.training.graphs import repeat
from ratecli.subjects.network.training.problem import Problem
from ratecli.subjects.network.training.tiling import Tiling

_HIGHEST_POWER = 32  # a gradient cannot lower a maximum, so it lowers p-norms with p rising


class _Tile(NamedTuple):
    x: Tensor  # (candidates * slabs, dim, points in a slab)
    y: Tensor
    pull: Tensor  # twice each point's weight


def train(adam: Adam, start: Tensor, problem: Problem, candidates: Sequence[Candidate]) -> Tensor:
    """If the device runs out of memory, this starts again with smaller tiles."""
    tiling: Tiling | None = Tiling.of(adam.architecture, problem, len(candidates))
    while tiling:
        size = tiling.candidates
        batches = [candidates[k : k + size] for k in range(0, len(candidates), size)]
        try:
            return torch.cat([_descend(adam, start, problem, batch, tiling) for batch in batches])
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            tiling = tiling.halved()
    raise MemoryError


def _descend(
    adam: Adam, start: Tensor, problem: Problem, candidates: Sequence[Candidate], tiling: Tiling
) -> Tensor:
    lr, decay = start.new_tensor(candidates).T[..., None]  # each (candidates, 1)
    theta = adam.from_raw(start).repeat(len(candidates), 1)
    mean, square = torch.zeros_like(theta), torch.zeros_like(theta)
    tiles = _cut(adam.inputs(problem.x), problem, len(candidates), tiling)
    progress = torch.arange(adam.steps, device=start.device).to(start) / adam.steps
    powers = 2 * (_HIGHEST_POWER / 2) ** progress.square()
    schedule = torch.column_stack([start.new_tensor(adam.schedule()), powers])
    clock = start.new_zeros(1, dtype=torch.long)

    def step() -> None:
        size, epsilon, power = schedule.index_select(0, clock)[0]
        clock.add_(1)
        gradient = decay * theta
        for tile in tiles:
            gradient += _gradient(adam, theta, tile, problem, power)
        mean.lerp_(gradient, 1 - BETA1)
        square.lerp_(gradient.square(), 1 - BETA2)  # an overflow turns into NaN, and shows
        theta.addcmul_(mean / square.sqrt().add_(epsilon), size * lr, value=-1)
        if adam.ball.norm != "none":
            theta.add_(adam.pull_inside(theta))

    repeat(step, adam.steps, start.device, replayable=adam.architecture.is_built_in)
    return adam.to_raw(theta)


def _cut(x: Tensor, problem: Problem, candidates: int, tiling: Tiling) -> list[_Tile]:
    tiles, slabs = [], tiling.slabs
    for first in range(0, len(x), tiling.points):
        part = slice(first, first + tiling.points)
        padded = pad(x[part], (0, 0, 0, -len(x[part]) % slabs))
        inputs = padded.unflatten(0, (slabs, -1)).mT.contiguous()
        inputs = inputs.expand(candidates, *inputs.shape).flatten(0, 1)
        tiles.append(_Tile(inputs, problem.y[part], 2 * problem.weights[part]))
    return tiles


def _gradient(adam: Adam, theta: Tensor, tile: _Tile, problem: Problem, power: Tensor) -> Tensor:
    """Of one tile's part of the loss. Each slab has its own copy of the network."""
    architecture = adam.architecture
    slabs, activate = len(tile.x) // len(theta), formula(architecture.activation)
    copies = theta[:, None].expand(-1, slabs, -1).flatten(0, 1)
    leaves: list[Tensor] = []
    signal = tile.x
    for layer in architecture.layers(copies):
        weights, bias = (part.detach().requires_grad_() for part in (layer[:, :-1], layer[:, -1:]))
        signal = torch.baddbmm(bias.mT, weights.mT, activate(signal) if leaves else signal)
        leaves += weights, bias
    output = signal.view(len(theta), -1)
    if output.shape[1] > len(tile.y):
        output = output[:, : len(tile.y)]
    if architecture.truncate:
        output = output.clamp(*adam.truncation)
    residuals = output.detach() - tile.y
    pull = residuals * tile.pull if problem.is_plain else _pull(problem, residuals, power)
    gradient = join(torch.autograd.grad(output, leaves, pull))
    return gradient.unflatten(0, (-1, slabs)).sum(1) if slabs > 1 else gradient


def _pull(problem: Problem, residuals: Tensor, power: Tensor) -> Tensor:
    """The derivative in each residual of the H1 loss, or of the squared p-norm."""
    residuals.requires_grad_()
    if problem.worst_case:
        scale = residuals.detach().abs().amax(-1, keepdim=True) + torch.finfo(power.dtype).tiny
        mean = (residuals / scale).abs().pow(power).mean(-1, keepdim=True)
        losses = scale.square() * mean.pow(2 / power)
    else:
        losses = problem.rows(residuals.T).square()
    return torch.autograd.grad(losses.sum(), residuals)[0]
