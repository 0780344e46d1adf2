"""How a network responds, point by point, to its hidden parameters."""

from typing import NamedTuple

import torch
from torch import Tensor

from ratecli.networks.dense import Architecture, affine, join, with_ones
from ratecli.networks.formulas import formula

_WORTH_HALVING = 192  # columns


class Trace(NamedTuple):
    """A hidden layer at every point."""

    inputs: Tensor  # (n, fan in + 1)
    sums: Tensor  # (n, width), before the activation
    effects: Tensor  # (n, width), the derivative of the output in each sum


def trace(architecture: Architecture, theta: Tensor, x: Tensor) -> list[Trace]:
    activate = formula(architecture.activation)
    *layers, last = architecture.layers(theta)
    signal = x.detach().requires_grad_()
    inputs, sums = [], []
    for layer in layers:
        inputs.append(with_ones(signal.detach()))
        sums.append(affine(layer, signal))
        signal = activate(sums[-1].clone())
    effects = torch.autograd.grad(affine(last, signal).sum(), sums)
    return [Trace(a, z.detach(), e) for a, z, e in zip(inputs, sums, effects, strict=True)]


def output_jacobian(traces: list[Trace]) -> Tensor:
    """The derivative of the output at each point in each hidden parameter."""
    return join([layer.inputs[:, :, None] * layer.effects[:, None, :] for layer in traces])


def gram(matrix: Tensor) -> Tensor:
    """matrix' matrix. Halving it in turn computes little more than one triangle."""
    if matrix.shape[1] < _WORTH_HALVING:
        return matrix.T @ matrix
    left, right = matrix.chunk(2, dim=1)
    corner = left.T @ right
    return torch.vstack([torch.hstack([gram(left), corner]), torch.hstack([corner.T, gram(right)])])


def step_metric(traces: list[Trace], hessian: Tensor) -> Tensor:
    """The size of a step: the mean square change of each neuron's sum where that neuron bends.

    In the plain metric, steepening a narrow neuron about its centre looks like a huge step,
    and the solver takes several times the iterations.
    """
    blocks = []
    for inputs, sums, _ in traces:
        nearness = (1 + sums.square().clamp(max=1e12)) ** -2
        nearness = nearness / nearness.sum(0)
        moments = (inputs[:, :, None] * inputs[:, None, :]).permute(1, 2, 0) @ nearness
        block = moments.diag_embed().permute(0, 2, 1, 3).flatten(2).flatten(0, 1)
        block /= block.diagonal().mean()
        block.diagonal().add_(torch.finfo(block.dtype).eps ** 0.5)
        blocks.append(block)
    curvatures = hessian.diagonal().split([len(block) for block in blocks])
    floor = 1e-8 * hessian.diagonal().mean()
    scaled = ((c.mean() + floor) * block for c, block in zip(curvatures, blocks, strict=True))
    return torch.block_diag(*scaled)
