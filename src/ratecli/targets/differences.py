"""Derivatives of a function on the cube, from its values alone."""

import math
from collections.abc import Callable

import numpy as np

from ratecli.arrays import Array, stream

_STEP, _WIDER_STEP = 2.0**-17, 2.0**-11  # for gradients, and for second derivatives
CURVATURE_ERROR = 3e-9  # that rounding leaves in those, as a share of the function's size
_REACH = 3  # steps to each side
_LINES = 32


def differences(function: Callable[[Array], Array], x: Array) -> Array:
    """Return a function's gradients, by second-order differences toward the cube's centre."""
    here, slopes = function(x), []
    for axis in np.eye(x.shape[1]):
        step = np.where(x @ axis < 0.5, _STEP, -_STEP)
        near, far = (function(x + np.outer(count * step, axis)) for count in (1, 2))
        slopes.append((4 * near - 3 * here - far) / (2 * step))
    return np.stack(slopes, axis=1)


def derivative(function: Callable[[Array], Array], axis: int, order: int, x: Array) -> Array:
    """Differentiate the polynomial through seven values along the axis, all within the cube."""
    steps = x[:, axis] / _WIDER_STEP
    first = np.clip(-_REACH, np.ceil(-steps), np.floor(1 / _WIDER_STEP - steps) - 2 * _REACH)
    powers = np.arange(2 * _REACH + 1)
    stencils = np.linalg.inv((powers - powers[:, None])[..., None] ** powers)[:, order]
    moves, here = _WIDER_STEP * np.eye(x.shape[1])[axis], function(x)
    changes = np.array([function(x + np.outer(first + k, moves)) - here for k in powers])
    scale = math.factorial(order) / _WIDER_STEP**order
    return np.asarray(scale * np.sum(stencils[-first.astype(int)].T * changes, axis=0))


def has_two_derivatives(function: Callable[[Array], Array], dim: int) -> bool:
    """Say whether a function's curvature stays bounded, or nearly, along lines across the cube.

    Sixth differences remove all that is smooth. Over the step's square, what is left grows 16-fold
    at a kink when the step is divided by 16, and 4-fold at |x|^1.5, whose curvature has no L2 norm.
    """
    t, rng = np.linspace(0, 1, 2**14 + 1)[:, None], stream(0, "lines")
    for line in range(1 if dim == 1 else _LINES):
        start, end = rng.random((2, dim))
        start[line % dim], end[line % dim] = 0, 1
        values = function(start + t * (end - start))
        coarse, fine = (abs(np.diff(values[::k], 6)).max() / k**2 for k in (16, 1))
        if not fine <= 3 * coarse + 1e-11 * abs(values).max():
            return False
    return True
