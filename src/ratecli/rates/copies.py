"""Rows that repeat others add no information, so they must not narrow an interval."""

import numpy as np

from ratecli.arrays import Array, Index, Mask
from ratecli.rates.measurements import Measurements

_FEWEST_SIZES = 3  # at which two seeds must agree for one to be a copy
_COINCIDENCES = 3
_SIX_DIGITS, _UNLIKELY = 5e-6, 1e-3


def combined(*columns: Index | Array) -> Index:
    """An index that is equal exactly where all the columns are."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        key = np.unique(key * len(values) + codes, return_inverse=True)[1]
    return key


def clash(cell: Index, errors: Array) -> tuple[int, int] | None:
    """Two rows of one cell with different errors."""
    first = np.unique(cell, return_index=True)[1][cell]
    differing = np.flatnonzero(errors != errors[first])
    return (int(first[differing[0]]), int(differing[0])) if len(differing) else None


def without_copies(runs: Measurements) -> Measurements:
    """Each run once, in an order that does not depend on the file's."""
    keys = [runs.error, runs.size] if runs.seed is None else [runs.error, runs.size, runs.seed]
    runs = runs[np.lexsort(keys)]
    if runs.seed is None:
        return runs[_distinct_values(runs)]
    runs = runs[_starts(runs.seed, runs.size, runs.error)]
    return runs[_distinct_seeds(runs)]


def _starts(*columns: Array | Index) -> Mask:
    """The rows that differ from the one before."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return starts


def _distinct_values(runs: Measurements) -> Mask:
    """Without seeds, a tie is a copy unless rounding explains it."""
    keep = _starts(runs.size)
    edges = np.append(np.flatnonzero(keep), len(runs))
    # A copy may have lost digits, so a gap is a tie if it is far too small for chance.
    y, counts = np.log(runs.error), np.diff(edges)
    near = np.minimum(_SIX_DIGITS, _UNLIKELY * (y[edges[1:] - 1] - y[edges[:-1]]) / counts**2)
    keep[1:] |= np.diff(y) > np.repeat(near, counts)[1:]
    for k in np.unique(np.searchsorted(edges, np.flatnonzero(~keep), side="right")):
        rows = slice(edges[k - 1], edges[k])
        if pastes := _pastes_if_rounded(runs.error[rows]):
            keep[rows] = np.arange(edges[k] - edges[k - 1]) % pastes == 0
    return keep


def _distinct_seeds(runs: Measurements) -> Mask:
    """A seed that agrees with an earlier one at every size is a copy, unless by rounding."""
    assert runs.seed is not None
    r = np.cumsum(_starts(runs.seed)) - 1
    lengths = np.bincount(r)
    y = np.log(runs.error)
    prints = np.bincount(r, y) + 1j * np.bincount(r, np.sin(1e6 * (y + np.pi * np.log(runs.size))))
    keep = lengths < _FEWEST_SIZES
    keep[np.unique(prints, return_index=True)[1]] = True
    if keep.all() or _pastes_if_rounded(runs.error[runs.size == runs.size[0]]) == 1:
        return np.ones(len(runs), bool)
    return keep[r]


def _pastes_if_rounded(errors: Array) -> int | None:
    """How often one size's errors were pasted whole, if they are coarse enough to tie by chance.

    Coarse values show themselves by equal gaps, or by one value that is much commoner than others.
    """
    values, counts = np.unique(errors, return_counts=True)
    pastes = int(np.gcd.reduce(counts))
    gaps = np.unique(np.log(np.diff(values)).round(6), return_counts=True)[1]
    rounded = gaps.max(initial=0) >= _COINCIDENCES or counts.max() > _COINCIDENCES * pastes
    return pastes if rounded else None
