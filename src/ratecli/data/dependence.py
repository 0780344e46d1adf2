"""Rows that depend on each other, for which a random split would reward remembering.

Copies stay together. For all else there is one test: a quick model is fitted on random folds, and
on folds of whole blocks. Blocks are stretches of the file, the values of a repeated column, or
clusters of near copies. If they give a clearly higher error, only the user can say which is meant.
"""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.ensemble import ExtraTreesRegressor

from ratecli.arrays import Array, Index, stream
from ratecli.data.encoding import Encoding

_FOLDS, _STRETCHES, _STRETCH = 5, 30, 100  # the quick model gets so many stretches of rows
_CLEARLY, _DEVIATIONS = 1.25, 3  # a ratio of errors, and the standard errors of their difference
_SLIGHT = 0.003  # an error, as a share of the variance, that makes no ratio worth telling
_MANY = 20  # values, beyond which a column may name subjects and not categories
_MOST_ROWS, _MOST_AXES = 50_000, 12  # in which near copies are sought


class OtherSplit(NamedTuple):
    flag: str  # that would split by blocks
    random: float  # the quick model's mean squared error or error rate, on random rows
    blocks: float


def units(table: pd.DataFrame, y: Array, groups: pd.Series | None) -> Index | None:
    """Return a number that is equal for one group's rows and for copies, if there are any."""
    copies = _copies(table, y)
    if groups is None:
        return copies
    codes = pd.factorize(groups)[0]
    codes = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
    if copies is None:
        return codes
    joined = _components(codes, codes.max() + 1 + copies)[codes]
    return joined if np.bincount(joined).max() < len(codes) / 4 else codes


def _copies(table: pd.DataFrame, y: Array) -> Index | None:
    """Give copies equal numbers, if rows agree in inputs, or in all, far more than by chance."""
    if any(cells.is_unique for _, cells in table.iloc[:, :_MOST_AXES].items()):
        return None
    rng = stream(0, "copies")
    for frame in table, table.assign(**{"\0": y}):
        found = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
        chance = np.zeros(len(y), np.uint64)
        for _, cells in frame.items():
            chance += pd.util.hash_array(
                chance + rng.permutation(pd.factorize(cells)[0]).astype("u8")
            )
        pairs, usual = (
            np.sum(np.bincount(k) ** 2) - len(y) for k in (found, pd.factorize(chance)[0])
        )
        if pairs > 2 * usual and (10 * found.max() > len(y) or usual < len(y)):
            return found
    return None


def _components(first: Index, second: Index) -> Index:
    size = max(first.max(), second.max()) + 1
    links = sparse.coo_array((np.ones(len(first)), (first, second)), (size, size))
    return sparse.csgraph.connected_components(links)[1]


def other_split(
    table: pd.DataFrame, y: Array, encoding: Encoding, has_classes: bool
) -> OtherSplit | None:
    for flag, order, blocks, hidden in _ways(table, y, encoding) if len(y) >= 50 else ():
        if len(order) > _STRETCHES * _STRETCH:
            starts = np.linspace(0, len(order) - _STRETCH, _STRETCHES, dtype=int)
            order = order[np.ravel(starts[:, None] + np.arange(_STRETCH))]
        rows, own = table.iloc[order], y[order]
        shown = Encoding(tuple(one for one in encoding.inputs if one.name != hidden))
        rows = rows[[one.name for one in shown.inputs]]
        if blocks is None:  # within each class, since files are often sorted by it
            places = pd.Series(order).groupby(own * has_classes).rank(pct=True).to_numpy()
            folds = np.ceil(_FOLDS * places)
        else:
            folds = pd.factorize(blocks[order])[0] % _FOLDS
        if found := _compared(shown.fitted(rows)(rows), own, folds, has_classes):
            return OtherSplit(flag, *found)
    return None


