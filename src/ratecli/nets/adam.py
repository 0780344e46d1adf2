"""Projected Adam with cosine decay, as every engine carries it out.

With g the gradient of the loss plus weight_decay * theta, step t = 1..T is

    m <- beta1 m + (1 - beta1) g        v <- beta2 v + (1 - beta2) g^2
    theta <- project(theta - lr size_t m / (sqrt(v) + epsilon_t))

where size_t and epsilon_t carry the cosine and the corrections of bias. This is
`torch.optim.Adam` under `CosineAnnealingLR`, after any linear warm-up. With centred inputs theta
is the network of 2x - 1, which is far better conditioned, and its output is in standard units.
What gets projected is still the network of x, in the target's units.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ratecli.arrays import Array
from ratecli.errors import is_out_of_memory
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, join
from ratecli.nets.devices import device_memory, repeat
from ratecli.nets.formulas import formula
from ratecli.nets.losses import Loss, Units

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
_CACHE_BYTES = 2**21  # of one layer's signals; with less, the calls cost more than the cache saves
_MEMORY_SHARE = 1 / 64  # for all layers' signals; autograd needs some five times that
_FEWEST_POINTS = 256
_BLOCKS, _BLOCK = 512, 64  # a GPU is full with this many blocks of a product, each this wide


class Candidate(NamedTuple):
    """One point of the tuning grid."""

    lr: float
    weight_decay: float


class Constants(NamedTuple):
    """The numbers that a fused kernel needs for one training, beside its rate."""

    decay: Any
    low: Any  # the ends of the truncation
    high: Any
    linf_bound: Any  # infinite under another norm
    l2_inverse: Any  # of the bound; 0 under another norm
    input_scale: Any  # with which the network's input is scale * x + shift
    input_shift: Any
    output_scale: Any  # as in `Units`
    output_shift: Any


@dataclass(frozen=True)
class Adam:
    architecture: Architecture
    ball: Ball
    steps: int
    centred: bool
    units: Units = Units()
    warm_up: int = 1  # the step at which the rate is first whole

    @property
    def truncation(self) -> tuple[float, float]:
        """Return the least and the greatest output, in standard units."""
        limit, units = self.architecture.truncate or math.inf, self.units
        return (-limit - units.shift) / units.scale, (limit - units.shift) / units.scale

    def schedule(self) -> Array:
        """Return a row (size_t, epsilon_t) for each step."""
        t = np.arange(1, self.steps + 1)
        cosine = (1 + np.cos(np.pi * (t - 1) / self.steps)) / 2
        root = np.sqrt(1 - BETA2**t)
        sizes = np.minimum(t / self.warm_up, 1) * cosine * root / (1 - BETA1**t)
        return np.stack([sizes, EPSILON * root], axis=1)

    def constants(self, candidate: Candidate) -> Constants:
        bound, euclidean = self.ball.bound, self.ball.norm == "l2"
        norms = (math.inf, 1 / bound) if euclidean else (bound, 0)
        inputs = (2, -1) if self.centred else (1, 0)
        units = self.units.scale, self.units.shift
        return Constants._make((candidate.weight_decay, *self.truncation, *norms, *inputs, *units))

    def inputs(self, x: Tensor) -> Tensor:
        return 2 * x - 1 if self.centred else x

    def from_raw(self, theta: Tensor) -> Tensor:
        return self.architecture.to_centred(theta) if self.centred else theta

    def to_raw(self, theta: Tensor) -> Tensor:
        return self.architecture.to_raw(theta) if self.centred else theta

    def pull_inside(self, theta: Tensor) -> Tensor:
        """Return the change that projects theta. Inside the ball it is zero, even in rounding."""
        real = self.architecture.to_target(self.to_raw(theta), self.units)
        change = self.ball.project(real) - real
        return self.from_raw(self.architecture.to_standard(change, Units(self.units.scale)))


class Order(NamedTuple):
    """The arguments of one call of an `Engine`."""

    adam: Adam
    start: Tensor
    loss: Loss
    candidates: Sequence[Candidate]


class Engine(Protocol):
    def __call__(
        self, adam: Adam, start: Tensor, loss: Loss, candidates: Sequence[Candidate]
    ) -> Tensor:
        """Train from `start` once per candidate. Both it and the result are networks of x.

        Their outputs, and the loss, are in standard units. A candidate that diverges gives a
        row that is not finite, and affects no other. The loss's batches, if any, take turns.
        """


# How much the torch engine takes on at once: a cache's worth, or a share of a GPU's memory.


@dataclass(frozen=True)
class Tiling:
    """How many candidates and points the torch engine takes on at once.

    A tile's points are cut into `slabs`, whose gradients are summed afterwards.

    A weight's gradient is a sum over all points, which alone would occupy few of a GPU's cores.
    """

    candidates: int
    points: int
    slabs: int
    divisible: bool  # whether the loss is a sum over points

    @classmethod
    def of(cls, architecture: Architecture, loss: Loss, candidates: int) -> "Tiling":
        x, width = loss.batch(0).x, architecture.width
        divisible = loss.is_plain and not loss.is_in_batches
        on_cpu = x.device.type == "cpu"
        room = _CACHE_BYTES
        if not on_cpu:
            room = int(_MEMORY_SHARE * device_memory(x.device) / (architecture.depth - 1))
        signals = room // (x.element_size() * width)  # candidates times points
        fewest = min(len(x), _FEWEST_POINTS) if divisible else len(x)
        batch = _even_part(candidates, signals // fewest)
        points = _even_part(len(x), max(fewest, signals // batch))
        blocks = batch * math.ceil(width / _BLOCK) ** (1 if architecture.depth == 2 else 2)
        slabs = 1 if on_cpu else max(1, min(_BLOCKS // blocks, points // _FEWEST_POINTS))
        return cls(batch, points, slabs, divisible)

    def halved(self) -> "Tiling | None":
        """Return a tiling of half the size, or None if this one is as small as can be."""
        if self.divisible and self.points > _FEWEST_POINTS:
            return replace(self, points=math.ceil(self.points / 2), slabs=math.ceil(self.slabs / 2))
        return replace(self, candidates=self.candidates // 2) if self.candidates > 1 else None


def _even_part(total: int, most: int) -> int:
    """Return the size of the fewest equal parts of `total` that are no larger than `most`."""
    return math.ceil(total / math.ceil(total / max(1, most)))


# The torch engine: a batch of candidates at once, for any network, loss and device.
#
# A step is a fixed sequence of operations on fixed tensors, and never waits for the device, so a
# GPU can replay it as one graph. Signals are (batch, neurons, points), which makes the long axis
# the contiguous one.


class _Tile(NamedTuple):
    x: Tensor  # (candidates * slabs, dim, points in a slab)
    y: Tensor
    pull: Tensor  # twice each point's weight


def train_batch(adam: Adam, start: Tensor, loss: Loss, candidates: Sequence[Candidate]) -> Tensor:
    """Train the candidates in torch. If memory runs out, start again with smaller tiles."""
    tiling: Tiling | None = Tiling.of(adam.architecture, loss, len(candidates))
    while tiling:
        size = tiling.candidates
        batches = [candidates[k : k + size] for k in range(0, len(candidates), size)]
        try:
            return torch.cat([_descend(adam, start, loss, batch, tiling) for batch in batches])
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            tiling = tiling.halved()
    raise MemoryError


def _descend(
    adam: Adam, start: Tensor, loss: Loss, candidates: Sequence[Candidate], tiling: Tiling
) -> Tensor:
    lr, decay = start.new_tensor(candidates).T[..., None]  # each (candidates, 1)
    theta = adam.from_raw(start).repeat(len(candidates), 1)
    mean, square = torch.zeros_like(theta), torch.zeros_like(theta)
    tiles = _cut(adam.inputs(loss.x), loss, len(candidates), tiling) if tiling.divisible else []
    progress = torch.arange(adam.steps, device=start.device).to(start) / adam.steps
    schedule = torch.column_stack([start.new_tensor(adam.schedule()), progress])
    clock = start.new_zeros(1, dtype=torch.long)

    def step() -> None:
        size, epsilon, progress = schedule.index_select(0, clock)[0]
        gradient = decay * theta
        for tile in tiles:
            gradient += _tile_gradient(adam, theta, tile)
        if not tiles:
            gradient += whole_gradient(adam, theta, loss.batch(clock), progress)[1]
        clock.add_(1)
        mean.lerp_(gradient, 1 - BETA1)
        square.lerp_(gradient.square(), 1 - BETA2)  # an overflow turns into NaN, and shows
        theta.addcmul_(mean / square.sqrt().add_(epsilon), size * lr, value=-1)
        if adam.ball.norm != "none":
            theta.add_(adam.pull_inside(theta))

    repeat(step, adam.steps, start.device, replayable=adam.architecture.is_built_in)
    return adam.to_raw(theta)


def _cut(x: Tensor, loss: Loss, candidates: int, tiling: Tiling) -> list[_Tile]:
    tiles, slabs = [], tiling.slabs
    for first in range(0, len(x), tiling.points):
        part = slice(first, first + tiling.points)
        padded = pad(x[part], (0, 0, 0, -len(x[part]) % slabs))
        inputs = padded.unflatten(0, (slabs, -1)).mT.contiguous()
        inputs = inputs.expand(candidates, *inputs.shape).flatten(0, 1)
        tiles.append(_Tile(inputs, loss.y[part], 2 * loss.weights[part]))
    return tiles


def _tile_gradient(adam: Adam, theta: Tensor, tile: _Tile) -> Tensor:
    """Return one tile's part of a plain loss's gradient. Each slab has a copy of the network."""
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
    pull = (output.detach() - tile.y) * tile.pull
    gradient = join(torch.autograd.grad(output, leaves, pull))
    return gradient.unflatten(0, (-1, slabs)).sum(1) if slabs > 1 else gradient


@torch.enable_grad()
def whole_gradient(
    adam: Adam, theta: Tensor, loss: Loss, progress: Tensor | float
) -> tuple[Tensor, Tensor]:
    """Return any loss and its gradient. It may evaluate or differentiate the networks anywhere."""
    theta, unlimited = theta.detach().requires_grad_(), replace(adam.architecture, truncate=None)

    def outputs(x: Tensor) -> Tensor:
        y = unlimited.output(theta, adam.inputs(x)).movedim(0, -1)
        return y.clamp(*adam.truncation) if adam.architecture.truncate else y

    value = loss.objective(outputs, progress).sum()
    return value.detach(), torch.autograd.grad(value, theta)[0]
