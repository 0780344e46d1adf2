"""Write a network as arithmetic on signals, and have its weight matrices follow.

A signal is an affine form in one layer's neurons. Adding and scaling signals therefore costs no
layer, and only a `Ridge`, which adds neurons, moves a signal one layer on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ratecli.arrays import Array
from ratecli.nets.dense import Architecture, Network


@dataclass(frozen=True, eq=False)
class Signal:
    """A vector of values: `weights` times the first neurons of `layer`, plus `bias`."""

    layer: int  # 0 is the input
    weights: Array
    bias: Array

    __array_ufunc__ = None  # so that an array on the left defers to these operators

    def __len__(self) -> int:
        return len(self.bias)

    def __getitem__(self, rows: slice | Sequence[int] | np.ndarray) -> "Signal":
        return Signal(self.layer, self.weights[rows], self.bias[rows])

    def __add__(self, other: "Signal | Array | float") -> "Signal":
        if not isinstance(other, Signal):
            bias = self.bias + other
            weights = np.broadcast_to(self.weights, (len(bias), self.weights.shape[1]))
            return Signal(self.layer, weights, bias)
        first, second = _aligned([self, other])
        return Signal(self.layer, first + second, self.bias + other.bias)

    def __sub__(self, other: "Signal | Array | float") -> "Signal":
        return self + other * -1.0

    def __rsub__(self, other: float) -> "Signal":
        return self * -1.0 + other

    def __mul__(self, factor: float) -> "Signal":
        return Signal(self.layer, self.weights * factor, self.bias * factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Signal":
        return self * (1 / divisor)

    def __rmatmul__(self, matrix: Array) -> "Signal":
        return Signal(self.layer, matrix @ self.weights, matrix @ self.bias)

    def sum(self) -> "Signal":
        return np.ones((1, len(self))) @ self

    def constant(self, value: float) -> "Signal":
        """Return a constant in this signal's layer, which costs no neuron."""
        return Signal(self.layer, np.zeros((1, 0)), np.array([value]))


def stack(signals: Sequence[Signal]) -> Signal:
    biases = [signal.bias for signal in signals]
    return Signal(signals[0].layer, np.vstack(_aligned(signals)), np.concatenate(biases))


def total(signals: Sequence[Signal]) -> Signal:
    return sum(signals[1:], start=signals[0])


def _aligned(signals: Sequence[Signal]) -> list[Array]:
    """Return each signal's weights, with zeros for the neurons added after it was made."""
    assert len({signal.layer for signal in signals}) == 1, "signals of different layers"
    width = max(signal.weights.shape[1] for signal in signals)
    return [np.pad(s.weights, [(0, 0), (0, width - s.weights.shape[1])]) for s in signals]


@dataclass(frozen=True, eq=False)
class Ridge:
    """The function z -> constant + the sum over i of weights[i] phi(slopes[i] z + offsets[i])."""

    slopes: Array
    offsets: Array
    weights: Array
    constant: float = 0.0

    def __len__(self) -> int:
        return len(self.slopes)


class Circuit:
    """A network in the making. Neurons keep the order in which they were added."""

    def __init__(self, dim: int, activation: str) -> None:
        self.activation = activation
        self.input = Signal(0, np.eye(dim), np.zeros(dim))
        self._layers: list[list[tuple[Ridge, Signal]]] = []

    def apply(self, ridge: Ridge, z: Signal) -> Signal:
        """Apply the ridge function to each value, with neighbouring neurons of the next layer."""
        if z.layer == len(self._layers):
            self._layers.append([])
        earlier = np.zeros((len(z), _width(self._layers[z.layer])))
        self._layers[z.layer].append((ridge, z))
        weights = np.hstack([earlier, np.kron(np.eye(len(z)), ridge.weights)])
        return Signal(z.layer + 1, weights, np.full(len(z), ridge.constant))

    def network(self, output: Signal) -> Network:
        assert (len(output), output.layer) == (1, len(self._layers))
        hidden = tuple(map(_width, self._layers))
        architecture = Architecture.uneven(len(self.input), hidden, self.activation)
        theta = torch.zeros(architecture.parameters, dtype=torch.float64, device="cpu")
        linear = Ridge(np.ones(1), np.zeros(1), np.ones(1))
        layers = [*self._layers, [(linear, output)]]
        for view, blocks in zip(architecture.layers(theta), layers, strict=True):
            matrix, start = view.numpy(), 0
            for ridge, z in blocks:
                end = start + len(ridge) * len(z)
                for i, (slope, offset) in enumerate(zip(ridge.slopes, ridge.offsets, strict=True)):
                    neurons = slice(start + i, end, len(ridge))
                    matrix[: z.weights.shape[1], neurons] = slope * z.weights.T
                    matrix[-1, neurons] = slope * z.bias + offset
                start = end
        return Network(architecture, theta)


def _width(blocks: list[tuple[Ridge, Signal]]) -> int:
    return sum(len(ridge) * len(z) for ridge, z in blocks)
