"""Projected Adam for one depth-2 network, compiled: forward, backward and update in one loop.

Neurons lie along the vector lanes, and samples go by in tiles that stay in the cache. The
parameters `theta` are one (d + 3, padded width) array:

    rows 0..d-1  hidden weights      row d + 1  output weights
    row d        hidden biases       row d + 2  the output bias, in column 0
"""

import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from ratecli.training.fused.formulas import activate
from ratecli.training.fused.lanes import Vector, lane_count, load, store, total, zero

TILE = 32  # samples; even

# Values and slopes (blocks, TILE, lanes), output terms (TILE, lanes), factors (d + 1, TILE).
Scratch = tuple[np.ndarray, ...]

_inline = njit(forceinline=True, error_model="numpy")


@_inline
def _forward(
    theta: np.ndarray, j: int, kind: int, tile: np.ndarray, values: np.ndarray, slopes: np.ndarray
) -> None:
    """Fill `values` and `slopes`, both (TILE, lanes), for the neurons from j on."""
    dim = theta.shape[0] - 3
    for i in range(0, TILE, 2):
        even = odd = load(theta, dim, j)
        for k in range(dim):
            weight = load(theta, k, j)
            even += tile[k, i] * weight
            odd += tile[k, i + 1] * weight
        store(values, i, 0, even)
        store(values, i + 1, 0, odd)
    for i in range(TILE):
        value, slope = activate(kind, load(values, i, 0))
        store(values, i, 0, value)
        store(slopes, i, 0, slope)


@_inline
def _tile_sum(rows: np.ndarray, factors: np.ndarray, k: int) -> Vector:
    """The sum over a tile of factors[k, i] * rows[i], in two chains to hide latency."""
    even = odd = zero(rows)
    for i in range(0, TILE, 2):
        even += factors[k, i] * load(rows, i, 0)
        odd += factors[k, i + 1] * load(rows, i + 1, 0)
    return even + odd


@njit(error_model="numpy", _nrt=False)
def _gradient(
    gradient: np.ndarray,
    theta: np.ndarray,
    kind: int,
    truncate: float,
    data: np.ndarray,
    scratch: Scratch,
) -> None:
    """Write the gradient of the weighted squared error.

    `data` is (tiles, d + 2, TILE): the inputs, then y, then twice each sample's weight.
    """
    values, slopes, terms, factors = scratch
    dim, lanes = theta.shape[0] - 3, lane_count(theta)
    gradient[:] = 0
    for tile in data:
        terms[:] = 0
        for block in range(len(values)):
            _forward(theta, block * lanes, kind, tile, values[block], slopes[block])
            outer = load(theta, dim + 1, block * lanes)
            for i in range(TILE):
                store(terms, i, 0, load(terms, i, 0) + outer * load(values[block], i, 0))

        for i in range(TILE):
            factors[dim, i] = total(load(terms, i, 0))
        for i in range(TILE):
            output = factors[dim, i] + theta[dim + 2, 0]
            residual = tile[dim + 1, i] * (output - tile[dim, i])
            factors[dim, i] = 0 if abs(output) > truncate else residual
        for i in range(TILE):
            gradient[dim + 2, 0] += factors[dim, i]
        for k in range(dim):
            for i in range(TILE):
                factors[k, i] = factors[dim, i] * tile[k, i]

        for block in range(len(values)):
            j = block * lanes
            outer = load(theta, dim + 1, j)
            for k in range(dim + 1):
                change = outer * _tile_sum(slopes[block], factors, k)
                store(gradient, k, j, load(gradient, k, j) + change)
            change = _tile_sum(values[block], factors, dim)
            store(gradient, dim + 1, j, load(gradient, dim + 1, j) + change)


@_inline
def _change_inputs(theta: np.ndarray, scale: float, shift: float) -> None:
    """Turn a network of u = scale * x + shift into the same network of x."""
    dim = theta.shape[0] - 3
    for k in range(dim):
        for j in range(theta.shape[1]):
            theta[dim, j] += shift * theta[k, j]
            theta[k, j] *= scale


@_inline
def _project(
    theta: np.ndarray, raw: np.ndarray, centred: bool, euclidean: bool, bound: float
) -> None:
    """Project the network of x onto its ball. `raw` is scratch; inside the ball, nothing moves."""
    flat, source = raw.reshape(-1), theta.reshape(-1)
    for p in range(len(flat)):
        flat[p] = source[p]
    if centred:
        _change_inputs(raw, 2.0, -1.0)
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
        _change_inputs(raw, 0.5, 0.5)
    for p in range(len(flat)):
        source[p] = flat[p]


def _compile() -> Callable[..., Any]:
    # numba keys its disk cache on this file and on the closure, but not on the files it inlines.
    files = sorted(Path(__file__).parent.glob("*.py"))
    sources = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()

    def descend(
        state: np.ndarray,
        live: np.ndarray,
        schedule: np.ndarray,
        constants: np.ndarray,
        kind: int,
        truncate: float,
        ball: tuple[bool, bool, float],
        data: np.ndarray,
        scratch: Scratch,
    ) -> None:
        """Take one step for each row (step size, epsilon) of `schedule`.

        `state` stacks theta, Adam's two moments and room for the gradient; `live` is 0 on the
        padding and 1 elsewhere; `constants` are the L2 coefficient, 1 - beta1 and 1 - beta2;
        `ball` is whether the inputs are centred, whether the norm is Euclidean, and the bound.
        """
        _ = sources
        decay, forget1, forget2 = constants[0], constants[1], constants[2]
        flat, mask = state.reshape(4, -1), live.reshape(-1)
        theta, mean, square, gradient = flat[0], flat[1], flat[2], flat[3]
        for step in range(len(schedule)):
            _gradient(state[3], state[0], kind, truncate, data, scratch)
            size, epsilon = schedule[step, 0], schedule[step, 1]
            for p in range(len(theta)):
                g = mask[p] * gradient[p] + decay * theta[p]
                mean[p] += forget1 * (g - mean[p])
                square[p] += forget2 * (g * g - square[p])
                theta[p] -= size * mean[p] / (np.sqrt(square[p]) + epsilon)
            _project(state[0], state[3], ball[0], ball[1], ball[2])

    kernel = njit(nogil=True, error_model="numpy")(descend)
    with suppress(RuntimeError):  # no folder is writable: compile in every process
        kernel.enable_caching()
    return kernel


descend = _compile()
