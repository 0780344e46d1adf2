"""Weights that sum to 1, each of which vanishes wherever its own grid has a band."""

import numpy as np

from ratecli.subjects.construction.parts import stencils
from ratecli.subjects.construction.parts.blocks import (
    identity,
    outer_product,
    product,
    product_width,
    windows,
)
from ratecli.subjects.construction.parts.circuit import Circuit, Signal, stack
from ratecli.subjects.construction.parts.grid import Grid
from ratecli.subjects.construction.parts.multiscale import Located


def grid_weights(circuit: Circuit, unshifted: Located) -> Signal:
    """A weight for each choice of shifted axes, the last axis varying fastest. Layers 1 to 5."""
    axes = []
    for axis, grid in enumerate(unshifted.grids):
        weight = _axis_weight(circuit, grid, circuit.input[[axis]], unshifted.positions[axis])
        axes.append(stack([weight, 1 - weight]))
    return identity(circuit, outer_product(circuit, axes))


def _axis_weight(circuit: Circuit, grid: Grid, x: Signal, position: Signal) -> Signal:
    """1 on the middle half of each refined cell, and 0 near its edges."""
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
