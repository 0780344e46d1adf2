"""A ReLU network for x^2 that nearly meets the lower bound for its width and depth."""

import numpy as np

from ratecli.arrays import Array
from ratecli.construct.circuit import Circuit, Ridge, Signal
from ratecli.nets.dense import Network

_RELU = Ridge(np.ones(1), np.zeros(1), np.ones(1))


def fold_widths(depth: int, pieces: int) -> tuple[int, ...]:
    return pieces, *[pieces + 1] * (depth - 2)


def folded_square(depth: int, pieces: int, sup: bool) -> Network:
    """Build the best fit to x^2 on pieces^(depth - 1) equal intervals, in L2 or the sup norm.

    With q(t) = t (1 - t) and m pieces, q(t) is its own interpolant plus q(fold(t)) / m^2, where the
    fold zigzags between 0 and 1. One layer's m hinges give both; another neuron carries the sum.
    """
    circuit = Circuit(1, "relu")
    knots = np.arange(pieces + 1) / pieces
    t = square = circuit.input
    for level in range(depth - 1):
        hinges = circuit.apply(_RELU, t - knots[:-1])
        square = circuit.apply(_RELU, square) if level else hinges[:1]  # it is never negative
        square -= _through(knots * (1 - knots), hinges) / float(pieces) ** (2 * level)
        t = _through(np.arange(pieces + 1.0) % 2, hinges)
    chord_height = float(pieces) ** (-2 * (depth - 1)) / 4
    return circuit.network(square - chord_height * (1 / 2 if sup else 2 / 3))


def _through(values: Array, hinges: Signal) -> Signal:
    """Return the broken line through these values at the knots. The first value must be 0."""
    return np.diff(np.diff(values) * len(hinges), prepend=0)[None] @ hinges
