"""Each activation and its derivative on SIMD vectors, to within a few roundings.

Sine apart, the transcendental ones come from one exponential of a number that is bounded above.
"""

import math

import numpy as np
from numba import njit
from scipy.special import erfcx, exprel

from ratecli.activations import LEAK
from ratecli.subjects.network.training.fused.lanes import (
    Vector,
    if_greater,
    polynomial,
    split_power,
    with_sign,
)

KINDS = (
    *("relu", "leaky_relu", "relu2", "elu", "gelu", "silu", "softplus", "tanh", "sigmoid"),
    *("mish", "sin", "gaussian"),
)
RELU, LEAKY_RELU, RELU2, ELU, GELU, SILU, SOFTPLUS, TANH, SIGMOID, MISH, SIN, GAUSSIAN = range(12)

_LN2 = math.log(2)
_SATURATED = 20.0  # past which tanh is 1 in float64
_PIVOT = 4.0  # a in [0, inf) maps to t = 2 PIVOT / (PIVOT + a) - 1 in (-1, 1]


def _distance(t: np.ndarray) -> np.ndarray:
    return 2 * _PIVOT / (t + 1) - _PIVOT


_exp2_ratio = polynomial(lambda r: _LN2 * exprel(_LN2 * r), 0.5, {32: 5, 64: 11})  # (2^r - 1) / r
_log1p_ratio = polynomial(lambda t: np.log1p(t + 0.5) / (t + 0.5), 0.5, {32: 9, 64: 20})
_tail_ratio = polynomial(  # Phi(-a) / exp(-a^2 / 2), which matters where the latter is large
    lambda t: erfcx(_distance(t) / math.sqrt(2)) / 2,
    1.0,
    {32: 6, 64: 15},
    weight=lambda t: np.exp(-(_distance(t) ** 2) / 2) + 1e-9,
)
_SQUARES = math.pi**2 / 2  # r^2 is within this of it, for r within pi of 0
_sin_ratio = polynomial(lambda t: np.sinc(np.sqrt(t + _SQUARES) / np.pi), _SQUARES, {32: 5, 64: 10})
_cos = polynomial(lambda t: np.cos(np.sqrt(t + _SQUARES)), _SQUARES, {32: 6, 64: 11})

_inline = njit(forceinline=True)


@_inline
def _exp(z: Vector, factor: float) -> tuple[Vector, Vector]:
    """e^t and e^t - 1, for t = factor * z below 80."""
    power, r = split_power(z * (factor / _LN2))
    excess = r * _exp2_ratio(r)
    return power * excess + power, power * excess + (power - 1.0)


@_inline
def _logistic(z: Vector) -> tuple[Vector, Vector, Vector]:
    """The sigmoid, its derivative, and e^-|z|."""
    e, _ = _exp(with_sign(z, 1.0), -1.0)
    larger = 1.0 / (1.0 + e)
    smaller = e * larger
    return if_greater(z, 0.0, larger, smaller), larger * smaller, e


@_inline
def activate(kind: int, z: Vector) -> tuple[Vector, Vector]:
    """The value and slope at z of the activation KINDS[kind]."""
    if kind == RELU:
        return if_greater(z, 0.0, z, 0.0), if_greater(z, 0.0, 1.0, 0.0)
    if kind == TANH:
        _, m = _exp(if_greater(_SATURATED, z, z, _SATURATED), 2.0)
        value = m / (m + 2.0)
        return value, 1.0 - value * value
    if kind == GELU:
        bell, _ = _exp(z * z, -0.5)
        tail = bell * _tail_ratio(2 * _PIVOT / (_PIVOT + with_sign(z, 1.0)) - 1.0)
        cdf = if_greater(z, 0.0, 1.0 - tail, tail)
        return z * cdf, cdf + z * bell * (1 / math.sqrt(2 * math.pi))
    if kind == LEAKY_RELU:
        slope = if_greater(z, 0.0, 1.0, LEAK)
        return slope * z, slope
    if kind == RELU2:
        positive = if_greater(z, 0.0, z, 0.0)
        return positive * positive, positive + positive
    if kind == ELU:
        e, m = _exp(with_sign(z, 1.0), -1.0)
        return if_greater(z, 0.0, z, m), if_greater(z, 0.0, 1.0, e)
    if kind == GAUSSIAN:
        bell, _ = _exp(z * z, -1.0)
        return bell, -2.0 * z * bell
    if kind == SIN:
        _, turn = split_power(with_sign(z, 1.0) * (0.5 / math.pi))
        r = turn * with_sign(2 * math.pi, z)
        return r * _sin_ratio(r * r - _SQUARES), _cos(r * r - _SQUARES)
    sigmoid, slope, e = _logistic(z)
    if kind == MISH:  # with s the sigmoid of -z, tanh(softplus z) is (1 - s^2) / (1 + s^2)
        s = if_greater(z, 0.0, e * sigmoid, 1.0 - sigmoid)
        inverse = 1.0 / (1.0 + s * s)
        gate = sigmoid * (1.0 + s) * inverse
        return z * gate, gate + 4.0 * z * slope * s * inverse * inverse
    if kind == SILU:
        return z * sigmoid, sigmoid + z * slope
    if kind == SOFTPLUS:
        return if_greater(z, 0.0, z, 0.0) + e * _log1p_ratio(e - 0.5), sigmoid
    return sigmoid, slope
