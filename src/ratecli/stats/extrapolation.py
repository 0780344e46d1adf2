"""The rule by which a curve is continued. docs/predicting.md gives its scores.

Real curves bend, so the fitted law counts only as far as the curve follows it. The rest of the
weight goes to the last sizes: to their slope as it dies away, and to floors fitted to them.
Where all that still misses what was measured, an `Anchor` mends it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ratecli.arrays import ROUND_OFF, Array
from ratecli.stats.law import Law, straight, with_floor
from ratecli.stats.regression import Regression
from ratecli.stats.trends import Anchor, Points, Trends

_BIN, _ANCHOR_BIN, _FINE_BIN = 0.2, 0.04, 0.02  # in log size: closer sizes are averaged
_WINDOWS = 2, 4, 8, 16, 64  # the factors in size, back from the last, to which a floor is fitted
_MOST_EVIDENCE = 10  # points. More are correlated, and so are counted as this many
_LAW_PRIOR = {False: 0.4, True: 0.8}  # that the fitted law holds; more if a floor was asked for
_BENT_RATIOS, _RECENT_RATIOS = np.geomspace(0.1, 1e4, 11), np.geomspace(0.01, 100, 9)
_DAMPINGS = np.linspace(1e-9, 1.5, 16)[:, None]  # powers of the size by which a slope may shrink
_FLOOR_PRIOR = 0.15  # of a floor's exact shape, beside those
_FADING = 2


class Mixture(NamedTuple):
    """The log error is a mixture of Student's distributions (rows) at each size (columns)."""

    weights: Array
    means: Array
    variances: Array


