"""A piecewise polynomial on K^(2d) cells, in five hidden layers of width about K^d.

The table's entries are the weights between the second layer and the third, and so need no neurons.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ratecli.arrays import Array
from ratecli.construct import stencils
from ratecli.construct.blocks import (
    identity,
    indicators,
    outer_product,
    product,
    product_width,
    windows,
)
from ratecli.construct.circuit import Circuit, Signal, stack
from ratecli.construct.grid import Grid, Polynomials, monomials


@dataclass(frozen=True)
class Located:
    """What the first layer knows of x."""

    grids: Sequence[Grid]
    u: Signal  # 2x - 1
    coarse: list[Signal]  # on each axis, the indicators of the coarse cells
    positions: list[Signal]  # on each axis, the place within the coarse cell


def locate(circuit: Circuit, grids: Sequence[Grid]) -> Located:
    x = circuit.input
    # The steps come first: their huge terms must cancel before anything small joins the sum.
    passed = [grid.coarse_steps(circuit, x[[axis]]) for axis, grid in enumerate(grids)]
    u = identity(circuit, 2 * x - 1)
    positions = [grid.position(u[[axis]], passed[axis]) for axis, grid in enumerate(grids)]
    return Located(grids, u, list(map(indicators, passed)), positions)


def look_up(circuit: Circuit, located: Located, tables: Array) -> list[Signal]:
    """Look up each table's entry, in [-1,1], for the cell of x, in hidden layers 2 to 4.

    The coarse indicators pick K^d candidates, and the refined ones pick among those.
    """
    grids, dim = located.grids, len(located.grids)
    coarse = outer_product(circuit, located.coarse)
    passed = [g.refined_steps(circuit, p) for g, p in zip(grids, located.positions, strict=True)]
    refined = outer_product(circuit, list(map(indicators, passed)))
    entries = []
    for table in tables:
        split = table.reshape(
            [n for grid in grids for n in (grid.cells + grid.shifted, grid.cells)]
        )
        matrix = split.transpose(*range(1, 2 * dim, 2), *range(0, 2 * dim, 2))
        candidates = identity(circuit, matrix.reshape(len(refined), len(coarse)) @ coarse)
        entries.append(product(circuit, [candidates, refined]).sum())
    return entries


def piecewise(circuit: Circuit, located: Located, polynomials: Polynomials) -> Signal:
    """Evaluate at x the polynomial of x's cell, in hidden layers 2 to 5."""
    scales = [float(abs(table).max()) or 1.0 for table in polynomials.coefficients]
    tables = np.array(
        [t / scale for t, scale in zip(polynomials.coefficients, scales, strict=True)]
    )
    constant, *coefficients = look_up(circuit, located, tables)
    terms = [identity(circuit, constant)]
    if coefficients:
        u = identity(circuit, identity(circuit, located.u))
        axes = [u[[axis]] for axis in range(len(u))]
        values = stack([product(circuit, axes, powers) for powers in polynomials.powers[1:]])
        terms.append(product(circuit, [stack(coefficients), values]))
    return np.array([scales]) @ stack(terms)


def piecewise_widths(activation: str, grids: Sequence[Grid], degree: int) -> list[int]:
    """Count the neurons that `locate` and `piecewise` add to each layer."""
    dim, cells = len(grids), grids[0].cells
    powers = monomials(dim, degree)
    step, carry = len(stencils.step(activation)), product_width(activation, (1,))
    times, cell = product_width(activation, (1, 1)), product_width(activation, (1,) * dim)
    u = dim * carry if degree else 0
    return [
        step * sum(cells - 1 + grid.shifted for grid in grids) + dim * carry,
        cell * math.prod(cells + grid.shifted for grid in grids) + step * dim * (cells - 1) + u,
        (cell + carry * len(powers)) * cells**dim + u,
        times * len(powers) * cells**dim + sum(product_width(activation, p) for p in powers[1:]),
        carry + times * (len(powers) - 1),
    ]


# Weights that sum to 1, each of which vanishes wherever its own grid has a band.


def grid_weights(circuit: Circuit, unshifted: Located) -> Signal:
    """Build a weight for each choice of shifted axes, the last varying fastest, in layers 1-5."""
    axes = []
    for axis, grid in enumerate(unshifted.grids):
        weight = _axis_weight(circuit, grid, circuit.input[[axis]], unshifted.positions[axis])
        axes.append(stack([weight, 1 - weight]))
    return identity(circuit, outer_product(circuit, axes))


def _axis_weight(circuit: Circuit, grid: Grid, x: Signal, position: Signal) -> Signal:
    """Return a weight that is 1 on the middle half of each refined cell, and 0 near its edges."""
    cell, margin = 1 / grid.cells, grid.side / 8
    starts = np.arange(grid.cells) * cell
    comb = windows(circuit, position, starts + cell / 4, cell / 2, grid.refined_band)
    # In a coarse band the position sweeps back through every cell, and the comb with it.
    clear = windows(circuit, x, starts + margin, cell - 2 * margin, grid.coarse_band)
    return product(circuit, [comb, identity(circuit, clear)])


def weight_widths(activation: str, dim: int, cells: int) -> list[int]:
    steps = 2 * cells * len(stencils.step(activation))
    carry, times = product_width(activation, (1,)), product_width(activation, (1, 1))
    outer = product_width(activation, (1,) * dim)
    return [dim * steps, dim * (steps + carry), dim * times, 2**dim * outer, 2**dim * carry]
