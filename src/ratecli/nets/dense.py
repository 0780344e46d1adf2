"""A dense network, with all its parameters in one vector."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from ratecli.activations import ACTIVATIONS
from ratecli.arrays import Array
from ratecli.nets.balls import Ball
from ratecli.nets.formulas import formula

_ACTIVATIONS_AT_ONCE = 2**18
_FEWEST_POINTS = 128  # with fewer, a product of wide matrices waits on memory
FORMAT = 1


@dataclass(frozen=True)
class Architecture:
    """`depth` affine maps from R^dim to R through hidden layers of `width` neurons.

    A parameter vector `theta` holds each map in turn as a (fan in + 1, fan out) matrix whose last
    row is the bias. Leading dimensions of `theta` are a batch of networks.
    """

    dim: int
    width: int
    depth: int
    activation: str
    truncate: float | None = None
    hidden: tuple[int, ...] = ()  # each layer's width, if they differ; `width` is then the largest

    @classmethod
    def uneven(cls, dim: int, hidden: tuple[int, ...], activation: str) -> "Architecture":
        return cls(dim, max(hidden), len(hidden) + 1, activation, hidden=hidden)

    @property
    def is_built_in(self) -> bool:
        return self.activation in ACTIVATIONS

    @property
    def parameters(self) -> int:
        return sum(rows * columns for rows, columns in self.shapes)

    @property
    def shapes(self) -> list[tuple[int, int]]:
        sizes = [self.dim, *(self.hidden or [self.width] * (self.depth - 1)), 1]
        return [(fan_in + 1, fan_out) for fan_in, fan_out in pairwise(sizes)]

    def layers(self, theta: Tensor) -> list[Tensor]:
        """Views of the matrices in `theta`."""
        shapes = self.shapes
        parts = theta.split([rows * columns for rows, columns in shapes], dim=-1)
        return [part.unflatten(-1, shape) for part, shape in zip(parts, shapes, strict=True)]

    def features(self, theta: Tensor, x: Tensor) -> Tensor:
        """The last hidden layer, (..., n, width), at points x, (n, dim)."""
        activate = formula(self.activation)
        for layer in self.layers(theta)[:-1]:
            x = activate(affine(layer, x))
        return x

    def output(self, theta: Tensor, x: Tensor) -> Tensor:
        """The output, (..., n), at points x, (n, dim)."""
        y = affine(self.layers(theta)[-1], self.features(theta, x))[..., 0]
        return y if self.truncate is None else y.clamp(-self.truncate, self.truncate)

    def to_raw(self, theta: Tensor) -> Tensor:
        """The network of x that equals the given network of the centred input 2x - 1."""
        return self._substitute(theta, 2.0, -1.0)

    def to_centred(self, theta: Tensor) -> Tensor:
        """The inverse of `to_raw`."""
        return self._substitute(theta, 0.5, 0.5)

    def _substitute(self, theta: Tensor, scale: float, shift: float) -> Tensor:
        first, *rest = self.layers(theta)
        weights, bias = first[..., :-1, :], first[..., -1:, :]
        return join([scale * weights, bias.add(weights.sum(-2, keepdim=True), alpha=shift), *rest])


@dataclass(frozen=True)
class Network:
    """One function on [0,1]^dim."""

    architecture: Architecture
    theta: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        return torch.cat([self.architecture.output(self.theta, part) for part in self._parts(x)])

    def gradient(self, x: Tensor) -> Tensor:
        """The derivative with respect to x, (n, dim)."""
        parts = (part.detach().requires_grad_() for part in self._parts(x))
        return torch.cat([torch.autograd.grad(self(part).sum(), part)[0] for part in parts])

    def predict(self, x: Array) -> Array:
        return self(self.theta.new_tensor(x)).cpu().double().numpy()

    def slopes(self, x: Array) -> Array:
        return self.gradient(self.theta.new_tensor(x)).cpu().double().numpy()

    def rounding(self, x: Tensor, scale: float) -> float:
        """About how far rounding moves an output of size `scale`, given the size of its terms."""
        last = self.architecture.layers(self.theta)[-1]
        terms = affine(last.square(), self.architecture.features(self.theta, x).square())
        return torch.finfo(x.dtype).eps * (scale + terms.mean().sqrt().item())

    def _parts(self, x: Tensor) -> tuple[Tensor, ...]:
        return x.split(max(_FEWEST_POINTS, _ACTIVATIONS_AT_ONCE // self.architecture.width))


def affine(layer: Tensor, x: Tensor) -> Tensor:
    return x @ layer[..., :-1, :] + layer[..., -1:, :]


def join(layers: Sequence[Tensor]) -> Tensor:
    """The parameter vector that holds these matrices."""
    return torch.cat([layer.flatten(-2) for layer in layers], dim=-1)


def with_ones(x: Tensor) -> Tensor:
    """Append the column that multiplies a layer's bias."""
    return torch.cat([x, torch.ones_like(x[..., :1])], dim=-1)


# The file format of a saved network.


def serialise(network: Network, ball: Ball) -> bytes:
    """A file for `torch.load(weights_only=True)`, with the state of a plain `nn.Sequential`."""
    architecture = network.architecture
    state = {}
    for index, layer in enumerate(architecture.layers(network.theta.cpu())):
        state[f"{2 * index}.weight"] = layer[:-1].T.clone(memory_format=torch.contiguous_format)
        state[f"{2 * index}.bias"] = layer[-1].clone()
    contents = {
        "format": FORMAT,
        "activation": architecture.activation,
        "norm": ball.norm,
        "bound": None if ball.norm == "none" else ball.bound,
        "truncate": architecture.truncate,
        "state_dict": state,
    }
    return as_file(contents)


def as_file(contents: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    torch.save(contents, buffer)
    return buffer.getvalue()
