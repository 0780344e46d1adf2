"""Any number of samples on a line, merged into a few thousand weighted points.

Each cell of [0,1] gets the two points of Gauss's rule for its samples, and at each of them the
value of the straight line that fits those samples best. For every function that is straight within
each cell, the sum of squares is then the same as before, less a constant. A smooth function's
curvature adds a term in the fourth power of the cell's length; plain bins would add its square.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ratecli.arrays import Array
from ratecli.nets.losses import Loss

CELLS = 2048
_ONE_POINT = 1e-10  # a variance, in squared cells, below which a cell's samples stand as one


def merged(blocks: Iterable[tuple[Array, Array]]) -> Loss:
    """Merge the samples' x and y into cells, holding only one block at a time."""
    sums, square, shift = np.zeros((6, CELLS)), 0.0, None
    for x, y in blocks:
        shift = y[0] if shift is None else shift  # or an offset would drown the spread of y
        sums += _sums(x, y - shift, 1.0, CELLS)
        square += np.sum((y - shift) ** 2)
    count, loss = sums[0].sum(), _points(sums)
    mean = sums[4].sum() / count
    moments = shift + mean, np.sqrt(max(0, square / count - mean**2))
    return replace(loss, y=loss.y + shift, moments=moments)


def coarsened(loss: Loss, cells: int) -> Loss:
    """Merge it into fewer cells. If they divide `CELLS`, that is as if from the samples."""
    moments = loss.moments or (loss.y.mean(), loss.y.std())
    found = _points(_sums(loss.x, loss.y - moments[0], loss.weights, cells))
    return replace(found, y=found.y + moments[0], moments=moments)


def _sums(x: Array, y: Array, weights: Array | float, count: int) -> Array:
    """Sum 1, t, t^2, t^3, y and t y in each cell, where t goes from 0 to 1 across it."""
    cells = np.minimum(count * x[:, 0], count - 1).astype(np.intp)
    t, one = count * x[:, 0] - cells, np.broadcast_to(weights, len(y))
    first = one * t
    terms = one, first, first * t, first * t * t, one * y, first * y
    return np.array([np.bincount(cells, term, count) for term in terms])


def _points(sums: Array) -> Loss:
    mass = sums[0, cells := np.flatnonzero(sums[0])]
    centre, second, third, level, product = sums[1:, cells] / mass
    is_spread = (variance := second - centre**2) > _ONE_POINT
    variance = np.where(is_spread, variance, 1)
    lean = is_spread * (third - 3 * centre * second + 2 * centre**3) / (2 * variance)
    reach = np.sqrt(variance + lean**2)
    offsets = is_spread * (lean + np.outer([-1, 1], reach))  # (2, cells)
    weights = mass / mass.sum() * (1 + np.outer([1, -1], lean / reach)) / 2
    values = level + offsets * (product - centre * level) / variance
    points = (cells + centre + offsets) / sums.shape[1]
    return Loss(points.T.reshape(-1, 1), values.T.ravel(), weights.T.ravel())
