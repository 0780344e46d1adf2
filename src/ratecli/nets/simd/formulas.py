"""Each activation and its derivative on SIMD vectors, to within a few roundings.

Sine apart, the transcendental ones come from one exponential of a number that is bounded above.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import chebpts1
from scipy.special import erfcx, exprel

from ratecli.activations import LEAK
from ratecli.arrays import Array
from ratecli.nets.simd.code import (
    Vector,
    at_least,
    at_most,
    here,
    if_greater,
    intrinsic,
    shifted_left,
)

Pair = tuple[Vector, Vector]  # a value and a slope

_LN2 = math.log(2)
_SATURATED = 20.0  # past which tanh is 1 in float64
_PIVOT = 4.0  # a in [0, inf) maps to t = 2 PIVOT / (PIVOT + a) - 1 in (-1, 1]
_SQUARES = math.pi**2 / 2  # r^2 is within this of it, for r within pi of 0


class _Fit(NamedTuple):
    """The weighted least-squares polynomial of a function on [-radius, radius]."""

    function: Callable[[Array], Array]
    radius: float
    degrees: tuple[int, int]  # for float32 and float64
    weight: Callable[[Array], Array] = np.ones_like

    def __call__(self, v: Vector) -> Vector:
        first, second, *rest = _coefficients(self, self.degrees[here.bits == 64])
        result = first * v + second
        for coefficient in rest:
            result = result * v + coefficient
        return result


@cache
def _coefficients(of: _Fit, degree: int) -> list[float]:
    nodes = of.radius * chebpts1(256)
    fit = partial(Chebyshev.fit, nodes, deg=degree, w=of.weight(nodes))
    series = fit(of.function(nodes))
    series += fit(of.function(nodes) - series(nodes))  # wins back the digits that the fit lost
    return series.convert(kind=Polynomial).coef[::-1].tolist()


def _distance(t: Array) -> Array:
    return 2 * _PIVOT / (t + 1) - _PIVOT


_exp2_ratio = _Fit(lambda r: _LN2 * exprel(_LN2 * r), 0.5, (5, 11))  # (2^r - 1) / r
_log1p_ratio = _Fit(lambda t: np.log1p(t + 0.5) / (t + 0.5), 0.5, (9, 20))
_tail_ratio = _Fit(  # Phi(-a) / exp(-a^2 / 2), which matters where the latter is large
    lambda t: erfcx(_distance(t) / math.sqrt(2)) / 2,
    1.0,
    (6, 15),
    weight=lambda t: np.exp(-(_distance(t) ** 2) / 2) + 1e-9,
)
_sin_ratio = _Fit(lambda t: np.sinc(np.sqrt(t + _SQUARES) / np.pi), _SQUARES, (5, 10))
_cos = _Fit(lambda t: np.cos(np.sqrt(t + _SQUARES)), _SQUARES, (6, 11))


def _split_power(t: Vector) -> Pair:
    """For t < 127, the pair (2^k, t - k), with k the nearest integer; 2^k is never subnormal."""
    limits = np.finfo(f"float{here.bits}")
    t = at_least(1.0 - limits.maxexp, t)  # whose bits make 2^k zero
    # Adding this rounds t to a whole number and leaves its biased exponent in the low bits.
    rounder = 2.0**limits.nmant + limits.maxexp - 1
    rounded = t + rounder
    return shifted_left(rounded, limits.nmant), t - (rounded - rounder)


def exp(z: Vector, factor: float) -> Pair:
    """e^t and e^t - 1, for t = factor * z below 80."""
    power, r = _split_power(z * (factor / _LN2))
    excess = r * _exp2_ratio(r)
    return power * excess + power, power * excess + (power - 1.0)


def _logistic(z: Vector) -> tuple[Vector, Vector, Vector]:
    """The sigmoid, its derivative, and e^-|z|."""
    e, _ = exp(abs(z), -1.0)
    larger = 1.0 / (1.0 + e)
    smaller = e * larger
    return if_greater(z, 0.0, larger, smaller), larger * smaller, e


def _relu(z: Vector) -> Pair:
    return if_greater(z, 0.0, z, 0.0), if_greater(z, 0.0, 1.0, 0.0)


def _leaky_relu(z: Vector) -> Pair:
    slope = if_greater(z, 0.0, 1.0, LEAK)
    return slope * z, slope


def _relu2(z: Vector) -> Pair:
    positive = at_least(0.0, z)
    return positive * positive, positive + positive


def _elu(z: Vector) -> Pair:
    e, m = exp(abs(z), -1.0)
    return if_greater(z, 0.0, z, m), if_greater(z, 0.0, 1.0, e)


def _gelu(z: Vector) -> Pair:
    bell, _ = exp(z * z, -0.5)
    tail = bell * _tail_ratio(2 * _PIVOT / (_PIVOT + abs(z)) - 1.0)
    cdf = if_greater(z, 0.0, 1.0 - tail, tail)
    return z * cdf, cdf + z * bell * (1 / math.sqrt(2 * math.pi))


def _silu(z: Vector) -> Pair:
    sigmoid, slope, _ = _logistic(z)
    return z * sigmoid, sigmoid + z * slope


def _softplus(z: Vector) -> Pair:
    sigmoid, _, e = _logistic(z)
    return at_least(0.0, z) + e * _log1p_ratio(e - 0.5), sigmoid


def _tanh(z: Vector) -> Pair:
    _, m = exp(at_most(_SATURATED, z), 2.0)
    value = m / (m + 2.0)
    return value, 1.0 - value * value


def _mish(z: Vector) -> Pair:
    """With s the sigmoid of -z, tanh(softplus z) is (1 - s^2) / (1 + s^2)."""
    sigmoid, slope, e = _logistic(z)
    s = if_greater(z, 0.0, e * sigmoid, 1.0 - sigmoid)
    inverse = 1.0 / (1.0 + s * s)
    gate = sigmoid * (1.0 + s) * inverse
    return z * gate, gate + 4.0 * z * slope * s * inverse * inverse


def _sin(z: Vector) -> Pair:
    _, turn = _split_power(abs(z) * (0.5 / math.pi))
    r = turn * intrinsic("copysign", 2 * math.pi, z)
    t = r * r - _SQUARES
    return r * _sin_ratio(t), _cos(t)


def _gaussian(z: Vector) -> Pair:
    bell, _ = exp(z * z, -1.0)
    return bell, -2.0 * z * bell


FORMULAS: dict[str, Callable[[Vector], Pair]] = {
    "relu": _relu,
    "leaky_relu": _leaky_relu,
    "relu2": _relu2,
    "elu": _elu,
    "gelu": _gelu,
    "silu": _silu,
    "softplus": _softplus,
    "tanh": _tanh,
    "sigmoid": lambda z: _logistic(z)[:2],
    "mish": _mish,
    "sin": _sin,
    "gaussian": _gaussian,
}
