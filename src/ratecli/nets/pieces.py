"""Count the linear pieces of a piecewise linear network on [0,1]."""

import torch
from torch import Tensor

from ratecli.nets.dense import Network, affine
from ratecli.nets.formulas import formula

_NUMBERS_AT_ONCE = 2**20
_NARROWEST = 1e-12  # kinks that are closer are one kink, parted by rounding
_ROUNDING = 1e-14


def count_pieces(network: Network, most: int) -> int | None:
    """Before any truncation. None if its neurons have over `most` kinks between them.

    Between the kinks of the earlier layers, a neuron's input is linear, so its zero is found
    exactly. A kink counts if the output's slope changes there.
    """
    layers = network.architecture.layers(network.theta.cpu().double())
    activation = network.architecture.activation
    rows = max(1, _NUMBERS_AT_ONCE // network.architecture.width)
    knots = layers[0].new_tensor([0.0, 1.0])
    for depth in range(1, len(layers)):
        found, count = [knots], len(knots)
        for start in range(0, len(knots) - 1, rows):
            found.append(_zeros(layers[:depth], activation, knots[start : start + rows + 1]))
            if (count := count + len(found[-1])) > most + 2:
                return None
        knots = torch.cat(found).unique()
    middles = ((knots[1:] + knots[:-1]) / 2)[knots.diff() > _NARROWEST]
    slopes, scales = torch.cat([_slopes(layers, activation, x) for x in middles.split(rows)]).T
    return 1 + int((slopes.diff().abs() > _ROUNDING * (scales[1:] + scales[:-1])).sum())


def _zeros(layers: list[Tensor], activation: str, knots: Tensor) -> Tensor:
    """Where the last layer's neurons switch, between consecutive knots."""
    z = affine(layers[0], knots[:, None])
    for layer in layers[1:]:
        z = affine(layer, formula(activation)(z))
    where, neuron = torch.nonzero(z[:-1].sign() * z[1:].sign() < 0, as_tuple=True)
    left, right = z[where, neuron], z[where + 1, neuron]
    share, gap = left / (left - right), knots.diff()[where]
    distinct = torch.minimum(share, 1 - share) * gap > _NARROWEST
    return (knots[where] + share * gap)[distinct]


def _slopes(layers: list[Tensor], activation: str, x: Tensor) -> Tensor:
    """For each x, the output's slope, and the size of the terms that it is a sum of."""
    z, slope = affine(layers[0], x[:, None]), layers[0][:1]
    scale = slope.abs()
    for layer in layers[1:]:
        gain = formula(activation)(z.sign()).abs()  # the activation's slope on that side
        slope, scale = gain * slope @ layer[:-1], gain * slope.abs() @ layer[:-1].abs()
        z = affine(layer, formula(activation)(z))
    return torch.cat([slope, scale], dim=1)
