"""Lay out trainings of one architecture for the kernels, and replay their steps as a graph."""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ratecli.arrays import stream
from ratecli.nets import starts
from ratecli.nets.adam import BETA1, Adam, Candidate, Order
from ratecli.nets.balls import Ball
from ratecli.nets.cuda import kernels
from ratecli.nets.dense import Architecture
from ratecli.nets.devices import repeat
from ratecli.nets.losses import Loss, Units

OPTIONS = {"enable_fp_fusion": True}
_STEPS_IN_A_GRAPH = 5
_MOST_GAP = 1e-4  # between the kernels' gradient and torch's, as a share of its length


class Arrays(NamedTuple):
    """The arrays that the kernels work on. A block is (HEIGHT, COLS), as in `kernels.py`."""

    theta: Tensor  # (trainings, blocks, a block), as are the next two
    mean: Tensor
    square: Tensor
    parts: Tensor  # of the gradient: (slabs, trainings, blocks, a block)
    outputs: Tensor  # (tiles, trainings, blocks, ROWS), as is the next
    pulls: Tensor
    shares: Tensor  # (trainings, blocks)
    plans: Tensor
    constants: Tensor
    clock: Tensor  # the steps taken before this replay


class Launch:
    """A training for each candidate of each order. They share `architecture` and `centred`."""

    def __init__(self, orders: Sequence[Order]) -> None:
        self.orders = orders  # to keep alive the samples, which the kernels find by address
        self.adam, like = orders[0].adam, orders[0].start
        architecture, rows, columns = self.adam.architecture, kernels.ROWS.value, kernels.COLS.value
        self.dim, self.width = architecture.dim, architecture.width
        self.height = 1 << (self.dim + 2).bit_length()
        distinct = {(o.adam.steps, o.adam.warm_up): o.adam for o in orders}
        self.schedules = {key: like.new_tensor(adam.schedule()) for key, adam in distinct.items()}
        plans = [plan for order in orders for plan in [self._plan(order)] * len(order.candidates)]
        constants = [(c.lr, *o.adam.constants(c)) for o in orders for c in o.candidates]
        first = self.adam.from_raw(torch.stack([o.start for o in orders for _ in o.candidates]))
        self.steps, tiles = (max(plan[k] for plan in plans) for k in (0, 1))
        slabs, name = max(math.ceil(plan[1] / plan[2]) for plan in plans), architecture.activation
        self.sequence = [(kernels.forward, tiles, name, 1), (kernels.backward, slabs, name, 1)]
        self.sequence += [(kernels.move, 1, "", 4), (kernels.project, 1, "", 4)]
        self.grid = len(first), math.ceil(self.width / columns)
        theta = like.new_zeros(len(first), self.height, self.grid[1] * columns)
        theta[:, : self.dim + 2, : self.width] = first[:, :-1].unflatten(1, (-1, self.width))
        theta[:, self.dim + 2, 0] = first[:, -1]
        theta = theta.unflatten(2, (-1, columns)).transpose(1, 2).contiguous()
        self.arrays = Arrays(
            theta,
            torch.zeros_like(theta),
            torch.zeros_like(theta),
            like.new_zeros(slabs, *theta.shape),
            like.new_empty(tiles, *self.grid, rows),
            like.new_empty(tiles, *self.grid, rows),
            like.new_empty(self.grid),
            like.new_tensor(plans, dtype=torch.int64),
            like.new_tensor(constants),
            like.new_zeros(1, dtype=torch.int32),
        )

    def _plan(self, order: Order) -> tuple[int, ...]:
        """Lay out an order's samples, and return its row of `Arrays.plans`.

        Longer slabs would fill fewer cores, and shorter ones would leave `move` more to add.
        """
        adam, loss, rows = order.adam, order.loss, kernels.ROWS.value
        if (key := ("cuda", adam.centred)) not in loss.layouts:
            table = torch.cat([adam.inputs(loss.x).mT, loss.y[..., None, :]], dim=-2)
            table = torch.cat([table, 2 * loss.weights[..., None, :]], dim=-2)
            table = pad(table, (0, -table.shape[-1] % rows)).unflatten(-1, (-1, rows))
            loss.layouts[key] = table.transpose(-2, -3).contiguous()
        samples, schedule = loss.layouts[key], self.schedules[adam.steps, adam.warm_up]
        tiles, batches = samples.shape[-3], len(samples) if loss.is_in_batches else 1
        slab = math.ceil(math.sqrt(tiles) / 8)
        return adam.steps, tiles, slab, batches, self.width, samples.data_ptr(), schedule.data_ptr()

    def advance(self, steps: int = _STEPS_IN_A_GRAPH) -> None:
        """Take steps in every training, except those that have had all of theirs."""
        for offset in range(steps):
            for kernel, length, name, warps in self.sequence:
                kernel[length, *self.grid[::-1]](
                    self.arrays, offset, self.dim, self.height, name, num_warps=warps, **OPTIONS
                )
        self.arrays.clock.add_(steps)

    def vectors(self, blocks: Tensor) -> Tensor:
        """Convert an array of blocks to a parameter vector for each training."""
        rows = blocks.transpose(1, 2).flatten(2)
        neurons = rows[:, : self.dim + 2, : self.width].flatten(1)
        return torch.cat([neurons, rows[:, self.dim + 2, :1]], dim=1)


def train_all(orders: Sequence[Order]) -> Sequence[Tensor]:
    """Return for each order what an `Engine` would."""
    launch, device = Launch(orders), orders[0].start.device
    repeat(launch.advance, math.ceil(launch.steps / _STEPS_IN_A_GRAPH), device, replayable=True)
    thetas = launch.adam.to_raw(launch.vectors(launch.arrays.theta))
    return thetas.split([len(order.candidates) for order in orders])


@cache
def check(dim: int, activation: str, dtype: torch.dtype, device: torch.device) -> None:
    """Compile the kernels, and raise unless their first gradient is that of torch's autograd."""
    architecture, rng = Architecture(dim, kernels.COLS.value + 3, 2, activation), stream(0, "check")
    count = kernels.ROWS.value + 5
    loss = Loss(rng.random((count, dim)), rng.standard_normal(count), rng.random(count))
    exact = loss.converted(torch.from_numpy, Units())
    theta = starts.torch_default(architecture, exact.x, rng).requires_grad_()
    value = exact.objective(lambda x: architecture.output(theta, x)[:, None], 0)
    (truth,) = torch.autograd.grad(value, theta)
    loss = loss.converted(lambda array: torch.tensor(array, dtype=dtype, device=device), Units())
    adam = Adam(architecture, Ball(), 1, centred=False)
    launch = Launch([Order(adam, theta.detach().to(loss.x), loss, [Candidate(0, 0)])])
    repeat(partial(launch.advance, 1), 1, device, replayable=False)
    gradient = launch.vectors(launch.arrays.mean)[0].cpu() / (1 - BETA1)
    if not (gap := (gradient - truth).norm() / truth.norm()) < _MOST_GAP:
        raise ArithmeticError(f"its gradient differs from torch's by {gap:.0e}")
