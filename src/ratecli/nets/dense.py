"""A dense network, with all its parameters in one vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from ratecli.activations import ACTIVATIONS
from ratecli.arrays import Array
from ratecli.nets import signals
from ratecli.nets.balls import Ball
from ratecli.nets.formulas import formula
from ratecli.nets.losses import Loss, Units

_ACTIVATIONS_AT_ONCE = 2**18  # on a CPU, whose cache they should fit
_FEWEST_POINTS = 128  # with fewer, a product of wide matrices waits on memory
FORMAT = 1
_NUMBERS_AT_ONCE = 2**20
_NARROWEST = 1e-12  # kinks that are closer are one kink, parted by rounding
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Architecture:
    """The shape of a network: `depth` affine maps from R^dim through layers of `width` neurons.

    A parameter vector `theta` holds each map in turn as a (fan in + 1, fan out) matrix whose last
    row is the bias. Leading dimensions of `theta` are a batch of networks.
    """

    dim: int
    width: int
    depth: int
    activation: str
    truncate: float | None = None
    hidden: tuple[int, ...] = ()  # each layer's width, if they differ; `width` is then the largest
    classes: int = 0  # if it has an output for each, and not one number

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
        sizes = [self.dim, *(self.hidden or [self.width] * (self.depth - 1)), self.classes or 1]
        return [(fan_in + 1, fan_out) for fan_in, fan_out in pairwise(sizes)]

    def layers(self, theta: Tensor) -> list[Tensor]:
        """Return views of the matrices in `theta`."""
        shapes = self.shapes
        parts = theta.split([rows * columns for rows, columns in shapes], dim=-1)
        return [part.unflatten(-1, shape) for part, shape in zip(parts, shapes, strict=True)]

    def features(self, theta: Tensor, x: Tensor) -> Tensor:
        """Return the last hidden layer, (..., n, width), at points x, (n, dim)."""
        activate = formula(self.activation)
        for layer in self.layers(theta)[:-1]:
            x = activate(affine(layer, x))
        return x

    def output(self, theta: Tensor, x: Tensor) -> Tensor:
        """Return the output, (..., n) or (..., n, classes), at points x, (n, dim)."""
        y = affine(self.layers(theta)[-1], self.features(theta, x))
        y = y if self.classes else y[..., 0]
        return y if self.truncate is None else y.clamp(-self.truncate, self.truncate)

    def feature_signals(self, theta: Tensor, loss: Loss) -> Tensor:
        """Return the signals of one network's last hidden layer, and of the constant."""
        signal = loss.signals.inputs()
        for layer in self.layers(theta)[:-1]:
            signal = loss.signals.activated(formula(self.activation), signals.affine(layer, signal))
        return signals.with_ones(signal)

    def seen(self, theta: Tensor, loss: Loss) -> Tensor:
        """Return what the loss compares with its y, for one network."""
        if not loss.derivatives:
            return self.output(theta, loss.x)
        return loss.seen(self.feature_signals(theta, loss) @ self.layers(theta)[-1])[:, 0]

    def to_raw(self, theta: Tensor) -> Tensor:
        """Return the network of x that equals the given network of the centred input 2x - 1."""
        return self._substitute(theta, 2.0, -1.0)

    def to_centred(self, theta: Tensor) -> Tensor:
        """Return the network of 2x - 1 that equals the given network of x."""
        return self._substitute(theta, 0.5, 0.5)

    def to_target(self, theta: Tensor, units: Units) -> Tensor:
        """Convert networks from outputs in standard units to outputs in the target's."""
        hidden, weights, bias = theta.tensor_split([-self.width - 1, -1], dim=-1)
        return torch.cat([hidden, units.scale * weights, units.scale * bias + units.shift], dim=-1)

    def to_standard(self, theta: Tensor, units: Units) -> Tensor:
        """Convert networks from outputs in the target's units to outputs in standard ones."""
        hidden, weights, bias = theta.tensor_split([-self.width - 1, -1], dim=-1)
        return torch.cat([hidden, weights / units.scale, (bias - units.shift) / units.scale], -1)

    def _substitute(self, theta: Tensor, scale: float, shift: float) -> Tensor:
        first, *rest = self.layers(theta)
        weights, bias = first[..., :-1, :], first[..., -1:, :]
        return join([scale * weights, bias.add(weights.sum(-2, keepdim=True), alpha=shift), *rest])


