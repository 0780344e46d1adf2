"""The structured start for smooth activations: depth 3, with W^2 / 2 weights in one linear fit.

Write h for the first hidden layer and a for the activation. The second layer's neurons come in
pairs, with inputs z + e g and z - e g and output weights 1/(2e) and -1/(2e), where z and g are
affine in h. For small e a pair gives a'(z) g, which is linear in the weights of g.

The first layer and each z are a frame that knows nothing of the target. On a line, the z are
shifted copies of one wave, so the a'(z) cut each coarse cell of h into fine ones. In more
dimensions, h and the a'(z) are ridge functions in spread directions, and their products fill the
cube. One pair has a constant z, and so carries a network of depth 2.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import pad

from ratecli.nets import readout, signals
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, affine, with_ones
from ratecli.nets.formulas import formula, natural_scale, straightest_point
from ratecli.nets.losses import Loss
from ratecli.nets.products import Products
from ratecli.nets.starts import assembled, hyperplanes, shrunk

_GENTLE = 0.3  # the slope of a neuron that passes a coordinate on
_FIRST_RIDGE, _RIDGE_STEP, _HEAVIEST = 3e-5, 10, 0.1  # the first is times the relative error
_SEPARATION = 0.003  # the largest e g, if the bound allows
_AT_FIRST = 0.8  # of the bound. If that is enough, the network need not be checked without it
_CORRECTIONS = 6


class Frame(NamedTuple):
    """A placement of the neurons. Slopes are for one cell, in the activation's `spacing`."""

    slope: float  # of the first layer
    sharpness: float  # the slope of the z
    margins: tuple[float, float] = (0.5, 0.5)  # on a line: cells by which h overhangs each end
    half_waves: float = 0.5  # on a line: of z, in each cell
    # Shifted copies of a periodic activation span only a few functions. If the frame is graded,
    # its first layer has slopes from 0 up to `slope`, as a Fourier series has frequencies.
    is_graded: bool = False


def layers(
    architecture: Architecture, x: Tensor, ball: Ball, frame: Frame, rng: Generator
) -> tuple[Tensor, Tensor]:
    """Return the first layer, and each pair's weights for z, which are fitted at the points x."""
    activation, width = architecture.activation, architecture.width
    if architecture.dim == 1:
        first, wanted = _waves(architecture, x, frame)
    else:
        first, wanted = _ridges(architecture, x, frame, rng)
    first = shrunk(first, ball.share(0.4, width))
    h = with_ones(formula(activation)(affine(first, x)))
    carrier = pad(h.new_tensor([straightest_point(activation)]), (width, 0))
    fitted = readout.solve_each(h, wanted, ball.share(0.6, width), 1e-10 * len(h))
    return first, torch.column_stack([carrier, *fitted])


def paired(architecture: Architecture, first: Tensor, z: Tensor, g: Tensor, e: float) -> Tensor:
    """Return the network whose pairs have the sums z + e g and z - e g."""
    weights = z.new_full([z.shape[1], 1], 0.5 / e)
    second, last = torch.hstack([z + e * g, z - e * g]), torch.cat([weights, -weights])
    return assembled(architecture, [first, second, pad(last, (0, 0, 0, 1))])


