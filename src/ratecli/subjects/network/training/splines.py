"""A start for ReLU at depth 3 on a line: the best linear spline with about W^2 / 3 even pieces.

The first layer has knots at k/W, so a second-layer neuron's input is any linear spline on those
cells. Three neurons add one knot to every cell. The first zigzags through zero in each cell, and
has a negative output weight. The other two, with positive ones, cross zero at the same places, one
in the even cells and one in the odd. They skip every other cell so that the slope of each crossing
is free, and the jump at a knot, which is the difference of two slopes, is then any number.
One more neuron, lifted clear of zero, carries the coarse spline.
"""

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import Array
from ratecli.networks.balls import Ball
from ratecli.networks.dense import Architecture, affine, with_ones
from ratecli.networks.formulas import derivative, formula
from ratecli.subjects.network.training import readout
from ratecli.subjects.network.training.problem import Problem
from ratecli.subjects.network.training.starts import assembled, shrunk

_LARGEST = 1000  # of the weights that it gives the carrying neuron


def spline(architecture: Architecture, problem: Problem, ball: Ball) -> Tensor:
    x, width, activation = problem.x, architecture.width, architecture.activation
    activate, nodes = formula(activation), np.arange(width + 1)
    first = shrunk(x.new_tensor(np.array([[width] * width, -nodes[:-1]])), ball.share(0.4, width))
    h = with_ones(activate(affine(first, x)))
    at_nodes = with_ones(activate(affine(first, x.new_tensor(nodes[:, None] / width))))

    def weights(values: Array) -> Tensor:
        """Those that give a neuron's input these values at the nodes."""
        return torch.linalg.solve(at_nodes, x.new_tensor(values))

    def fit(features: Tensor, values: Tensor) -> Tensor:
        return readout.solve(
            problem.rows(features), problem.rows(values[:, None])[:, 0], Ball()
        ).weights

    triples = (width - 1) // 3
    zigzags = nodes[:, None] % 2 - np.arange(1, triples + 1) / (triples + 1)
    crossings = [_crossings(zigzag, parity) for zigzag in zigzags.T for parity in (0, 1)]
    skipping = [(weights(values), weights(cells)) for values, cells in crossings]
    hinges = [derivative(activation, h @ z)[:, None] * (h @ cells) for z, cells in skipping]
    jumps = fit(torch.hstack([h, *hinges]), problem.y)[width + 1 :]

    size = 2 * max([1e-30, *jumps.abs().tolist()])  # so that no slope changes its sign
    changes = iter((jumps / size).split([cells.shape[1] for _, cells in skipping] or 1))
    positive = [z + cells @ next(changes) for z, cells in skipping]
    second = torch.column_stack([*positive, weights(zigzags)])
    outputs = size * x.new_tensor([1] * 2 * triples + [-1] * triples)

    coarse = fit(h, problem.y - activate(h @ second) @ outputs)
    lift = 1.5 * (h @ coarse).abs().max().item() or 1.0
    carrier, room = torch.cat([coarse[:-1], coarse[-1:] + lift]), ball.share(0.4, 1)
    # With an output weight far above the others', it would set the damping and freeze them.
    weight = max(size, 2 * room.size(carrier) / min(room.bound, _LARGEST))
    second = torch.column_stack([second, carrier / weight])
    outputs = torch.cat([outputs, x.new_tensor([weight])])
    return assembled(architecture, first, second, outputs, -lift)


def _crossings(zigzag: Array, parity: int) -> tuple[Array, Array]:
    """Values at the nodes that cross zero in the cells of one parity, and each cell's part of them.

    The crossings rise and fall in turn, so the values keep their sign in the cells between.
    """
    cell = (np.arange(len(zigzag)) + parity) // 2  # of each node, among those of this parity
    values = zigzag * (-1.0) ** cell
    whole = np.flatnonzero(np.bincount(cell) == 2)
    return values, values[:, None] * (cell[:, None] == whole)
