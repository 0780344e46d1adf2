"""A target's best polynomial on each refined cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial import legendre
from scipy.special import comb

from ratecli.arrays import Array, Index
from ratecli.subjects.construction.parts.blocks import Powers
from ratecli.subjects.construction.parts.grid import Grid
from ratecli.targets.base import Target


def monomials(dim: int, degree: int) -> list[Powers]:
    """The powers of each monomial of at most this degree, the constant first."""
    return [
        tuple(axes.count(axis) for axis in range(dim))
        for order in range(degree + 1)
        for axes in combinations_with_replacement(range(dim), order)
    ]


@dataclass(frozen=True, eq=False)
class Polynomials:
    """In the global variable u = 2x - 1, so that a blend of two neighbours is accurate too."""

    powers: list[Powers]
    coefficients: Array  # by monomial, then by the cell's number along each axis
    highest: float  # the target's largest magnitude

    @classmethod
    def of(cls, target: Target, grids: Sequence[Grid], degree: int) -> "Polynomials":
        """The L2 projections, by Gauss quadrature in the Legendre basis."""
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
        """The values at points x, (n, dim), given their cells' numbers, also (n, dim)."""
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
    """For each cell, the matrix from Legendre coefficients on it to those of the powers of u."""
    k = np.arange(degree + 1)
    local = np.zeros((degree + 1, degree + 1))
    for order in range(degree + 1):
        local[: order + 1, order] = legendre.leg2poly(np.eye(order + 1)[-1])
    centres = (2 * grid.centres - 1)[:, None, None]  # the local variable is (u - centre) / side
    expand = comb(k, k[:, None]) * (-centres) ** np.maximum(k - k[:, None], 0) / grid.side**k
    return expand @ local
