"""How much the torch engine takes on at once: a cache's worth, or a share of a GPU's memory."""

import math
from dataclasses import dataclass, replace

from ratecli.networks.dense import Architecture
from ratecli.networks.devices import device_memory
from ratecli.subjects.network.training.problem import Problem

_CACHE_BYTES = 2**21  # of one layer's signals; with less, the calls cost more than the cache saves
_MEMORY_SHARE = 1 / 64  # for all layers' signals; autograd needs some five times that
_FEWEST_POINTS = 256
_BLOCKS, _BLOCK = 512, 64  # a GPU is full with this many blocks of a product, each this wide


@dataclass(frozen=True)
class Tiling:
    """A tile's points are cut into `slabs`, whose gradients are summed afterwards.

    A weight's gradient is a sum over all points, which alone would occupy few of a GPU's cores.
    """

    candidates: int
    points: int
    slabs: int
    divisible: bool  # whether the loss is a sum over points

    @classmethod
    def of(cls, architecture: Architecture, problem: Problem, candidates: int) -> "Tiling":
        x, width = problem.x, architecture.width
        on_cpu = x.device.type == "cpu"
        room = _CACHE_BYTES
        if not on_cpu:
            room = int(_MEMORY_SHARE * device_memory(x.device) / (architecture.depth - 1))
        signals = room // (x.element_size() * width)  # candidates times points
        fewest = min(len(x), _FEWEST_POINTS) if problem.is_plain else len(x)
        batch = _even_part(candidates, signals // fewest)
        points = _even_part(len(x), max(fewest, signals // batch))
        blocks = batch * math.ceil(width / _BLOCK) ** (1 if architecture.depth == 2 else 2)
        slabs = 1 if on_cpu else max(1, min(_BLOCKS // blocks, points // _FEWEST_POINTS))
        return cls(batch, points, slabs, problem.is_plain)

    def halved(self) -> "Tiling | None":
        """None if it is as small as can be."""
        if self.divisible and self.points > _FEWEST_POINTS:
            return replace(self, points=math.ceil(self.points / 2), slabs=math.ceil(self.slabs / 2))
        return replace(self, candidates=self.candidates // 2) if self.candidates > 1 else None


def _even_part(total: int, most: int) -> int:
    """The size of the fewest equal parts that have at most `most`."""
    return math.ceil(total / math.ceil(total / max(1, most)))
