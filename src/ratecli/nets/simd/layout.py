"""How the kernel wants its numbers laid out.

Neurons lie along the vector lanes, in groups of a few registers. A hidden layer is a matrix for
each group, with a row for the bias, one for each input, and zeros up to whole panels. A panel is as
many rows of a group as are summed in registers at once. Samples go by in tiles that stay in the
cache.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ratecli.arrays import Index
from ratecli.nets.dense import Architecture
from ratecli.nets.simd.code import Processor
from ratecli.nets.simd.formulas import DEGREES

TILE = 80  # the samples for which a tile has room: whole vectors and panels, but no power of two
_FEWEST = 16  # samples that a cache must hold to be of use
_CACHES = 3 * 2**13, 2**18  # the bytes that values and slopes may take of the first and the second
_TILE_OVERHEAD = 2  # in samples
_GROUP_OVERHEAD = 0.5  # in registers
_SPARE = 16  # numbers after a row of signals, which keep rows off each other's cache sets


class Form(NamedTuple):
    """All that a kernel is compiled for."""

    processor: Processor
    bits: int
    activation: str
    dim: int
    deep: bool
    registers: int  # in a group
    classifies: bool = False

    @property
    def lanes(self) -> int:
        return 8 * self.processor.vector_bytes // self.bits

    @property
    def group(self) -> int:
        return self.registers * self.lanes

    @property
    def is_simple(self) -> bool:
        """Say whether the network has one hidden layer and one output."""
        return not (self.deep or self.classifies)

    @property
    def keeps_values(self) -> bool:
        """Say whether the gradient needs the activation's values, besides its slopes."""
        return not (self.is_simple and self.activation in DEGREES)

    @property
    def activated_rows(self) -> int:
        """Return how many samples have their activations computed in step with each other."""
        return max(1, self.processor.registers // 4 // self.registers)

    @property
    def rows(self) -> int:
        """Return a panel's rows: the power of two whose sums come nearest to half the registers."""
        return 8 if 16 * self.registers <= self.processor.registers else 4

    @property
    def unrolled_rows(self) -> int:
        """Return a panel's rows if inputs are few, as LLVM then loads them all into registers."""
        return 8 // self.registers

    @property
    def square(self) -> int:
        """Return the fewest rows that make both whole panels and whole vectors."""
        return math.lcm(self.rows, self.lanes)

    @property
    def first_rows(self) -> int:
        """Return a panel's rows in the first layer's gradient, for the fewest panels there."""
        most = min(6, self.processor.registers * 3 // 4 // self.registers)
        return math.ceil((self.dim + 1) / math.ceil((self.dim + 1) / most))

    @property
    def first_height(self) -> int:
        return _whole(self.dim + 1, self.first_rows)


class Sizes(NamedTuple):
    """What a kernel is told when it runs. Each is an int, or while it is written, an `Index`."""

    steps: Any
    batches: Any
    tiles: Any  # in a batch
    samples: Any  # in a tile
    abreast: Any  # the tiles that lie side by side in a block of the data, which is TILE wide
    blocks: Any  # of each batch
    width: Any
    height: Any  # of a later layer's matrix, without the bias
    groups: Any
    later: Any  # the hidden layers after the first
    inner: Any  # where those begin among the parameters
    outer: Any  # where the outputs do: each has its weights, and a register that its bias begins
    outputs: Any
    parameters: Any
    stride: Any  # of a deep network's signals, from sample to sample


@dataclass(frozen=True)
class Layout:
    architecture: Architecture
    bits: int
    processor: Processor

    @cached_property
    def form(self) -> Form:
        a = self.architecture
        form = Form(self.processor, self.bits, a.activation, a.dim, a.depth > 2, 1, a.classes > 0)

        widest = self.processor.registers // 8  # past which a panel leaves few registers spare

        def cost(registers: int) -> float:
            padded = _whole(a.width, registers * form.lanes)
            return padded * (1 + _GROUP_OVERHEAD / min(registers, widest))

        choices = (4, 2, 3, 1) if widest == 4 else (2, 3, 1)
        return form._replace(registers=min(choices, key=cost))

    def sizes(self, n: int, steps: int, batches: int = 1) -> Sizes:
        """Return the kernel's sizes for n points in each batch."""
        a, form, outputs = self.architecture, self.form, self.architecture.classes or 1
        neurons, height = _whole(a.width, form.group), _whole(a.width, form.square)
        inner = neurons * form.first_height
        outer = inner + (a.depth - 2) * neurons * (1 + height)
        signals = (1 + form.keeps_values) * (a.depth - 1) * neurons
        samples = self._tile_size(n, signals * self.bits // 8)
        tiles, abreast = math.ceil(n / samples), TILE // samples
        return Sizes(
            *(steps, batches, tiles, samples, abreast, math.ceil(tiles / abreast), a.width, height),
            *(neurons // form.group, a.depth - 2, inner, outer, outputs),
            *(outer + outputs * (neurons + form.lanes), neurons + _SPARE),
        )

    @cached_property
    def places(self) -> Index:
        """Return the index in the kernel's arrays of each of a network's parameters."""
        a, form, sizes = self.architecture, self.form, self.sizes(1, 1)
        group, lane = divmod(np.arange(a.width), form.group)

        def layer(start: int, fan_in: int, height: int) -> Index:
            rows = np.roll(np.arange(fan_in + 1), -1)[:, None]
            return (start + (group * height + rows) * form.group + lane).ravel()

        size = sizes.groups * form.group * (1 + sizes.height)
        later = (
            layer(sizes.inner + k * size, a.width, 1 + sizes.height) for k in range(a.depth - 2)
        )
        neurons = sizes.groups * form.group
        starts = sizes.outer + (neurons + form.lanes) * np.arange(sizes.outputs)
        output = np.append(np.arange(a.width), neurons)[:, None] + starts
        return np.concatenate([layer(0, a.dim, form.first_height), *later, output.ravel()])

    def _tile_size(self, n: int, sample_bytes: int) -> int:
        """Return as many samples as suit the nearest cache that will do, with little padding."""
        rooms = (cache // sample_bytes for cache in _CACHES)
        most = next((room for room in rooms if room >= _FEWEST), _FEWEST)
        sizes = range(self.form.square, min(most, TILE) + 1, self.form.square)
        return min(sizes, key=lambda size: math.ceil(n / size) * (size + _TILE_OVERHEAD))


def _whole(count: int, unit: int) -> int:
    return count + -count % unit
