"""Any number of samples on a line, merged into a few thousand weighted points.

Each cell of [0,1] gets the two points of Gauss's rule for its samples, and at each of them the
value of the straight line that fits those samples best. For every function that is straight within
each cell, the sum of squares is then the same as before, less a constant. A smooth function's
curvature adds a term in the fourth power of the cell's length; plain bins would add its square.
"""

from collections.abc import Iterable

import numpy as np

from ratecli.arrays import Array
from ratecli.nets.losses import Loss

CELLS = 2048
MERGED_ROWS = 2 * CELLS
_ONE_POINT = 1e-10  # a variance, in squared cells, below which a cell's samples stand as one


def merged(blocks: Iterable[tuple[Array, Array]]) -> Loss:
    """From the samples' x and y, of which it holds only one block at a time."""
    sums, square = np.zeros((6, CELLS)), 0.0
    shift = None  # of y, whose spread an offset would drown
    for x, y in blocks:
        cells = np.minimum(CELLS * x[:, 0], CELLS - 1).astype(np.intp)
        t, y = CELLS * x[:, 0] - cells, y - (shift := y[0] if shift is None else shift)
        terms = None, t, t * t, t * t * t, y, t * y
        sums += [np.bincount(cells, term, CELLS) for term in terms]
        square += np.sum(y * y)
    counts = sums[0, cells := np.flatnonzero(sums[0])]
    centre, second, third, level, product = sums[1:, cells] / counts
    variance = second - centre**2
    is_spread = variance > _ONE_POINT
    variance = np.where(is_spread, variance, 1)
    lean = is_spread * (third - 3 * centre * second + 2 * centre**3) / (2 * variance)
    reach = np.sqrt(variance + lean**2)
    offsets = is_spread * (lean + np.outer([-1, 1], reach))
    weights = counts / counts.sum() * (1 + np.outer([1, -1], lean / reach)) / 2
    values = shift + level + offsets * (product - centre * level) / variance
    points = (cells + centre + offsets) / CELLS
    mean = sums[4].sum() / counts.sum()
    moments = shift + mean, np.sqrt(max(0, square / counts.sum() - mean**2))
    return Loss(points.T.reshape(-1, 1), values.T.ravel(), weights.T.ravel(), moments=moments)
