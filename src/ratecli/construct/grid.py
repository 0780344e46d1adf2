"""The two-level grid along one axis: K coarse cells, each of K refined ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial import legendre
from scipy.special import comb

from ratecli.arrays import Array, Index
from ratecli.construct import blocks
from ratecli.construct.blocks import Powers
from ratecli.construct.circuit import Circuit, Signal
from ratecli.targets.base import Target


def power_of_two(at_most: float) -> float:
    return 2.0 ** math.floor(math.log2(at_most))


@dataclass(frozen=True)
class Grid:
    """The coarse and refined cells along one axis.

    A shifted grid lies half a refined cell to the left, and so needs one more coarse cell.
    """

    cells: int
    coarse_band: float  # the half-width of a step at a coarse edge
    shifted: bool = False

    @property
    def side(self) -> float:
        return 1 / self.cells**2

    @property
    def refined_band(self) -> float:
        """Return the half-width of a step at a refined edge, in units of a coarse cell."""
        return power_of_two(1 / (16 * self.cells))

    @property
    def coarse_edges(self) -> Array:
        return np.arange(1, self.cells + self.shifted) / self.cells - self._shift

    @property
    def refined_edges(self) -> Array:
        """Return the edges of the refined cells that are not also coarse edges."""
        numbers = np.arange(1, self.cells**2 + self.shifted)
        return numbers[numbers % self.cells > 0] * self.side - self._shift

    @property
    def centres(self) -> Array:
        """Return the centre of each refined cell's fitting window, which stays inside [0,1]."""
        numbers = np.arange((self.cells + self.shifted) * self.cells)
        centres = (numbers + 0.5) * self.side - self._shift
        return centres.clip(self.side / 2, 1 - self.side / 2)

    def coarse_steps(self, circuit: Circuit, x: Signal) -> Signal:
        return blocks.steps(circuit, x, self.coarse_edges, self.coarse_band)

    def position(self, u: Signal, coarse_steps: Signal) -> Signal:
        """Return where x = (u + 1)/2 lies within its coarse cell, from 0 to 1."""
        return self.cells * ((u + 1) / 2 + self._shift) - coarse_steps.sum()

    def refined_steps(self, circuit: Circuit, position: Signal) -> Signal:
        thresholds = np.arange(1, self.cells) / self.cells
        return blocks.steps(circuit, position, thresholds, self.refined_band)

    @property
    def _shift(self) -> float:
        return self.shifted * self.side / 2


# A target's best polynomial on each refined cell.


def monomials(dim: int, degree: int) -> list[Powers]:
    """List the powers of each monomial of at most this degree, the constant first."""
    return [
        tuple(axes.count(axis) for axis in range(dim))
        for order in range(degree + 1)
        for axes in combinations_with_replacement(range(dim), order)
    ]


@dataclass(frozen=True, eq=False)
class Polynomials:
    """Each cell's polynomial, in u = 2x - 1 so that a blend of two neighbours is accurate too."""

    powers: list[Powers]
    coefficients: Array  # by monomial, then by the cell's number along each axis
    highest: float  # the target's largest magnitude

    @classmethod
    def of(cls, target: Target, grids: Sequence[Grid], degree: int) -> "Polynomials":
        """Project the target onto each cell in L2, by Gauss quadrature in the Legendre basis."""
        dim, side = len(grids), grids[0].side
        nodes, weights = legendre.leggauss(degree + 3)
        along = [np.add.outer(grid.centres, nodes * side / 2).ravel() for grid in grids]
        x = np.stack(np.meshgrid(*along, indexing="ij"), axis=-1).reshape(-1, dim)
        values = target(x).reshape([n for grid in grids for n in (len(grid.centres), len(nodes))])
        project = (
            legendre.legvander(nodes, degree).T * weights * (np.arange(degree + 1)[:, None] + 0.5)
        )
        table = _along_axes(values, [project] * dim)
        powers = monomials(dim, degree)
        orders = np.indices([1, degree + 1] * dim).sum(0)
        table = _along_axes(table * (orders <= degree), [_to_global(g, degree) for g in grids])
        picks = [tuple(index for power in p for index in (slice(None), power)) for p in powers]
        return cls(powers, np.array([table[pick] for pick in picks]), float(abs(values).max()))

    def at(self, x: Array, cells: Index) -> Array:
        """Return the values at points x, (n, dim), given their cells' numbers, also (n, dim)."""
        terms = ((2 * x[:, None] - 1) ** np.array(self.powers)).prod(-1)
        own = np.moveaxis(self.coefficients, 0, -1)[tuple(cells.T)]
        return (terms * own).sum(axis=1)


def _along_axes(table: Array, matrices: Sequence[Array]) -> Array:
    """Apply a matrix, or one for each cell, along each axis of (cells, n, cells, n, ...)."""
    for axis, matrix in enumerate(matrices):
        pair = 2 * axis, 2 * axis + 1
        moved = np.moveaxis(table, pair, (-2, -1))
        table = np.moveaxis((matrix @ moved[..., None])[..., 0], (-2, -1), pair)
    return table


def _to_global(grid: Grid, degree: int) -> Array:
    """Return each cell's matrix from its Legendre coefficients to those of the powers of u."""
    k = np.arange(degree + 1)
    local = np.zeros((degree + 1, degree + 1))
    for order in range(degree + 1):
        local[: order + 1, order] = legendre.leg2poly(np.eye(order + 1)[-1])
    centres = (2 * grid.centres - 1)[:, None, None]  # the local variable is (u - centre) / side
    expand = comb(k, k[:, None]) * (-centres) ** np.maximum(k - k[:, None], 0) / grid.side**k
    return expand @ local
