"""Powers and steps of one variable, each from a few neurons of a smooth activation."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import mpmath
import numpy as np
import torch

from ratecli.activations import properties
from ratecli.construct.circuit import Ridge
from ratecli.nets.formulas import formula

_DIGITS = 80
_HIGH = 5  # from this power on, a stencil has more points
Series = list[Any]  # of mpmath's numbers, the constant term first


@dataclass(frozen=True)
class _Recipe:
    first: float  # of the points at which it is expanded
    spacing: float
    strides: tuple[float, float]  # for the identity and the square, which are nested in each other
    tail: float  # the argument past which it is its asymptote, to rounding
    crowding: float = 1  # of the points for a high power, which must not reach the tail


_RECIPES = {
    "tanh": _Recipe(0.25, 0.5, (2**-7, 2**-4), 20, 2),
    "sigmoid": _Recipe(-0.5, -1, (2**-6, 2**-3), 40, 2),
    "gelu": _Recipe(-0.5, -0.5, (1, 2**-3), 8),
    "silu": _Recipe(-0.5, -0.5, (1, 2**-3), 64),
    "softplus": _Recipe(-0.5, -1, (1, 2**-3), 64, 2),
}


@cache
def step(activation: str) -> Ridge:
    """Return a ridge function that is 0 below -1 and 1 above 1, to rounding.

    A ramp's step is the difference of two large numbers. Their neurons are neighbours, and their
    weights powers of two, so that a sum in order cancels them exactly.
    """
    tail = _RECIPES[activation].tail
    if _is_ramp(activation):
        signs = np.array([1.0, -1.0])
        return Ridge(np.full(2, 2.0 * tail), tail * signs, signs / (2 * tail))
    weight, constant = (0.5, 0.5) if activation == "tanh" else (1.0, 0.0)
    return Ridge(np.array([tail]), np.zeros(1), np.array([weight]), constant)


def power_width(activation: str, k: int) -> int:
    if k == 1:
        return 2 if _is_ramp(activation) else 6
    return 8 if k == 2 else 12 if k < _HIGH else 2 * (k // 2 + 7)


@cache
def power(activation: str, k: int) -> Ridge:
    """Build z^k on [-1,1] as c + the sum over i of w_i [phi(t_i + a z) + (-1)^k phi(t_i - a z)].

    Each bracket is a central difference of stride a, whose Taylor series has the powers of k's
    parity. The w_i cancel the lowest of those but z^k. With several points t_i, the stride can be
    long, and the weights small enough for float64.
    """
    recipe, count = _RECIPES[activation], power_width(activation, k) // 2
    signs = np.tile([1.0, -1.0], count)
    if count == 1:  # phi(z) - phi(-z) is z itself
        return Ridge(signs, np.zeros(2), signs)
    mp = mpmath.MPContext()
    mp.dps = _DIGITS
    points = (recipe.first + recipe.spacing * np.arange(count)) / (
        recipe.crowding if k >= _HIGH else 1
    )
    orders = range(2 - k % 2, 2 * count + 1, 2)
    series = [taylor(mp, activation, t, orders[-1] + 1) for t in points]
    system = mp.matrix([[terms[order] for terms in series] for order in orders])
    unit = mp.lu_solve(system, mp.matrix([int(order == k) for order in orders]))
    level = 0 if k % 2 else -mp.fdot(unit, [terms[0] for terms in series])

    def with_stride(a: float) -> Ridge:
        weights = np.repeat([float(w / 2) for w in unit], 2) * signs**k / a**k
        return Ridge(a * signs, np.repeat(points, 2), weights, float(level) / a**k)

    if k <= 2:
        return with_stride(recipe.strides[k - 1])
    candidates = (with_stride(2.0**-shift) for shift in range(6))
    return min(candidates, key=lambda ridge: _sup_error(activation, ridge, k))


def _is_ramp(activation: str) -> bool:
    return properties(activation).shape == "relu-like"


def _sup_error(activation: str, ridge: Ridge, k: int) -> float:
    z = np.linspace(-1, 1, 201)
    neurons = formula(activation)(torch.from_numpy(np.outer(z, ridge.slopes) + ridge.offsets))
    return float(abs(neurons.numpy() @ ridge.weights + ridge.constant - z**k).max())


# The activations' Taylor coefficients to many digits, from their differential equations.


def taylor(mp: Any, activation: str, at: float, terms: int) -> Series:
    """Return an activation's Taylor coefficients, to the digits of the mpmath context `mp`."""
    t = mp.mpf(at)
    match activation:
        case "tanh":
            return _riccati(mp, mp.tanh(t), 1, 0, terms)
        case "sigmoid":
            return _riccati(mp, mp.sigmoid(t), 0, 1, terms)
        case "softplus":
            return _integral(mp.log1p(mp.exp(t)), taylor(mp, "sigmoid", at, terms - 1))
        case "silu":
            return _times_argument(t, taylor(mp, "sigmoid", at, terms))
    assert activation == "gelu"
    density = [mp.npdf(t)]  # p' = -t p
    while len(density) < terms - 1:
        density.append(-_times_argument(t, density)[-1] / len(density))
    return _times_argument(t, _integral(mp.ncdf(t), density))


def _riccati(mp: Any, value: Any, a: int, b: int, terms: int) -> Series:
    """Return the Taylor coefficients of the solution of y' = a + b y - y^2."""
    y = [value]
    for n in range(1, terms):
        y.append((a * (n == 1) + b * y[-1] - mp.fdot(y, y[::-1])) / n)
    return y


def _integral(value: Any, series: Series) -> Series:
    return [value, *(term / n for n, term in enumerate(series, 1))]


def _times_argument(t: Any, series: Series) -> Series:
    return [t * term + lower for term, lower in zip(series, [0, *series], strict=False)]
