"""The activations' Taylor coefficients to many digits, from their differential equations."""

from typing import Any

Series = list[Any]  # of mpmath's numbers, the constant term first


def taylor(mp: Any, activation: str, at: float, terms: int) -> Series:
    """`mp` is the mpmath context whose digits are wanted."""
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
    """The solution of y' = a + b y - y^2."""
    y = [value]
    for n in range(1, terms):
        y.append((a * (n == 1) + b * y[-1] - mp.fdot(y, y[::-1])) / n)
    return y


def _integral(value: Any, series: Series) -> Series:
    return [value, *(term / n for n, term in enumerate(series, 1))]


def _times_argument(t: Any, series: Series) -> Series:
    return [t * term + lower for term, lower in zip(series, [0, *series], strict=False)]