class Weighted(NamedTuple):
    trends: Trends
    weights: Array

    def exact(self) -> "Weighted":
        """Put all the weight on the first trend, which has no bend."""
        return self._replace(weights=np.eye(len(self.weights))[0])

    def bent(self) -> "Weighted":
        """Share the weight among all trends but the first."""
        weights = np.append(0, self.weights[1:] + 1e-300)
        return self._replace(weights=weights / weights.sum())

    def mean(self, t: Array) -> Array:
        return self.weights @ self.trends.at(t, 1)[0]

    def at(self, t: Array, count: float, share: float | Array) -> Mixture:
        """Return the trends' mixture at the positions t, with weights that sum to `share`."""
        return Mixture(np.outer(self.weights, share + 0 * t), *self.trends.at(t, count))


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """An extrapolation continues a curve to t: log(size / last size), negated for a step."""

    fit: Regression

    @property
    def law(self) -> Law:
        assert self.fit.law is not None
        return self.fit.law

    @property
    def df(self) -> float:
        return self._around_law.trends.df

    @property
    def law_share(self) -> float:
        """Return the weight of the fitted law itself, beyond the last size."""
        return self._law_weight * (1 - self.anchor.end_share)

    @property
    def _law_weight(self) -> float:
        return float(self._around_law.weights[0])

    def position(self, sizes: Array) -> Array:
        return np.log(sizes / self.fit.logs.sizes[-1]) * (-1 if self.fit.axis.step else 1)

    def size_at(self, t: float) -> float:
        return float(self.fit.logs.sizes[-1] * np.exp(-t if self.fit.axis.step else t))

    def mean(self, t: Array) -> Array:
        trend = self._trend(t)
        return trend + self.anchor.correction(t, trend)

    @cached_property
    def anchor(self) -> Anchor:
        logs, points = self.fit.logs, self._points
        each = self.position(logs.sizes), self.fit.centres, logs.counts.astype(float)
        t, y, counts = bins if len((bins := binned(*each, _ANCHOR_BIN))[0]) > 2 else each
        known = points.df or self.fit.options.deterministic
        noise = np.sqrt(points.squares / max(points.df, 1) / counts) if known else None
        return Anchor(t, y, self._trend(t), noise)

    def _trend(self, t: Array) -> Array:
        recent = self._recent_share(t)
        trend = recent * (self._damped.mean(self._inside(t)) + self._floors(self._inside(t))) / 2
        trend += (1 - recent) * self._bent.mean(t)
        return trend + self._law_weight * (self._around_law.exact().mean(t) - trend)

    def spread(self, t: Array) -> Mixture:
        """Return the log error's distribution, allowing for bends to come and seeds that differ."""
        count, rest = float(self.fit.logs.counts[-1]), 1 - self._law_weight
        recent = self._recent_share(t) / 2
        parts = (
            self._around_law.exact().at(t, count, self._law_weight),
            self._bent.at(t, count, rest * (1 - recent)),
            self._damped.at(self._inside(t), count, rest * recent),
        )
        weights, means, variances = map(np.vstack, zip(*parts, strict=True))
        if (levels := self._seed_levels) is not None and (slope := self.fit.estimate):
            x = self.fit.logs.x
            lever = x[-1] - x.mean() + t / (self.fit.axis.dim or 1)
            lever *= self.law.tangents(x[-1] + np.maximum(t, 0), x)[:, 1]  # but not of the floor
            variances += np.var(levels, ddof=1) / len(levels) + ((slope.stderr or 0) * lever) ** 2
        return Mixture(weights, means + self.anchor.correction(t, self._trend(t)), variances)

    def _recent_share(self, t: Array) -> Array:
        """Return the weight of the trends through the last sizes, which speak only for the end."""
        return np.exp(_FADING * np.minimum(t, 0)) * (t >= self._points.t[0]) * self._may_flatten

    @cached_property
    def _may_flatten(self) -> bool:
        """Say whether the curve may flatten.

        It may not if its slope has grown at every step. Without noise, it may not if the slope grew
        at the last step, or has settled.
        """
        slopes = np.diff(self._points.y) / np.diff(self._points.t)
        grew = (np.diff(slopes) * slopes[-1] > 0) & (slopes[0] * slopes[-1] > 0)
        if self.fit.options.deterministic:
            return bool(len(grew) and not (grew[-1] or self.fit.settled))
        return self.df >= 1 and not (len(grew) > 1 and grew.all())

    @cached_property
    def _bent(self) -> Weighted:
        """Return the bent trends, around a floor if the curve leans to one with sizes to spare."""
        leans = self._may_flatten and self.df > 3 and self._floor
        return (self._around(leans) if leans else self._around_law).bent()

    @property
    def _exactness(self) -> float:
        """Return a factor that favours bends: without noise, any departure is a bend."""
        return 1e4 if self.fit.options.deterministic else 1

    def _inside(self, t: Array) -> Array:
        return np.maximum(t, self._points.t[0])

    def _floors(self, t: Array) -> Array:
        return np.mean([law(t) for law in self._window_laws], axis=0)

    @cached_property
    def _window_laws(self) -> list[Law]:
        logs = self.fit.logs
        t, y, _ = binned(
            self.position(logs.sizes), self.fit.centres, logs.counts.astype(float), _FINE_BIN
        )
        if len(t) < 4:
            return [straight(*self._points[:2])]
        lengths = [max(4, int(np.sum(t >= -np.log(factor) - ROUND_OFF))) for factor in _WINDOWS]
        laws = {length: _levelling(t[-length:], y[-length:]) for length in set(lengths)}
        return [laws[length] for length in lengths]

    @cached_property
    def _points(self) -> Points:
        fit, logs = self.fit, self.fit.logs
        within, df = logs.y - logs.means[logs.k], len(logs.y) - len(logs.x)
        if (levels := self._seed_levels) is not None and df >= len(levels):
            within, df = within - levels[logs.r], df - len(levels) + 1
        each = self.position(logs.sizes), fit.centres, logs.counts.astype(float)
        bins = binned(*each, min(_BIN, -each[0][0] / _MOST_EVIDENCE))
        t, y, counts = bins if len(bins[0]) > 3 else each
        is_repeated = logs.design != "single" and not fit.options.deterministic
        return Points(t, y, counts, float(within @ within) * is_repeated, df if is_repeated else 0)

    @cached_property
    def _seed_levels(self) -> Array | None:
        """Return how far each seed lies above the others."""
        logs = self.fit.logs
        if logs.r is None or logs.design != "seeds":
            return None
        return np.bincount(logs.r, logs.y - logs.means[logs.k]) / np.bincount(logs.r)

    @cached_property
    def _floor(self) -> Law | None:
        """Return the law with a floor, against t, if the curve bends that way."""
        t, y = self._points.t, self._points.y
        return law if len(t) > 3 and (law := with_floor(t, y)).bends and law.alpha > 0 else None

    @cached_property
    def _around_law(self) -> Weighted:
        last, dim = self.fit.logs.x[-1], self.fit.axis.dim or 1
        return self._around(self.law, lambda t: last + t / dim)

    def _around(self, law: Law, on_axis: Callable[[Array], Array] = np.asarray) -> Weighted:
        """Return the trends around a law: first as it is, and then with ever more bend."""
        measured, holds = on_axis(self._points.t), _LAW_PRIOR[law.has_floor] / self._exactness
        trends = Trends(
            self._points,
            lambda t: law.tangents(on_axis(t), measured)[None],
            np.append(0, _BENT_RATIOS * self._exactness),
            base=lambda t: law(on_axis(t)),
        )
        prior = np.append(holds, np.full_like(_BENT_RATIOS, (1 - holds) / len(_BENT_RATIOS)))
        return Weighted(trends, trends.weights(prior[:, None]))

    @cached_property
    def _damped(self) -> Weighted:
        """Return the trends whose slopes die away, fitted mostly to the last sizes."""
        floors = [self._floor] if self._floor else []
        prior = [(1 - _FLOOR_PRIOR) / len(_DAMPINGS)] * len(_DAMPINGS)
        prior += [_FLOOR_PRIOR] * len(floors)

        def bases(t: Array) -> Array:
            damped = np.expm1(np.minimum(-_DAMPINGS * t, 100)) / _DAMPINGS
            shapes = np.vstack([damped, *(law(t) for law in floors)])
            return np.stack([np.ones_like(shapes), shapes], axis=-1)

        trends = Trends(self._points, bases, _RECENT_RATIOS * self._exactness, fading=_FADING)
        trust = min(1, _MOST_EVIDENCE / len(self._points.t))
        return Weighted(trends, trends.weights(np.array(prior), trust))


def _levelling(t: Array, y: Array) -> Law:
    """Fit a floor to the last sizes, as something that they approach.

    Four noisy points are often fitted best by a steep power that leaves a floor, and so explodes.
    """
    return law if (law := with_floor(t, y)).alpha >= 0 else straight(t, y)


def binned(t: Array, y: Array, counts: Array, width: float) -> tuple[Array, Array, Array]:
    """Return the means of t and y and the total counts, in bins that end at the last position."""
    bins = np.unique(np.ceil((t - t[-1]) / width - 1e-9), return_inverse=True)[1]
    totals = np.bincount(bins, counts).astype(float)
    return np.bincount(bins, t * counts) / totals, np.bincount(bins, y * counts) / totals, totals
