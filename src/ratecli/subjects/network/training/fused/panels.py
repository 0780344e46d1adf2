"""Matrix products, a panel of ROWS vectors at a time.

With two registers to a vector, a panel, one more vector and a factor fill AVX2's sixteen.
"""

from typing import TypeAlias

import numpy as np
from numba import njit

from ratecli.subjects.network.training.fused.lanes import Vector, load, spread, store

ROWS = 6

Panel: TypeAlias = tuple[Vector, ...]

_inline = njit(forceinline=True, _nrt=False)


@_inline
def filled(v: Vector) -> Panel:
    return v, v, v, v, v, v


@_inline
def take(a: np.ndarray, i: int, j: int) -> Panel:
    """The panel that starts at a[i, j]."""
    top = load(a, i, j), load(a, i + 1, j), load(a, i + 2, j)
    return top + (load(a, i + 3, j), load(a, i + 4, j), load(a, i + 5, j))  # noqa: RUF005


@_inline
def put(a: np.ndarray, i: int, j: int, panel: Panel) -> None:
    for row in range(ROWS):
        store(a, i + row, j, panel[row])


@_inline
def add_product(panel: Panel, a: np.ndarray, i: int, b: np.ndarray, j: int, count: int) -> Panel:
    """Add the panel at [i, j] of a[:, :count] @ b[:count]."""
    p, q, r, s, t, u = panel
    for k in range(count):
        row = load(b, k, j)
        p += spread(a, i, k) * row
        q += spread(a, i + 1, k) * row
        r += spread(a, i + 2, k) * row
        s += spread(a, i + 3, k) * row
        t += spread(a, i + 4, k) * row
        u += spread(a, i + 5, k) * row
    return p, q, r, s, t, u