def _ways(
    table: pd.DataFrame, y: Array, encoding: Encoding
) -> Iterator[tuple[str, Index, Index | None, str]]:
    """Yield a flag, an order of the rows, their blocks, and a column to hide from the model."""
    head = table.head(_MOST_ROWS)
    codes = {name: pd.factorize(cells)[0] for name, cells in head.iloc[:, :200].items()}
    repeated = {name: k for name, k in codes.items() if 3 < k.max() < len(head) / 2}
    runs = [name for name, k in repeated.items() if np.count_nonzero(np.diff(k)) < 1.1 * k.max()]
    if len(set(y)) <= _MANY or not (np.all(np.diff(y) >= 0) or np.all(np.diff(y) <= 0)):
        flag = f"--group {shlex.quote(runs[0])}" if runs else "--time order"
        yield flag, np.arange(len(y)), None, ""

    def left(name: str) -> float:
        groups = pd.Series(y[: len(head)]).groupby(repeated[name])
        return np.sum((y[: len(head)] - groups.transform("mean")) ** 2) / (
            len(head) - groups.ngroups
        )

    likeliest = min((k for k in repeated if repeated[k].max() >= _MANY), key=left, default=None)
    if likeliest and any(one.name != likeliest for one in encoding.inputs):
        blocks = repeated[likeliest]
        yield f"--group {shlex.quote(likeliest)}", np.argsort(blocks), blocks, likeliest
    plain = [one.name for one in encoding.inputs if not any(one[1:])]
    numbers = [k for k in plain if k in codes and codes[k].max() > len(head) / 2][:_MOST_AXES]
    if numbers and (clusters := _near_copies(head[numbers].rank().to_numpy())) is not None:
        yield "--group COLUMN", np.argsort(clusters), clusters, ""


def _near_copies(x: Array) -> Index | None:
    """Link the rows that are closer than all but a few would be if the columns were shuffled."""
    shuffled = stream(0, "near copies").permuted(x, axis=0)
    reach = np.quantile(KDTree(shuffled).query(shuffled[:2000], [2])[0], 0.05)
    distances, nearest = KDTree(x).query(x, 8, distance_upper_bound=reach + 1e-9)
    close = np.isfinite(distances)
    clusters = _components(np.nonzero(close)[0], nearest[close])
    return (
        clusters if close[:, 1].mean() > 0.3 and np.bincount(clusters).max() < len(x) / 20 else None
    )


def _compared(x: Array, y: Array, folds: Index, has_classes: bool) -> tuple[float, float] | None:
    """Return the errors on random folds and on these, if the second is clearly higher."""
    wanted = y.clip(*np.quantile(y, [0.01, 0.99]))[:, None]  # so that no few rows decide
    if has_classes:
        wanted = 1.0 * (y[:, None] == pd.Series(y).value_counts().index[:_MANY].to_numpy())
    x, guesses = (x - x.mean(0)) / (np.ptp(x, axis=0) + 1e-300), np.zeros((2, *wanted.shape))
    for guess, own in zip(guesses, (stream(0, "folds").permutation(folds), folds), strict=True):
        for held in (own == fold for fold in np.unique(own) if np.ptp(own)):
            model = ExtraTreesRegressor(15, max_features=min(x.shape[1], 30), random_state=0)
            model.fit(x[~held], wanted[~held].squeeze())
            guess[held] = model.predict(x[held]).reshape(held.sum(), -1)
    random, blocks = np.sum((guesses - wanted) ** 2, axis=2) + _SLIGHT * wanted.var(0).sum()
    luck = _DEVIATIONS * np.std(blocks - random) / len(y) ** 0.5
    if blocks.mean() <= max(_CLEARLY * random.mean(), random.mean() + luck):
        return None
    errors = (
        guesses.argmax(2) != wanted.argmax(1) if has_classes else (guesses - wanted)[..., 0] ** 2
    )
    return max(float(errors[0].mean()), 0.5 / len(y) * has_classes), float(errors[1].mean())
