"""The gradient of the weighted squared error, compiled. `layout` describes the arrays.

With r the residuals times twice their weights, A a layer's inputs with a column of ones, and S the
output's derivative in the layer's sums, that layer's gradient is (r A)' S. Scaling A and not S is
cheaper in the first layer. The last hidden layer's S leaves out the output weights, which are
applied once a step and not once a sample.
"""

import numpy as np
from numba import njit

from ratecli.subjects.network.training.fused.formulas import RELU, TANH, activate
from ratecli.subjects.network.training.fused.lanes import (
    if_greater,
    lane_count,
    load,
    spread,
    store,
    total,
    zero,
)
from ratecli.subjects.network.training.fused.layout import TILE, Layers, Scratch
from ratecli.subjects.network.training.fused.panels import ROWS, add_product, filled, put, take

Limits = tuple[float, float]  # between which the output is truncated

_inline = njit(forceinline=True, error_model="numpy", _nrt=False)
_apart = njit(error_model="numpy", _nrt=False)


@_inline
def _affine(inputs: np.ndarray, fan_in: int, layer: np.ndarray, sums: np.ndarray) -> None:
    for block in range(len(layer)):
        matrix, j = layer[block], block * lane_count(sums)
        for i in range(0, len(sums), ROWS):
            biases = filled(load(matrix, fan_in, 0))
            put(sums, i, j, add_product(biases, inputs, i, matrix, 0, fan_in))


@_inline
def _apply(kind: int, values: np.ndarray, slopes: np.ndarray, width: int) -> None:
    """The sums come in `slopes`. In `values`, ReLU would compile to a slow masked store."""
    for j in range(0, width, lane_count(values)):
        for i in range(len(values)):
            value, slope = activate(kind, load(slopes, i, j))
            store(values, i, j, value)
            store(slopes, i, j, slope)


@_apart
def _activate(kind: int, values: np.ndarray, slopes: np.ndarray, width: int) -> None:
    """Choosing the formula costs more than ReLU does, so the commonest have loops of their own."""
    if kind == RELU:  # noqa: SIM114 (the compiler must see each case apart)
        _apply(kind, values, slopes, width)
    elif kind == TANH:
        _apply(kind, values, slopes, width)
    else:
        _apply(kind, values, slopes, width)


@_inline
def _output(values: np.ndarray, outer: np.ndarray, outputs: np.ndarray) -> None:
    """Without the bias."""
    for i in range(0, len(values), 2):
        even = odd = zero(values)
        for block in range(len(outer) - 1):
            weights, j = load(outer, block, 0), block * lane_count(values)
            even += weights * load(values, i, j)
            odd += weights * load(values, i + 1, j)
        outputs[i], outputs[i + 1] = total(even), total(odd)


@_inline
def _residuals(tile: np.ndarray, bias: float, limits: Limits, factors: np.ndarray) -> None:
    """Turn the outputs in row d of `factors` into r, and fill the rows before with r x."""
    dim = len(tile) - 2
    for i in range(0, tile.shape[1], lane_count(tile)):
        output = load(factors, dim, i) + bias
        r = load(tile, dim + 1, i) * (output - load(tile, dim, i))
        r = if_greater(output, limits[1], 0.0, if_greater(limits[0], output, 0.0, r))
        store(factors, dim, i, r)
        for k in range(dim):
            store(factors, k, i, r * load(tile, k, i))


@_inline
def _add_output_gradient(
    outer: np.ndarray, factors: np.ndarray, dim: int, values: np.ndarray
) -> None:
    """The bias's is left spread over the lanes of its row."""
    lanes, blocks = lane_count(values), len(outer) - 1
    for block in range(blocks):
        u, v, w, j = load(outer, block, 0), zero(values), zero(values), block * lanes
        for i in range(0, len(values), 3):
            u += spread(factors, dim, i) * load(values, i, j)
            v += spread(factors, dim, i + 1) * load(values, i + 1, j)
            w += spread(factors, dim, i + 2) * load(values, i + 2, j)
        store(outer, block, 0, u + v + w)
    for i in range(0, factors.shape[1], lanes):
        store(outer, blocks, 0, load(outer, blocks, 0) + load(factors, dim, i))


@_inline
def _add_gradient(layer: np.ndarray, factors: np.ndarray, slopes: np.ndarray) -> None:
    for block in range(len(layer)):
        matrix, j = layer[block], block * lane_count(slopes)
        for k in range(0, len(matrix), ROWS):
            put(matrix, k, 0, add_product(take(matrix, k, 0), factors, k, slopes, j, len(slopes)))


@_inline
def _propagate(later: np.ndarray, transposed: np.ndarray, slopes: np.ndarray) -> None:
    """Turn a layer's slopes into its S, given the next layer's."""
    for block in range(len(transposed)):
        matrix, j, none = transposed[block], block * lane_count(slopes), zero(slopes)
        for i in range(0, len(slopes), ROWS):
            panel = add_product(filled(none), later, i, matrix, 0, len(matrix))
            for row in range(ROWS):
                store(slopes, i + row, j, panel[row] * load(slopes, i + row, j))


@_inline
def _weigh(values: np.ndarray, width: int, factors: np.ndarray, dim: int) -> None:
    """Turn a layer's values into r A."""
    for i in range(len(values)):
        for j in range(0, width, lane_count(values)):
            store(values, i, j, spread(factors, dim, i) * load(values, i, j))
        values[i, width] = factors[dim, i]


@_apart
def _transpose(theta: Layers, transposed: np.ndarray) -> None:
    layers, width, lanes = len(transposed), transposed.shape[2], lane_count(transposed)
    for layer in range(layers):
        for j in range(width):
            block, lane = divmod(j, lanes)
            scale = theta.outer[block, lane] if layer == layers - 1 else 1
            for k in range(width):
                transposed[layer, k // lanes, j, k % lanes] = (
                    scale * theta.inner[layer, block, k, lane]
                )


@_apart
def add_gradient(
    gradient: Layers, theta: Layers, kind: int, limits: Limits, data: np.ndarray, scratch: Scratch
) -> None:
    """`gradient` must be zero. A tile of `data` has the inputs, then y, then twice the weights."""
    values, slopes, factors, transposed = scratch
    dim, width, last = data.shape[1] - 2, transposed.shape[2], len(theta.inner)
    if not data.shape[2] == factors.shape[1] == TILE:  # never; but now their strides are constants
        return
    _transpose(theta, transposed)
    for t in range(len(data)):
        tile = data[t]  # iterating would hide that it is contiguous
        _affine(tile.T, dim, theta.first, slopes[0])
        for layer in range(last + 1):
            if layer:
                _affine(values[layer - 1], width, theta.inner[layer - 1], slopes[layer])
            _activate(kind, values[layer], slopes[layer], width)
        _output(values[last], theta.outer, factors[dim])
        _residuals(tile, theta.outer[-1, 0], limits, factors)
        _add_output_gradient(gradient.outer, factors, dim, values[last])
        for layer in range(last - 1, -1, -1):
            _weigh(values[layer], width, factors, dim)
            _add_gradient(gradient.inner[layer], values[layer].T, slopes[layer + 1])
            _propagate(slopes[layer + 1], transposed[layer], slopes[layer])
        _add_gradient(gradient.first, factors, slopes[0])

    hidden = gradient.inner[last - 1] if last else gradient.first
    for block in range(len(hidden)):
        for k in range(hidden.shape[1]):
            store(hidden[block], k, 0, load(hidden[block], k, 0) * load(theta.outer, block, 0))
    gradient.outer[-1, 0] = total(load(gradient.outer, len(hidden), 0))