def networks(
    architecture: Architecture,
    loss: Loss,
    ball: Ball,
    frame: Frame,
    rng: Generator,
    slack: float = 0.1,
) -> Iterator[Tensor]:
    """Yield a network for each ridge, from light to heavy, while a heavier one could do better.

    Too light a ridge makes e g large, and the network is then far from its linear model. It is near
    enough if its error is higher by the share `slack`.
    """
    if architecture.width < 2:
        return
    first, z = layers(architecture, loss.x, ball, frame, rng)
    activate, room = formula(architecture.activation), ball.share(0.6, architecture.width)

    def hidden(part: Loss) -> Tensor:
        sums = signals.affine(first, part.signals.inputs())
        return signals.with_ones(part.signals.activated(activate, sums))

    h = hidden(loss)
    if not (h.square().sum() + z.sum()).isfinite():
        return
    centres = h @ z

    def factors(part: Loss) -> tuple[Tensor, Tensor]:
        """Return h and the gates: a'(z), or whatever else multiplies g in what the loss sees."""
        sums = ((inputs := hidden(part)) @ z).requires_grad_()
        seen = part.seen(part.signals.activated(activate, sums))
        return inputs, torch.autograd.grad(seen.sum(), sums)[0]

    def separated(g: Tensor, largest: float) -> Tensor:
        """Build the paired network for g, with no output weight above `largest`.

        No output weight is above `largest`.
        """
        e = max(_SEPARATION / max((h[0] @ g).abs().max().item(), 1e-30), 0.5 / largest)
        best, least = g, math.inf
        # What is left of those terms may hardly show in a derivative, and yet spoil the values.
        worth = 1.001 if loss.derivatives else 1 - slack / 5
        for _ in range(_CORRECTIONS):
            spread = e * (h @ g)
            up, down = (loss.signals.activated(activate, centres + k) for k in (spread, -spread))
            output = loss.seen(up - down).sum(1) / (2 * e)
            if not (error := loss.at(output)) < worth * least:
                break
            best, least = g, error
            if math.sqrt(error) <= products.least and not loss.derivatives:
                break
            g = products.corrected(g, loss.y - output)
        return paired(architecture, first, z, best, e)

    products, size = Products(loss, factors), loss.observed.norm().item() or 1.0
    ridge = max(products.ridge, _FIRST_RIDGE * math.sqrt(10 * slack) * products.least / size)
    error = math.inf
    while ridge <= _HEAVIEST and math.isfinite(products.least):
        products.raise_ridge(ridge)
        if (1 + slack) * products.least >= error:
            return
        largest = room.bound * (_AT_FIRST if math.isinf(error) else 1)
        yield (theta := separated(products.fit(), largest))
        residual = architecture.seen(ball.project(theta), loss) - loss.y
        error = min(error, loss.rows(residual[:, None]).norm().item())  # which passes over NaN
        if (1 + slack) * products.least >= error:
            return
        ridge *= _RIDGE_STEP


def _waves(architecture: Architecture, x: Tensor, frame: Frame) -> tuple[Tensor, Tensor]:
    """Return the first layer on a line, and the values that each z should take at x."""
    width, spacing = architecture.width, natural_scale(architecture.activation).spacing
    cells, count = max(1.0, width - 1 - sum(frame.margins)), width // 2 - 1
    places = np.arange(width)
    if frame.is_graded:  # each slope has two neurons, about a quarter of a period apart
        slopes = frame.slope * cells * (places // 2 + 0.5) / (width / 2)
        first = spacing * np.array([slopes, places % 2 - slopes / 2])
    else:
        first = frame.slope * spacing * np.array([np.full(width, cells), frame.margins[0] - places])
    phases = x.new_tensor(np.arange(count) / max(1, count))
    waves = torch.sin(math.pi * (frame.half_waves * cells * x + phases))
    return x.new_tensor(first), frame.sharpness * spacing * count / math.pi * waves


def _ridges(
    architecture: Architecture, x: Tensor, frame: Frame, rng: Generator
) -> tuple[Tensor, Tensor]:
    """Return the first layer in a cube, and each z at x. Some neurons pass x on, for the z."""
    width, dim, activation = architecture.width, architecture.dim, architecture.activation
    scale = natural_scale(activation).spacing * width ** (2 / dim)  # for the cells on an axis
    passing = _GENTLE * np.vstack([np.eye(dim), np.full(dim, -0.5)])[:, : width // 2]
    passing[-1] += straightest_point(activation)

    def planes(count: int, slope: float) -> Tensor:
        grades = ((np.arange(count) + 0.5) / count) ** (1 / dim) if frame.is_graded else 1
        return x.new_tensor(slope * scale * grades * hyperplanes(dim, count, rng))

    bending = planes(width - passing.shape[1], frame.slope)
    gates = planes(width // 2 - 1, frame.sharpness)
    return torch.hstack([x.new_tensor(passing), bending]), affine(gates, x)
