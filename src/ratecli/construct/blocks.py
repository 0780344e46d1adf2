"""The arithmetic that one layer can do. Each block takes signals, and gives one a layer later."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import numpy as np

from ratecli.arrays import Array
from ratecli.construct import stencils
from ratecli.construct.circuit import Circuit, Signal, stack, total

Powers = tuple[int, ...]


def identity(circuit: Circuit, z: Signal) -> Signal:
    """Carry values in [-1,1] through a layer."""
    return product(circuit, [z])


def product(circuit: Circuit, factors: Sequence[Signal], powers: Powers | None = None) -> Signal:
    """Multiply the factors value by value, each in [-1,1] and raised to its power."""
    powers = powers or (1,) * len(factors)
    ridge = stencils.power(circuit.activation, sum(powers))
    terms = []
    for direction, coefficient in _polarisation(powers).items():
        z = total([share * factor for share, factor in zip(direction, factors, strict=True)])
        terms.append(coefficient * circuit.apply(ridge, z))
    return total(terms)


def product_width(activation: str, powers: Powers) -> int:
    return len(_polarisation(powers)) * stencils.power_width(activation, sum(powers))


def outer_product(circuit: Circuit, axes: Sequence[Signal]) -> Signal:
    """Return all products of one value from each axis, the last axis varying fastest."""
    picks = np.indices([len(axis) for axis in axes]).reshape(len(axes), -1)
    return product(circuit, [axis[pick] for axis, pick in zip(axes, picks, strict=True)])


def steps(circuit: Circuit, z: Signal, thresholds: Array, band: float) -> Signal:
    """Return 1 for each threshold that the one value z is past, else 0, blurred within `band`."""
    return circuit.apply(stencils.step(circuit.activation), (z - thresholds) / band)


def indicators(passed: Signal) -> Signal:
    """Turn ascending steps into indicators of the intervals between them, which sum to 1."""
    return stack([passed.constant(1), passed]) - stack([passed, passed.constant(0)])


def windows(circuit: Circuit, z: Signal, starts: Array, length: float, band: float) -> Signal:
    """Return 1 if z is in any of the intervals of this length, and otherwise 0."""
    edges = np.column_stack([starts, starts + length]).ravel()
    return np.tile([1.0, -1.0], (1, len(starts))) @ steps(circuit, z, edges, band)


@cache
def _polarisation(powers: Powers) -> dict[tuple[float, ...], float]:
    """Write a monomial of degree m as a sum of c * (direction . z)^m, with |direction|_1 = 1.

    This is the m-th central difference of (z . t)^m / m!, taken powers[i] times along t_i.
    """
    m = sum(powers)
    terms: dict[tuple[Fraction, ...], Fraction] = defaultdict(Fraction)
    for backward in itertools.product(*(range(power + 1) for power in powers)):
        t = [power - 2 * steps for power, steps in zip(powers, backward, strict=True)]
        if any(t):
            length = sum(map(abs, t)) * (1 if next(filter(None, t)) > 0 else -1)
            weight = (-1) ** sum(backward) * math.prod(map(math.comb, powers, backward))
            direction = tuple(Fraction(entry, length) for entry in t)
            terms[direction] += Fraction(weight * length**m, 2**m * math.factorial(m))
    return {tuple(map(float, direction)): float(c) for direction, c in terms.items() if c}
