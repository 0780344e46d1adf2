"""The two-level grid along one axis: K coarse cells, each of K refined ones."""

import math
from dataclasses import dataclass

import numpy as np

from ratecli.arrays import Array
from ratecli.subjects.construction.parts import blocks
from ratecli.subjects.construction.parts.circuit import Circuit, Signal


def power_of_two(at_most: float) -> float:
    return 2.0 ** math.floor(math.log2(at_most))


@dataclass(frozen=True)
class Grid:
    """A shifted grid lies half a refined cell to the left, and so needs one more coarse cell."""

    cells: int
    coarse_band: float  # the half-width of a step at a coarse edge
    shifted: bool = False

    @property
    def side(self) -> float:
        return 1 / self.cells**2

    @property
    def refined_band(self) -> float:
        """The same at a refined edge, in units of a coarse cell."""
        return power_of_two(1 / (16 * self.cells))

    @property
    def coarse_edges(self) -> Array:
        return np.arange(1, self.cells + self.shifted) / self.cells - self._shift

    @property
    def refined_edges(self) -> Array:
        """Those that are not coarse edges too."""
        numbers = np.arange(1, self.cells**2 + self.shifted)
        return numbers[numbers % self.cells > 0] * self.side - self._shift

    @property
    def centres(self) -> Array:
        """Of the window that each refined cell is fitted on, which stays inside [0,1]."""
        numbers = np.arange((self.cells + self.shifted) * self.cells)
        centres = (numbers + 0.5) * self.side - self._shift
        return centres.clip(self.side / 2, 1 - self.side / 2)

    def coarse_steps(self, circuit: Circuit, x: Signal) -> Signal:
        return blocks.steps(circuit, x, self.coarse_edges, self.coarse_band)

    def position(self, u: Signal, coarse_steps: Signal) -> Signal:
        """Where x = (u + 1)/2 lies within its coarse cell, from 0 to 1."""
        return self.cells * ((u + 1) / 2 + self._shift) - coarse_steps.sum()

    def refined_steps(self, circuit: Circuit, position: Signal) -> Signal:
        thresholds = np.arange(1, self.cells) / self.cells
        return blocks.steps(circuit, position, thresholds, self.refined_band)

    @property
    def _shift(self) -> float:
        return self.shifted * self.side / 2
