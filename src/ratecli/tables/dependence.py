"""What the values of a data set say about rows that depend on each other.

A random split would put such rows on both sides, and a model would be rewarded for remembering
them. Each test here is strict, so that independent rows pass.

Rows depend on each other if those that share a code, or the start of an id, have a response of
their own; if they lie in many tight clusters; if the response is a random walk along an input; or
if it drifts down the file together with an input or a sorted year.
"""

import math
from collections.abc import Sequence

import numpy as np

from ratecli.arrays import Array, Index, stream
from ratecli.tables.frames import MOST_CATEGORIES
from ratecli.tables.variables import Variable

_CROWDED = 10  # rows for each set of discrete inputs, from which repeats are only natural
_BY_CHANCE = 0.8  # of the distinct rows that shuffled columns give
_DRIFT = 0.8  # the correlation of neighbouring rows
_WALK = 1.2, 1.7  # about sqrt(2), the factor by which a walk's steps grow as their span doubles
_PROBES, _NEIGHBOURS = 200, 200
_CLUSTERED = (5, 0.45), (20, 0.15)  # a jump in the distance to neighbours, and a share of the rows
_MOST_ROWS = 20_000  # that a walk is sought in


def copies(inputs: Sequence[Variable], response: Variable) -> Index | None:
    """A number that is equal for the rows that must stay together, if there are any.

    Those are the rows with the same inputs, unless these are so few and discrete that they repeat
    by chance. Then they are only the rows that are plainly the same observation.
    """
    columns, rows = [one.values for one in inputs], len(response.values)
    if any(one.distinct == rows for one in inputs):
        return None
    if (count := (cell_of := cells(columns)).max() + 1) == rows:
        return None
    discrete = [one.values for one in inputs if one.is_discrete]
    if not discrete or cells(discrete).max() + 1 < count:  # the others may only restate them
        return cell_of
    by_chance = cells(list(map(stream(0, "copies").permutation, columns)))
    if rows < _CROWDED * count and (
        count < _BY_CHANCE * (by_chance.max() + 1) or _pairs(cell_of) > 2 * _pairs(by_chance) + 100
    ):
        return cell_of
    same = cells([cell_of, response.values])
    counts = np.bincount(same)
    if len(counts) > MOST_CATEGORIES and (times := np.gcd.reduce(counts)) > 1:
        return np.argsort(np.argsort(same, kind="stable")) // times  # every row was multiplied
    return same if _repeats_beyond_rounding(cell_of, same, response) else None


def cells(columns: Sequence[Array | Index]) -> Index:
    """Numbered in the order in which they first occur."""
    rows = np.column_stack(columns) + 0.0
    _, first, cell_of = np.unique(rows.view(f"V{rows[0].nbytes}")[:, 0], True, True)
    return np.argsort(np.argsort(first))[cell_of]


def _pairs(cell_of: Index) -> int:
    """Of rows in the same cell."""
    counts = np.bincount(cell_of)
    return int(counts @ (counts - 1)) // 2


def _repeats_beyond_rounding(cell_of: Index, same: Index, response: Variable) -> bool:
    """Rounding makes responses equal no more often than it leaves them one step apart."""
    if response.kind == "text" or not response.has_many_values:
        return False
    first = np.unique(same, return_index=True)[1]
    cell, y = cell_of[first], response.values[first]
    order, (values, counts) = np.lexsort((y, cell)), np.unique(y, return_counts=True)
    near = (np.diff(cell[order]) == 0) & (np.diff(y[order]) < 1.5 * np.diff(values).min())
    commonest = counts.max()  # as 0 may be
    return bool(np.sum(np.bincount(same) > 1) > 2 * near.sum() + commonest + MOST_CATEGORIES)