@dataclass(frozen=True)
class Network:
    """One function on [0,1]^dim. A batch of them can be called, but does nothing else."""

    architecture: Architecture
    theta: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        parts = [self.architecture.output(self.theta, part) for part in self._parts(x)]
        return torch.cat(parts, dim=self.theta.ndim - 1)

    def gradient(self, x: Tensor) -> Tensor:
        """Return the derivative with respect to x, (n, dim)."""
        parts = (part.detach().requires_grad_() for part in self._parts(x))
        return torch.cat([torch.autograd.grad(self(part).sum(), part)[0] for part in parts])

    def predict(self, x: Array) -> Array:
        return self(self.theta.new_tensor(x)).cpu().double().numpy()

    def slopes(self, x: Array) -> Array:
        return self.gradient(self.theta.new_tensor(x)).cpu().double().numpy()

    def curvatures(self, x: Array) -> Array:
        parts = self._parts(self.theta.new_tensor(x))
        return torch.cat([signals.hessians(self, part) for part in parts]).cpu().double().numpy()

    def rounding(self, points: Array, scale: float) -> float:
        """Estimate how far rounding moves an output of size `scale`, from the size of its terms."""
        x, last = self.theta.new_tensor(points), self.architecture.layers(self.theta)[-1]
        terms = affine(last.square(), self.architecture.features(self.theta, x).square())
        return torch.finfo(x.dtype).eps * (scale + terms.mean().sqrt().item())

    def jitter(self, points: Array) -> float:
        """Measure the rounding noise in the output, which earlier layers may have amplified."""
        x = self.theta.new_tensor(points)
        step = torch.finfo(x.dtype).eps ** 0.6  # too short to show any curvature
        return 0.6 * (self(x + step) - 2 * self(x) + self(x - step)).abs().median().item()

    @property
    def steepest(self) -> float:
        """Return the largest weight of the first layer."""
        return self.architecture.layers(self.theta)[0][:-1].abs().max().item()

    def _parts(self, x: Tensor) -> tuple[Tensor, ...]:
        most = _ACTIVATIONS_AT_ONCE * (1 if x.is_cpu else 32) // self.theta[..., 0].numel()
        return x.split(max(_FEWEST_POINTS, most // self.architecture.width))


def affine(layer: Tensor, x: Tensor) -> Tensor:
    return x @ layer[..., :-1, :] + layer[..., -1:, :]


def join(layers: Sequence[Tensor]) -> Tensor:
    return torch.cat([layer.flatten(-2) for layer in layers], dim=-1)


def with_ones(x: Tensor) -> Tensor:
    """Append the column that multiplies a layer's bias."""
    return torch.cat([x, torch.ones_like(x[..., :1])], dim=-1)


# A network for users: as a torch module, and as a file.


class _Activation(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.function = str(name), formula(name)

    def forward(self, z: Tensor) -> Tensor:
        return self.function(z)

    def extra_repr(self) -> str:
        return self.name


def as_module(network: Network) -> torch.nn.Sequential:
    """Build a module of linear layers with the activation between them, then any truncation."""
    architecture, module = network.architecture, torch.nn.Sequential()
    for layer in architecture.layers(network.theta.cpu()):
        linear = torch.nn.Linear(len(layer) - 1, layer.shape[1], device="meta")  # draws nothing
        linear.weight = torch.nn.Parameter(
            layer[:-1].T.clone(memory_format=torch.contiguous_format)
        )
        linear.bias = torch.nn.Parameter(layer[-1].clone())
        module.extend([_Activation(architecture.activation), linear] if module else [linear])
    if limit := architecture.truncate:
        module.append(torch.nn.Hardtanh(-limit, limit))
    return module


def saved_fields(network: Network, ball: Ball) -> dict[str, Any]:
    """Return what to save for `torch.load(weights_only=True)`, with an `nn.Sequential`'s state."""
    state = as_module(network).state_dict()
    return {
        "format": FORMAT,
        "activation": str(network.architecture.activation),
        "norm": ball.norm,
        "bound": None if ball.norm == "none" else ball.bound,
        "truncate": network.architecture.truncate,
        "state_dict": {key: part for key, part in state.items() if key.count(".") == 1},
    }


def count_pieces(network: Network, most: int) -> int | None:
    """Count a piecewise linear network's pieces on [0,1], before any truncation.

    Return None if its neurons have over `most` kinks between them.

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
    """Return the points between consecutive knots at which the last layer's neurons switch."""
    z = affine(layers[0], knots[:, None])
    for layer in layers[1:]:
        z = affine(layer, formula(activation)(z))
    where, neuron = torch.nonzero(z[:-1].sign() * z[1:].sign() < 0, as_tuple=True)
    left, right = z[where, neuron], z[where + 1, neuron]
    share, gap = left / (left - right), knots.diff()[where]
    distinct = torch.minimum(share, 1 - share) * gap > _NARROWEST
    return (knots[where] + share * gap)[distinct]


def _slopes(layers: list[Tensor], activation: str, x: Tensor) -> Tensor:
    """Return for each x the output's slope, and the size of the terms that it is a sum of."""
    z, slope = affine(layers[0], x[:, None]), layers[0][:1]
    scale = slope.abs()
    for layer in layers[1:]:
        gain = formula(activation)(z.sign()).abs()  # the activation's slope on that side
        slope, scale = gain * slope @ layer[:-1], gain * slope.abs() @ layer[:-1].abs()
        z = affine(layer, formula(activation)(z))
    return torch.cat([slope, scale], dim=1)
