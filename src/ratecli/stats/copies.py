"""Rows that repeat others add no information, so they must not narrow an interval."""

import numpy as np

from ratecli.arrays import Array, Index, Mask
from ratecli.stats.table import Table

_FEWEST_SIZES = 3  # at which two seeds must agree for one to look like a copy
_SIX_DIGITS, _UNLIKELY = 5e-6, 1e-3


def combined(*columns: Index | Array) -> Index:
    """An index that is equal exactly where all the columns are."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        key = np.unique(key * len(values) + codes, return_inverse=True)[1]
    return key


def distinct(*columns: Index | Array) -> int:
    """The number of different rows that the columns make."""
    return int(combined(*columns).max()) + 1


def clash(cell: Index, errors: Array) -> tuple[int, int] | None:
    """Two rows of one cell with different errors."""
    first = np.unique(cell, return_index=True)[1][cell]
    differing = np.flatnonzero(errors != errors[first])
    return (int(first[differing[0]]), int(differing[0])) if len(differing) else None


def without_copies(runs: Table) -> Table:
    """Rows that are equal in every column count once. The order does not depend on the file's."""
    runs = runs[np.lexsort(_keys(runs))]
    keep = _starts(*_keys(runs))
    if runs.source and not keep.all():
        tied = np.flatnonzero(~keep | np.append(~keep[1:], False))
        cells = (column[runs.source.rows[tied]] for column in runs.source.other_columns)
        whole_rows = combined(np.cumsum(keep, dtype=np.int64)[tied], *cells)
        keep[tied[np.unique(whole_rows, return_index=True)[1]]] = True
    return runs[keep]


def suspects(runs: Table) -> int:
    """How many of the rows that `without_copies` kept look like copies all the same."""
    y = np.log(runs.error)
    if runs.seed is None:
        # A copy may have lost digits, so a gap counts as a tie if it is far too small for chance.
        edges = np.append(np.flatnonzero(first := _starts(runs.size)), len(runs))
        counts = np.diff(edges)
        near = np.minimum(_SIX_DIGITS, _UNLIKELY * (y[edges[1:] - 1] - y[edges[:-1]]) / counts**2)
        return int(np.sum(~first[1:] & (np.diff(y) <= np.repeat(near, counts)[1:])))
    seed = np.cumsum(_starts(runs.seed)) - 1
    mixed = np.sin(1e6 * (y + np.pi * np.log(runs.size)))
    curves = np.bincount(seed, y) + 1j * np.bincount(seed, mixed)  # equal only for equal curves
    original = np.bincount(seed) < _FEWEST_SIZES
    original[np.unique(curves, return_index=True)[1]] = True
    return int(np.sum(~(original[seed] & _starts(*_keys(runs)))))


def _keys(runs: Table) -> list[Array | Index]:
    return [runs.error, runs.size] if runs.seed is None else [runs.error, runs.size, runs.seed]


def _starts(*columns: Array | Index) -> Mask:
    """The rows that differ from the one before."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return starts
