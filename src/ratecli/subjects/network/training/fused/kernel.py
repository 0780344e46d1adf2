"""Projected Adam for one network, compiled: every step in one call."""

import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from ratecli.subjects.network.training.fused.gradient import Limits, add_gradient
from ratecli.subjects.network.training.fused.lanes import load, store
from ratecli.subjects.network.training.fused.layout import Layers, Scratch

# Whether the inputs are centred, whether the norm is Euclidean, its bound, and the `Units`.
Bound = tuple[bool, bool, float, float, float]

_inline = njit(forceinline=True, error_model="numpy")


@_inline
def _change_inputs(first: np.ndarray, dim: int, scale: float, shift: float) -> None:
    """Turn a network of u = scale * x + shift into the same network of x."""
    for matrix in first:
        for k in range(dim):
            store(matrix, dim, 0, load(matrix, dim, 0) + shift * load(matrix, k, 0))
            store(matrix, k, 0, scale * load(matrix, k, 0))


@_inline
def _change_output(outer: np.ndarray, scale: float, shift: float) -> None:
    for block in range(len(outer)):
        store(outer, block, 0, scale * load(outer, block, 0))
    outer[-1, 0] += shift


@_inline
def _project(theta: np.ndarray, flat: np.ndarray, layers: Layers, dim: int, ball: Bound) -> None:
    """Project the network of x onto its ball. Inside it, nothing moves.

    `flat` is scratch, and `layers` are its views.
    """
    centred, euclidean, bound, scale, shift = ball
    for p in range(len(flat)):
        flat[p] = theta[p]
    if centred:
        _change_inputs(layers.first, dim, 2.0, -1.0)
    _change_output(layers.outer, scale, shift)
    squares, outside = 0.0, False
    if euclidean:
        for p in range(len(flat)):
            squares += np.float64(flat[p]) ** 2
        outside = squares > bound * bound
    else:
        for p in range(len(flat)):
            outside |= abs(flat[p]) > bound
    if not outside:
        return
    for p in range(len(flat)):
        if euclidean:
            flat[p] *= bound / math.sqrt(squares)
        elif abs(flat[p]) > bound:
            flat[p] = math.copysign(bound, flat[p])
    if centred:
        _change_inputs(layers.first, dim, 0.5, 0.5)
    _change_output(layers.outer, 1 / scale, -shift / scale)
    for p in range(len(flat)):
        theta[p] = flat[p]


def _compile() -> Callable[..., Any]:
    # numba keys its disk cache on this file and on the closure, but not on the files it inlines.
    files = sorted(Path(__file__).parent.glob("*.py"))
    sources = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()

    def descend(
        state: np.ndarray,
        views: tuple[Layers, Layers],
        live: np.ndarray,
        schedule: np.ndarray,
        constants: np.ndarray,
        kind: int,
        limits: Limits,
        ball: Bound,
        data: np.ndarray,
        scratch: Scratch,
    ) -> None:
        """Take one step for each row (step size, epsilon) of `schedule`.

        `state` stacks theta, Adam's two moments and room for the gradient, and `views` are of the
        first and last; `live` is 0 on the padding and 1 elsewhere; `constants` are the L2
        coefficient, 1 - beta1 and 1 - beta2.
        """
        _ = sources
        decay, forget1, forget2 = constants[0], constants[1], constants[2]
        theta, mean, square, gradient = state[0], state[1], state[2], state[3]
        for step in range(len(schedule)):
            for p in range(len(theta)):
                gradient[p] = 0
            add_gradient(views[1], views[0], kind, limits, data, scratch)
            size, epsilon = schedule[step, 0], schedule[step, 1]
            for p in range(len(theta)):
                g = live[p] * gradient[p] + decay * theta[p]
                mean[p] += forget1 * (g - mean[p])
                square[p] += forget2 * (g * g - square[p])
                theta[p] -= size * mean[p] / (np.sqrt(square[p]) + epsilon)
            _project(theta, gradient, views[1], data.shape[1] - 2, ball)

    kernel = njit(nogil=True, error_model="numpy")(descend)
    with suppress(RuntimeError):  # no folder is writable: compile in every process
        kernel.enable_caching()
    return kernel


descend = _compile()