def joined(groups: Index, copies: Index) -> Index | None:
    """Groups that share a copy become one. None if that would leave hardly any."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = groups.max() + copies.max() + 2
    links = coo_array((np.ones(len(groups)), (groups, copies + groups.max() + 1)), (count, count))
    merged = np.unique(connected_components(links)[1][groups], return_inverse=True)[1]
    are_many = merged.max() >= MOST_CATEGORIES and np.bincount(merged).max() < len(groups) / 4
    return merged if are_many or merged.max() == groups.max() else None


def is_index(one: Variable) -> bool:
    """Whole numbers that all differ, where chance would have repeated some, or evenly spaced."""
    rows = len(one.known)
    if not (one.distinct == rows > MOST_CATEGORIES and one.is_whole):
        return False
    span = 2 * np.subtract(*np.quantile(one.known, [0.75, 0.25]))
    return bool(one.is_discrete or rows**2 / (2 * span) > 10)


def acts_as_code(one: Variable, response: Variable, inputs: Sequence[Variable]) -> bool:
    """Whether rows that share its value have a response of their own, as a subject's rows do.

    A table of effects looks the same, so the values must also be unlike a measurement's.
    """
    if not _has_own_response(one, response):
        return False
    stand_together = np.count_nonzero(np.diff(one.values)) < 1.1 * one.distinct
    return bool(stand_together or not one.is_discrete or _marks(one, inputs))


def shows_in_inputs(one: Variable, response: Variable, inputs: Sequence[Variable]) -> bool:
    """Whether such rows are alike in another input too, by which a model could know them."""
    return _has_own_response(one, response) and _marks(one, inputs)


def _marks(one: Variable, inputs: Sequence[Variable]) -> bool:
    others = (_contrast(k, one) for k in inputs if k is not one and k.has_many_values)
    return any(3 * within.mean() < between for within, between in others)


def _has_own_response(one: Variable, response: Variable) -> bool:
    if not (one.has_many_values and 2 * one.distinct <= len(one.values)):
        return False
    within, between = _contrast(response, one)
    luck = 5 * within.std() / math.sqrt(one.distinct)
    return bool(between > max(2 * within.mean(), within.mean() + luck, 0.3 * _spread(response)))


def _contrast(one: Variable, code: Variable) -> tuple[Array, float]:
    """How unlike rows with the same code are, and on average those with neighbouring codes."""
    shuffled = stream(0, "ties").permutation(len(code.values))
    order = shuffled[np.argsort(code.values[shuffled], kind="stable")]
    shared, unlike = np.diff(code.values[order]) == 0, _unlikeness(one, order)
    return unlike[shared], float(unlike[~shared].mean())


def _unlikeness(one: Variable, order: Index) -> Array:
    """Of each row and the next, in this order."""
    steps = np.diff(one.values[order])
    return (steps != 0).astype(float) if one.kind == "text" else steps**2


def _spread(one: Variable) -> float:
    """That of any two rows."""
    if one.kind == "text":
        return float(1 - np.sum((np.bincount(one.values.astype(int)) / len(one.values)) ** 2))
    return float(2 * one.values.var())


def drifts(one: Variable, along: Array) -> bool:
    """Whether neighbours in this order are clearly more alike than other rows."""
    unlike = _unlikeness(one, np.argsort(along, kind="stable")).mean()
    return bool(unlike < (1 - 4 / math.sqrt(len(along))) * _spread(one))


def walks(response: Variable, along: Variable) -> bool:
    """Whether the response is a random walk along an input, and no function of it plus noise.

    As a chord doubles, its distance from noise stays as it is, and that from a smooth function
    grows fourfold. That from a walk grows by sqrt(2), which must show three times running.
    """
    if "text" in (response.kind, along.kind) or 2 * along.distinct < len(along.values):
        return False
    stride = math.ceil(len(along.values) / _MOST_ROWS)
    x, first = np.unique(along.values[::stride], return_index=True)
    y = response.values[::stride][first]

    def off_the_chord(h: int) -> float:
        share = (x[h:-h] - x[: -2 * h]) / (x[2 * h :] - x[: -2 * h])
        return float(np.median(abs(y[: -2 * h] + share * (y[2 * h :] - y[: -2 * h]) - y[h:-h])))

    sizes = np.array([off_the_chord(1 << k) for k in range((len(y) // 25).bit_length())])
    like = (_WALK[0] * sizes[:-1] < sizes[1:]) & (sizes[1:] < _WALK[1] * sizes[:-1])
    return bool(np.any(like[:-2] & like[1:-1] & like[2:]))


def wandering(inputs: Sequence[Variable], response: Variable) -> Variable | None:
    """An input that drifts down the file with the response, where no sorting explains it."""
    in_order = [one for one in (response, *inputs) if one.is_sorted]
    if response in in_order or any(one.has_many_values for one in in_order):
        return None
    blocks = cells([np.zeros(len(response.values)), *(one.values for one in in_order)])

    def is_slow(values: Array) -> bool:
        rest = values - (np.bincount(blocks, values) / np.bincount(blocks))[blocks]
        return bool(rest[1:] @ rest[:-1] > _DRIFT * (rest @ rest))

    def turns(values: Array) -> bool:  # unlike the saw teeth of a grid
        ups, downs = (np.sum(sign * np.diff(values) > 0) for sign in (1, -1))
        return bool(4 * min(ups, downs) > max(ups, downs))

    found = (k for k in inputs if k.has_many_values and turns(k.values) and is_slow(k.values))
    return next(found, None) if is_slow(response.values) else None


def cluster_size(inputs: Sequence[Variable]) -> int | None:
    """Of the many tight clusters in which rows lie, if they do: near copies, or one subject's."""
    columns = [one.values for one in inputs if one.kind == "numbers" and one.has_many_values]
    if not columns:
        return None
    x = np.column_stack([(values - values.mean()) / np.ptp(values) for values in columns])
    x = x[np.unique(x @ stream(0, "clusters").random(len(columns)), return_index=True)[1]]
    if (count := min(len(x) // MOST_CATEGORIES, _NEIGHBOURS)) < 3:
        return None
    squares, nearest = np.einsum("ij,ij->i", x, x), []
    for probes in np.array_split(x[:: math.ceil(len(x) / _PROBES)], 1 + len(x) // 20_000):
        distances = np.partition(squares - 2 * probes @ x.T, count, axis=1)[:, : count + 1]
        nearest.append(np.sort(distances)[:, 1:] + np.sum(probes**2, axis=1)[:, None])
    jumps = np.diff(np.log(np.vstack(nearest).clip(1e-14)) / 2, axis=1)
    for factor, share in _CLUSTERED:
        if np.mean(clustered := jumps.max(axis=1) > math.log(factor)) > share:
            return 2 + int(np.median(jumps.argmax(axis=1)[clustered]))
    return None
