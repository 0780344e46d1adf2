"""Starts for depth 3 that put W^2 weights to use, each found by linear least squares."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import pad

from ratecli.arrays import Array
from ratecli.nets import readout
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, affine, with_ones
from ratecli.nets.formulas import derivative, formula, natural_scale, straightest_point
from ratecli.nets.losses import Loss
from ratecli.nets.starts import assembled, shrunk

_LARGEST = 1000  # of the weights that it gives the carrying neuron


# A start for depth 3 in which half of the W^2 weights are one linear least-squares problem.
#
# Write h for the first hidden layer and a for the activation. The second layer's neurons come in
# pairs, with inputs z + e g and z - e g and output weights 1/(2e) and -1/(2e), where z and g are
# affine in h. For small e a pair gives a'(z) g, which is linear in the weights of g.
#
# The first layer and each z are a frame that knows nothing of the target. On a line, the z are
# shifted copies of one wave, so the a'(z) cut each coarse cell of h into fine ones. In more
# dimensions, h and the a'(z) are ridge functions in spread directions, and their products fill the
# cube. One pair has a constant z, and so carries a network of depth 2.


class Layout(NamedTuple):
    """Where a frame's neurons lie. Slopes are for one cell, in the activation's `spacing`."""

    margins: tuple[float, float]  # on a line: the cells by which the first layer overhangs each end
    slope: float  # of that layer
    half_waves: float  # of z, in each cell
    ridge_slopes: tuple[float, float]  # in more dimensions: of the first layer, and of z


LAYOUTS = (
    Layout((0.5, 0.5), 0.85, 0.43, (0.3, 0.17)),  # tuned on tanh and gelu
    Layout((1.0, -1.0), 0.3, 0.33, (0.35, 0.1)),  # on a line, tuned on relu2 and elu
)

_GENTLE = 0.3  # the slope of a neuron that passes a coordinate on

_RIDGES = 1e-2, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11
_SEPARATION = 0.003  # the largest e g, if the bound allows
_CORRECTIONS = 6


def paired(
    architecture: Architecture,
    loss: Loss,
    ball: Ball,
    layout: Layout,
    sharpness: float,
    rng: Generator,
) -> Iterator[Tensor]:
    """A network for each of several ridges. `sharpness` multiplies the layout's slopes.

    Too small a ridge makes e g large, and the network is then far from its linear model. So the
    caller must choose by the networks' real errors.
    """
    if architecture.width < 2:
        return
    if architecture.dim == 1:
        first, wanted = _waves(architecture, loss.x, layout, sharpness)
    else:
        first, wanted = _ridges(architecture, loss.x, layout, sharpness, rng)
    activate, room = formula(architecture.activation), ball.share(0.6, architecture.width)
    first = shrunk(first, ball.share(0.4, architecture.width))
    h = with_ones(activate(affine(first, loss.x)))
    if not h.square().sum().isfinite():
        return
    carrier = pad(
        h.new_tensor([straightest_point(architecture.activation)]), (architecture.width, 0)
    )
    fitted = (readout.solve(h, values, room, 1e-10 * len(h)).weights for values in wanted.T)
    z = torch.column_stack([carrier, *fitted])
    centres = h @ z
    gates = derivative(architecture.activation, centres)
    features = loss.rows((h[:, :, None] * gates[:, None, :]).flatten(1))
    if not features.square().sum().isfinite():
        return
    u, s, vt = torch.linalg.svd(features, full_matrices=False)

    def fit(values: Tensor, ridge: float) -> Tensor:
        parts = u.T @ loss.rows(values[:, None])[:, 0]
        return (vt.T @ (parts * s / (s**2 + ridge**2))).view_as(z)

    for ridge in _RIDGES:
        g = fit(loss.y, ridge)
        e = max(_SEPARATION / max((h @ g).abs().max().item(), 1e-30), 0.5 / room.bound)
        best, least = g, math.inf
        for _ in range(_CORRECTIONS):  # Newton's method for the terms in e^2, with one Jacobian
            spread = e * (h @ g)
            output = (activate(centres + spread) - activate(centres - spread)).sum(1) / (2 * e)
            if not (error := loss.at(output)) < 0.98 * least:
                break
            best, least = g, error
            g = fit(loss.y - output + (gates * (h @ g)).sum(1), ridge)
        weights = z.new_full([z.shape[1]], 0.5 / e)
        second = torch.hstack([z + e * best, z - e * best])
        yield assembled(architecture, first, second, torch.cat([weights, -weights]), 0.0)


def _waves(
    architecture: Architecture, x: Tensor, layout: Layout, sharpness: float
) -> tuple[Tensor, Tensor]:
    """On a line: the first layer, and the values that each z should take at x."""
    width, spacing = architecture.width, natural_scale(architecture.activation).spacing
    cells, count = max(1.0, width - 1 - sum(layout.margins)), width // 2 - 1
    biases = layout.margins[0] - np.arange(width)
    first = layout.slope * spacing * np.array([np.full(width, cells), biases])
    phases = x.new_tensor(np.arange(count) / max(1, count))
    waves = torch.sin(math.pi * (layout.half_waves * cells * x + phases))
    return x.new_tensor(first), sharpness * spacing * count / math.pi * waves


def _ridges(
    architecture: Architecture, x: Tensor, layout: Layout, sharpness: float, rng: Generator
) -> tuple[Tensor, Tensor]:
    """The same in more dimensions. Some neurons pass the coordinates on, for the z to use."""
    width, dim, activation = architecture.width, architecture.dim, architecture.activation
    scale = sharpness * natural_scale(activation).spacing * width ** (2 / dim)  # cells on an axis
    passing = _GENTLE * np.vstack([np.eye(dim), np.full(dim, -0.5)])[:, : width // 2]
    passing[-1] += straightest_point(activation)
    bending = layout.ridge_slopes[0] * scale * hyperplanes(dim, width - passing.shape[1], rng)
    gates = layout.ridge_slopes[1] * scale * hyperplanes(dim, width // 2 - 1, rng)
    return x.new_tensor(np.hstack([passing, bending])), affine(x.new_tensor(gates), x)


def hyperplanes(dim: int, count: int, rng: Generator) -> Array:
    """Signed distances, (dim + 1, count), from planes that cut the cube in spread directions."""
    pool = rng.standard_normal((dim, 20 * count + 1))
    pool /= np.linalg.norm(pool, axis=0)
    chosen, likeness = [], np.zeros(pool.shape[1])
    for _ in range(count):  # each as unlike the earlier ones as can be
        chosen.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, abs(pool[:, chosen[-1]] @ pool))
    normals = pool[:, chosen]
    reach = 0.4 * np.minimum(abs(normals).sum(0), 1.5)  # from the centre
    offsets = reach * ((2 * rng.permutation(count) + 1) / max(1, count) - 1)
    return np.vstack([normals, -normals.sum(0) / 2 - offsets])


# A start for ReLU at depth 3 on a line: the best linear spline with about W^2 / 3 even pieces.
#
# The first layer has knots at k/W, so a second-layer neuron's input is any linear spline on those
# cells. Three neurons add one knot to every cell. The first zigzags through zero in each cell, and
# has a negative output weight. The other two, with positive ones, cross zero at the same places,
# one in the even cells and one in the odd. They skip every other cell so that the slope of each
# crossing is free, and the jump at a knot, which is the difference of two slopes, is then any
# number. One more neuron, lifted clear of zero, carries the coarse spline.


def spline(architecture: Architecture, loss: Loss, ball: Ball) -> Tensor:
    x, width, activation = loss.x, architecture.width, architecture.activation
    activate, nodes = formula(activation), np.arange(width + 1)
    first = shrunk(x.new_tensor(np.array([[width] * width, -nodes[:-1]])), ball.share(0.4, width))
    h = with_ones(activate(affine(first, x)))
    at_nodes = with_ones(activate(affine(first, x.new_tensor(nodes[:, None] / width))))

    def weights(values: Array) -> Tensor:
        """Those that give a neuron's input these values at the nodes."""
        return torch.linalg.solve(at_nodes, x.new_tensor(values))

    def fit(features: Tensor, values: Tensor) -> Tensor:
        return readout.solve(loss.rows(features), loss.rows(values[:, None])[:, 0], Ball()).weights

    triples = (width - 1) // 3
    zigzags = nodes[:, None] % 2 - np.arange(1, triples + 1) / (triples + 1)
    crossings = [_crossings(zigzag, parity) for zigzag in zigzags.T for parity in (0, 1)]
    skipping = [(weights(values), weights(cells)) for values, cells in crossings]
    hinges = [derivative(activation, h @ z)[:, None] * (h @ cells) for z, cells in skipping]
    jumps = fit(torch.hstack([h, *hinges]), loss.y)[width + 1 :]

    size = 2 * max([1e-30, *jumps.abs().tolist()])  # so that no slope changes its sign
    changes = iter((jumps / size).split([cells.shape[1] for _, cells in skipping] or 1))
    positive = [z + cells @ next(changes) for z, cells in skipping]
    second = torch.column_stack([*positive, weights(zigzags)])
    outputs = size * x.new_tensor([1] * 2 * triples + [-1] * triples)

    coarse = fit(h, loss.y - activate(h @ second) @ outputs)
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
