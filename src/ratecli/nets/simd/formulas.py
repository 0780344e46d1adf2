"""Each activation and its derivative on SIMD vectors, to within a few roundings.

Sine apart, the transcendental ones come from one exponential of a number that is bounded above.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import chebpts1
from numpy.polynomial.polynomial import polyval, polyvander
from scipy.special import erfcx, exprel

from ratecli.activations import LEAK
from ratecli.arrays import Array
from ratecli.nets.simd.code import (
    Vector,
    at_least,
    at_most,
    here,
    if_greater,
    if_negative,
    if_positive,
    intrinsic,
    shifted_left,
)

Pair = tuple[Vector, Vector]  # a value and a slope

_LN2 = math.log(2)
_SATURATED = 20.0  # past which tanh is 1 in float64
_TAIL = 8.0  # past which the normal distribution's tail is lost in float64
_SQUARES = math.pi**2 / 2  # r^2 is within this of it, for r within pi of 0


class _Fit(NamedTuple):
    """The least-squares polynomial of a function on [-radius, radius]."""

    function: Callable[[Array], Array]
    radius: float
    degrees: tuple[int, int]  # for float32 and float64

    def __call__(self, v: Vector) -> Vector:
        return _polynomial(_coefficients(self, self.degrees[here.bits == 64]), v)


def _polynomial(coefficients: Sequence[float], v: Vector) -> Vector:
    """Evaluate a polynomial whose coefficients begin with the constant."""
    *rest, second, first = coefficients
    result = v + second if first == 1 else first * v + second
    for coefficient in reversed(rest):
        result = result * v + coefficient
    return result


@cache
def _coefficients(of: _Fit, degree: int) -> list[float]:
    nodes = of.radius * chebpts1(256)
    fit = partial(Chebyshev.fit, nodes, deg=degree)
    series = fit(of.function(nodes))
    series += fit(of.function(nodes) - series(nodes))  # wins back the digits that the fit lost
    return [float(c.real) for c in series.convert(kind=Polynomial).coef]


@cache
def _mills_ratio(degree: int) -> tuple[list[float], list[float]]:
    """Return P, and Q of one degree more, with P / Q the normal tail over the density for a > 0.

    Each round fits P - ratio * Q, divided by the last round's Q and weighted by its part in gelu.
    """
    a = _TAIL * (chebpts1(256) + 1) / 2
    ratio, powers = erfcx(a / math.sqrt(2)) * math.sqrt(math.pi / 2), polyvander(a, degree)
    terms, leading = np.hstack([powers, -ratio[:, None] * powers]), ratio * a ** (degree + 1)
    found, q = np.zeros((2, degree + 1)), (1 + a) ** (degree + 1)
    for _ in range(8):
        weights = np.exp(-a * a / 2) * np.maximum(1, a) / q
        basis, triangle = np.linalg.qr(weights[:, None] * terms)
        missing = weights * (leading - terms @ found.ravel())
        found += np.linalg.solve(triangle, missing @ basis).reshape(2, -1)
        q = polyval(a, [*found[1], 1])
    return found[0].tolist(), [*found[1].tolist(), 1.0]


def _half_coth(squares: Array) -> Array:
    """Return x coth(x) / 2 from x^2, continued to negative squares."""
    x = np.emath.sqrt(squares)
    return np.real(x / np.tanh(x)) / 2


_density = _Fit(lambda t: np.exp(-t / 2) / math.sqrt(2 * math.pi), _LN2, (5, 11))  # at z^2
_exp2_ratio = _Fit(lambda r: _LN2 * exprel(_LN2 * r), 0.5, (5, 11))  # (2^r - 1) / r
_coth_ratio = _Fit(_half_coth, (_LN2 / 4) ** 2, (2, 5))
_log1p_ratio = _Fit(lambda t: np.log1p(t + 0.5) / (t + 0.5), 0.5, (9, 20))
_sin_ratio = _Fit(lambda t: np.sinc(np.sqrt(t + _SQUARES) / np.pi), _SQUARES, (5, 10))
_cos = _Fit(lambda t: np.cos(np.sqrt(t + _SQUARES)), _SQUARES, (6, 11))


def _nearest_power(t: Vector) -> Pair:
    """Return (2^k, k), with k the integer nearest t. The least exponent gives zero for 2^k."""
    limits = np.finfo(f"float{here.bits}")
    # Adding this rounds t to a whole number and leaves its biased exponent in the low bits.
    rounder = 2.0**limits.nmant - _least_exponent()
    rounded = t + rounder
    return shifted_left(rounded, limits.nmant), rounded - rounder


def _least_exponent() -> float:
    return 1.0 - np.finfo(f"float{here.bits}").maxexp


def _split_power(t: Vector) -> Pair:
    """Return (2^k, t - k) for t < 127, with k the nearest integer. 2^k is never subnormal."""
    power, k = _nearest_power(t := at_least(_least_exponent(), t))
    return power, t - k


def exp(z: Vector, factor: float) -> Pair:
    """Return e^t and e^t - 1, for t = factor * z below 80."""
    power, r = _split_power(z * (factor / _LN2))
    excess = r * _exp2_ratio(r)
    return power * excess + power, power * excess + (power - 1.0)


def _logistic(z: Vector) -> tuple[Vector, Vector, Vector]:
    """Return the sigmoid, its derivative, and e^-|z|."""
    e, _ = exp(abs(z), -1.0)
    larger = 1.0 / (1.0 + e)
    smaller = e * larger
    return if_negative(z, smaller, larger), larger * smaller, e


def _relu(z: Vector) -> Pair:
    return if_greater(z, 0.0, z, 0.0), if_positive(z, 1.0, 0.0)


def _leaky_relu(z: Vector) -> Pair:
    slope = if_positive(z, 1.0, LEAK)
    return slope * z, slope


def _relu2(z: Vector) -> Pair:
    positive = at_least(0.0, z)
    return positive * positive, positive + positive


def _elu(z: Vector) -> Pair:
    e, m = exp(abs(z), -1.0)
    return if_negative(z, m, z), if_negative(z, e, 1.0)


def _gelu(z: Vector) -> Pair:
    """Return GELU and its slope, with the normal tail as the density times Mills' ratio.

    Where a is capped, the density is 0.
    """
    a = at_most(math.sqrt(-2 * _LN2 * _least_exponent()), abs(z))
    power, k = _nearest_power((square := a * a) * (-0.5 / _LN2))
    density = power * _density(square + k * (2 * _LN2))
    above, below = (_polynomial(part, a) for part in _mills_ratio(6 if here.bits == 64 else 2))
    tail = density * (above / below)
    cdf = if_negative(z, tail, 1.0 - tail)
    return z * cdf, cdf + z * density


def _silu(z: Vector) -> Pair:
    sigmoid, slope, _ = _logistic(z)
    return z * sigmoid, sigmoid + z * slope


def _softplus(z: Vector) -> Pair:
    sigmoid, _, e = _logistic(z)
    return at_least(0.0, z) + e * _log1p_ratio(e - 0.5), sigmoid


def _tanh(z: Vector) -> Pair:
    """Use the addition formula for z = k ln(2) / 2 + x, so one division gives value and slope."""
    z = at_least(-_SATURATED, at_most(_SATURATED, z))
    power, k = _nearest_power(z * (2 / _LN2))
    x = z + k * (-_LN2 / 2)
    m = _coth_ratio(x * x) + 0.5 * x  # with which e^2x = m / (m - x)
    value = ((power - 1.0) * m + x) / ((power + 1.0) * m - x)
    return value, 1.0 - value * value


def _mish(z: Vector) -> Pair:
    """Compute tanh(softplus z) as (1 - s^2) / (1 + s^2), with s the sigmoid of -z."""
    sigmoid, slope, e = _logistic(z)
    s = if_negative(z, 1.0 - sigmoid, e * sigmoid)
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

# Those for which f(c z) = c^degree f(z) when c > 0, so that z f'(z) = degree f(z).
DEGREES = {"relu": 1, "leaky_relu": 1, "relu2": 2}
