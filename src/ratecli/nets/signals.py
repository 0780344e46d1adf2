"""What passes from layer to layer at each point: a value, and any derivatives that a loss asks for.

A signal is (channels, points, neurons). The first channel holds the values. For one derivative,
the slopes along each axis follow, and for two, the Laplacian comes last. Each layer passes them on
by the chain rule, which costs far less than differentiating every neuron by autograd.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

Function = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Signals:
    x: Tensor  # (points, dim)
    derivatives: int = 0

    def inputs(self) -> Tensor:
        """Return the signal of the coordinates themselves."""
        count, dim = self.x.shape
        channels = (1, 1 + dim, 2 + dim)[self.derivatives]
        slopes = torch.eye(channels - 1, dim, dtype=self.x.dtype, device=self.x.device)
        return torch.cat([self.x[None], slopes[:, None].expand(-1, count, -1)])

    def activated(self, activation: Function, sums: Tensor) -> Tensor:
        """Pass a signal through an activation, which may work in place."""
        if not self.derivatives:
            return activation(sums.clone() if sums.requires_grad else sums)
        z = sums[0] if sums.requires_grad else sums[0].detach().requires_grad_()
        values = activation(z.clone())
        moved = (first := slopes(values, z)) * sums[1:]
        if self.derivatives == 2:
            moved[-1] += slopes(first, z) * sums[1:-1].square().sum(0)
        found = torch.cat([values[None], moved])
        return found if sums.requires_grad else found.detach()

    def of(self, function: Function) -> Tensor:
        """Find by autograd the signals of any function from the points to (points, k) values."""
        x = self.x.detach().requires_grad_()
        columns = []
        for values in function(x).T:
            gradient = slopes(values, x)
            columns.append([values, *gradient.T])
            if self.derivatives == 2:
                columns[-1].append(sum(slopes(g, x)[:, k] for k, g in enumerate(gradient.T)))
        return torch.stack(list(map(torch.stack, columns)), dim=-1)


def affine(layer: Tensor, signal: Tensor) -> Tensor:
    sums = signal @ layer[:-1]
    sums[0] += layer[-1]
    return sums


def with_ones(signal: Tensor) -> Tensor:
    """Append the constant that multiplies a layer's bias."""
    ones = torch.zeros_like(signal[..., :1])
    ones[0] = 1
    return torch.cat([signal, ones], dim=-1)


def outer(left: Tensor, right: Tensor) -> Tensor:
    """Return all products of two signals' neurons, summed over the channels: (points, p q)."""
    total = left[0, :, :, None] * right[0, :, None, :]
    for one, other in zip(left[1:], right[1:], strict=True):
        total.addcmul_(one[:, :, None], other[:, None, :])
    return total.flatten(1)


def slopes(values: Tensor, x: Tensor) -> Tensor:
    """Return the slopes of values that each depend on their own part of x, still differentiable."""
    if not values.requires_grad:
        return torch.zeros_like(x)
    return torch.autograd.grad(values.sum(), x, create_graph=True, materialize_grads=True)[0]


def hessians(function: Function, x: Tensor) -> Tensor:
    """Return the Hessians, (points, dim, dim), of a function with one value at each point."""
    x = x.detach().requires_grad_()
    return torch.stack([slopes(g, x) for g in slopes(function(x), x).T], dim=1).detach()
