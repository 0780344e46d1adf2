"""How the kernel wants its numbers laid out.

Neurons lie along the vector lanes, in blocks of one vector. A hidden layer is a matrix for each
block, with a row for each input, then one for the bias, then zeros up to a multiple of ROWS.
Samples go by in tiles that stay in the cache.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ratecli.networks.dense import Architecture, join
from ratecli.subjects.network.training.fused.lanes import BYTES
from ratecli.subjects.network.training.fused.panels import ROWS

TILE = 48  # the samples for which a tile has room: whole vectors, and whole panels
_TILE_BYTES = 2**18  # of values and slopes
_FEWEST_SAMPLES = 12
_TILE_OVERHEAD = 4  # in samples


class Layers(NamedTuple):
    """Views of one vector of parameters."""

    first: np.ndarray  # (blocks, rows, lanes)
    inner: np.ndarray  # (depth - 2, blocks, rows, lanes)
    outer: np.ndarray  # (blocks + 1, lanes); the last row starts with the bias


class Scratch(NamedTuple):
    values: np.ndarray  # (depth - 1, samples, neurons and a spare block)
    slopes: np.ndarray  # likewise
    factors: np.ndarray  # (rows of the first layer, TILE)
    transposed: np.ndarray  # (depth - 2, blocks, width, lanes)


@dataclass(frozen=True)
class Layout:
    architecture: Architecture
    like: Tensor  # which has the dtype

    @property
    def lanes(self) -> int:
        return BYTES // self.like.element_size()

    @property
    def blocks(self) -> int:
        return math.ceil(self.architecture.width / self.lanes)

    def pack(self, theta: Tensor) -> Tensor:
        *hidden, output = self.architecture.layers(theta)
        spare = -self.architecture.width % self.lanes
        padded = (pad(layer, (0, spare, 0, -len(layer) % ROWS)) for layer in hidden)
        parts = [layer.unflatten(1, (-1, self.lanes)).transpose(0, 1).flatten() for layer in padded]
        return torch.cat(
            [*parts, pad(output[:-1, 0], (0, spare)), pad(output[-1], (0, self.lanes - 1))]
        )

    def unpack(self, packed: Tensor) -> Tensor:
        first, inner, outer = map(torch.from_numpy, self.views(packed))
        *shapes, (fan_in, _) = self.architecture.shapes
        hidden = (
            layer.transpose(0, 1).flatten(1)[:rows, :columns]
            for layer, (rows, columns) in zip([first, *inner], shapes, strict=True)
        )
        return join([*hidden, outer.flatten()[: fan_in - 1, None], outer[-1:, :1]])

    def views(self, packed: Tensor) -> Layers:
        a, blocks, lanes = self.architecture, self.blocks, self.lanes
        shapes = (
            (blocks, _whole(a.dim + 1, ROWS), lanes),
            (a.depth - 2, blocks, _whole(a.width + 1, ROWS), lanes),
            (blocks + 1, lanes),
        )
        parts = np.split(packed.numpy(), np.cumsum(list(map(math.prod, shapes[:-1]))))
        return Layers(*map(np.reshape, parts, shapes))

    def tile_size(self, n: int) -> int:
        """The samples in a tile: as many as suit the cache, with little padding in the last."""
        per_sample = 2 * (self.architecture.depth - 1) * self.blocks * BYTES
        most = min(max(_TILE_BYTES // per_sample, _FEWEST_SAMPLES), TILE)
        sizes = range(ROWS, most + 1, ROWS)
        return min(sizes, key=lambda size: math.ceil(n / size) * (size + _TILE_OVERHEAD))

    def tiles(self, samples: Tensor) -> np.ndarray:
        """From (n, columns) to (tiles, columns, TILE), padded with zeros."""
        size = self.tile_size(len(samples))
        tiles = pad(samples, (0, 0, 0, -len(samples) % size)).unflatten(0, (-1, size)).mT
        return pad(tiles, (0, TILE - size)).contiguous().numpy()

    def scratch(self, n: int) -> Scratch:
        """The spare block holds a bias's factor, and keeps rows off each other's cache sets."""
        a, size = self.architecture, self.tile_size(n)
        signals = a.depth - 1, size, (self.blocks + 1) * self.lanes
        factors = _whole(a.dim + 1, ROWS), TILE
        transposed = a.depth - 2, self.blocks, a.width, self.lanes
        shapes = signals, signals, factors, transposed
        # torch, unlike numpy, aligns to the cache line.
        return Scratch(*(self.like.new_zeros(shape).numpy() for shape in shapes))


def _whole(count: int, unit: int) -> int:
    return count + -count % unit
