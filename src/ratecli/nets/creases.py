"""The structured start for ReLU in a plane: depth 3, with creases that follow the target's slope.

The first layer has even knots along each axis, so a second-layer neuron can be ReLU(y - k(x)) for
any linear spline k. Take M so large that f + M y^2 / 2 is convex in y, and let its slope in y reach
the j-th of some even levels, c apart, on the curve y = k_j(x). Then it is close to

    c * (the sum of ReLU(y - k_j(x))) + a function of x

One lifted neuron carries that function, less M y^2 / 2. Every piece is about 1/W wide, so the error
falls as W^-2.
"""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.interpolate import BSpline
from torch import Tensor

from ratecli.arrays import Array
from ratecli.nets import readout
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, affine, with_ones
from ratecli.nets.formulas import formula
from ratecli.nets.losses import Loss
from ratecli.nets.products import Products
from ratecli.nets.starts import assembled, balanced

_NARROWEST = 4
_RIDGE = 1e-6
_CONVEXITIES = 0.35, 0.5, 0.8, 1.3, 2.0, 3.0  # M, over the most that the slope falls
_HEIGHTS = np.linspace(0, 1, 257)


def networks(architecture: Architecture, loss: Loss) -> Iterator[Tensor]:
    """Yield a network for each axis as y, each sign of f, and several M. It needs a ramp."""
    if (width := architecture.width) < _NARROWEST:
        return
    activate, cells = formula(architecture.activation), width // 2
    leak, nodes = -activate(-loss.y.new_ones(1)).item(), np.linspace(0, 1, cells + 1)
    for axis in 0, 1:
        knots = np.append(nodes[:-1], np.arange(width - cells) / (width - cells))
        is_x = np.arange(width) < cells
        first = loss.x.new_tensor(np.vstack([is_x == axis, is_x != axis, -knots]))
        h = with_ones(activate(affine(first, loss.x)))
        on_edge = loss.x.new_tensor(np.outer(nodes, np.eye(2)[1 - axis]))
        of_x = with_ones(activate(affine(first, on_edge))[:, :cells])
        slopes = _mixed_slopes(loss, axis, cells, nodes)
        for sign in 1, -1:
            steepest_fall = max((-sign * np.diff(slopes)).max() * (len(_HEIGHTS) - 1), 1e-30)
            for convexity in _CONVEXITIES:
                c, heights = _levels(sign * slopes, convexity * steepest_fall, width - 1)
                curves = torch.linalg.solve(of_x, loss.x.new_tensor(heights))
                creases = h.new_zeros(width + 1, width - 1)
                creases[:cells], creases[cells], creases[-1] = -curves[:-1], 1, -curves[-1]
                weight = sign * c / (1 - leak)
                rest = loss.rows((loss.y - weight * activate(h @ creases).sum(1))[:, None])[:, 0]
                carrier = readout.solve(loss.rows(h), rest, Ball()).weights
                carrier[-1] += (lift := 1.5 * (h @ carrier).abs().max().item())
                second = torch.column_stack([creases, carrier])
                last = h.new_tensor([weight] * (width - 1) + [1, -lift])[:, None]
                yield assembled(architecture, balanced([first, second, last]))


def _mixed_slopes(loss: Loss, axis: int, cells: int, nodes: Array) -> Array:
    """Return the slopes along `axis` of a smooth fit, (nodes, heights).

    Their mean over the nodes needs no crease, so it is taken out.
    """
    knots = np.pad(np.linspace(0, 1, cells // 2 + 1), 3, "edge")
    basis = BSpline(knots, np.eye(len(knots) - 4), 3)

    def factors(part: Loss) -> tuple[Tensor, Tensor]:
        bases = part.x.new_tensor(basis(part.x.cpu().numpy().T))[:, None]
        return bases[1 - axis], bases[axis]

    products = Products(loss, factors)
    products.raise_ridge(_RIDGE)
    slopes = basis(nodes) @ products.fit().cpu().numpy() @ basis(_HEIGHTS, nu=1).T
    return np.asarray(slopes - slopes.mean(0))


def _levels(slopes: Array, convexity: float, count: int) -> tuple[float, Array]:
    """Return the gap between even levels of slopes + M y, and each level's y at each node."""
    rising = np.sort(slopes + convexity * _HEIGHTS)
    gap = np.ptp(rising) / count
    levels = rising.min() + gap * (np.arange(count) + 0.5)
    heights = [
        np.interp(levels, row, _HEIGHTS) + (levels - levels.clip(row[0], row[-1])) / convexity
        for row in rising
    ]
    return gap, np.array(heights)
