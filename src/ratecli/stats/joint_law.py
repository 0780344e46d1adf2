"""The law in two sizes, error = E + A a^-alpha + B b^-beta, with little heed to outliers."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from statistics import correlation
from typing import Any

import numpy as np

from ratecli.arrays import ROUND_OFF, Array, Index
from ratecli.errors import InputError, flag
from ratecli.stats.anomalies import MAD_TO_SD
from ratecli.stats.fit import Fit, Term
from ratecli.stats.intervals import Estimate
from ratecli.stats.regression import Method
from ratecli.stats.table import Axis, Table, combined, plain_size

STEEPEST = 20  # exponent. A term that falls faster is gone by the second size
_STARTS = np.geomspace(0.05, 8, 10)  # exponents
_TRIED = 3  # of the best pairs of those
_MOST_POINTS = 2000  # from which a start is chosen
_TIED = 0.99  # the correlation of the log sizes, beyond which their effects cannot be told apart
_LEAST_EXPONENT, _LEAST_SHARE = 1e-3, 1e-6  # of a term that shows in the errors


@dataclass(frozen=True, eq=False)
class JointLaw:
    """The joint law takes positions x of shape (N, 2), and gives log errors.

    The parameters are the two exponents, the logs of the two terms at `centre`, and any floor.
    The last three are in units of exp(`unit`).
    """

    parameters: Array
    centre: Array
    unit: float

    @property
    def alphas(self) -> Array:
        return self.parameters[:2]

    @property
    def log_constants(self) -> Array:
        return self.parameters[2:4] + self.unit + self.alphas * self.centre

    @property
    def floor(self) -> float | None:
        return float(self.parameters[4] * np.exp(self.unit)) if len(self.parameters) > 4 else None

    def __call__(self, x: Array) -> Array:
        return self.unit + np.log(self._terms(x).sum(axis=1) + self.parameters[4:].sum())

    def tangents(self, x: Array) -> Array:
        """Return the derivatives of the log error in the parameters."""
        terms, floor = self._terms(x), np.ones((len(x), len(self.parameters) - 4))
        columns = np.hstack([(self.centre - x) * terms, terms, floor])
        return columns * np.exp(self.unit - self(x))[:, None]

    def _terms(self, x: Array) -> Array:
        return np.exp(np.clip(self.parameters[2:4] - self.alphas * (x - self.centre), -300, 300))


def fit_joint(x: Array, y: Array, has_floor: bool) -> tuple[JointLaw, float]:
    """Return the law, and the residual near which its loss turns smoothly from square to linear."""
    from scipy.optimize import least_squares, nnls

    def law(parameters: Array) -> JointLaw:
        return JointLaw(parameters, x.mean(axis=0), float(y.min()))

    def descend(start: Array, turn: float) -> tuple[float, Array]:
        found = np.errstate(all="ignore")(least_squares)(
            lambda p: law(p)(x) - y,
            start,
            lambda p: law(p).tangents(x),
            bounds=(
                [0, 0, -np.inf, -np.inf, 0][: len(start)],
                [STEEPEST] * 2 + [np.inf] * (len(start) - 2),
            ),
            loss="soft_l1",
            f_scale=turn,
            x_scale="jac",
            ftol=1e-12,
            xtol=1e-12,
            gtol=1e-14,
            max_nfev=200,
        )
        return found.cost, found.x

    def turn_at(parameters: Array) -> float:
        """Estimate the noise without the least residuals, as the fit has made that many small."""
        residuals = np.sort(abs(law(parameters)(x) - y))[len(parameters) // 2 :]
        return max(MAD_TO_SD * float(np.median(residuals)), ROUND_OFF)

    some = slice(None, None, 1 + len(y) // _MOST_POINTS)
    starts = []
    for alphas in product(_STARTS, repeat=2):  # given these, the relative error is linear
        powers = np.exp(np.clip(np.multiply(alphas, x.mean(axis=0) - x[some]), -100, 100))
        columns = np.hstack([powers, np.ones((len(powers), int(has_floor)))])
        constants, misfit = nnls(columns * np.exp(y.min() - y[some, None]), np.ones(len(powers)))
        terms = np.maximum(constants[:2], 1e-3 / powers.max(axis=0))
        starts.append((misfit, [*alphas, *np.log(terms), *constants[2:] + 1e-6]))
    best = [np.array(start) for _, start in sorted(starts)[:_TRIED]]
    turn = turn_at(best[0])
    _, parameters = min((descend(start, turn) for start in best), key=lambda found: found[0])
    for _ in range(3):
        _, parameters = descend(parameters, turn := turn_at(parameters))
    return law(parameters), turn


# A table's exponents in two sizes, with their intervals.


@dataclass(frozen=True, eq=False)
class JointRegression(Fit):
    """A joint regression has two sizes. Its `axis`, `alpha` and range are those of the first."""

    def check(self) -> None:
        """Refuse runs that are too few for the law."""
        needed = 6 + self.options.floor
        if min(len(np.unique(column)) for column in self.x.T) < 3 or len(self.points) < needed:
            raise InputError(
                f"The joint law needs three values of each size, and {needed} different pairs. "
                f"Measure {self.label} at more, or fit one size at a time with {flag.by}."
            )

    @property
    def axes(self) -> tuple[Axis, Axis]:
        assert self.data.second is not None
        return self.data.axis, self.data.second.axis

    @cached_property
    def runs(self) -> Table:
        """Return the runs in the range that have an error. Equal rows count once."""
        data = self.data[self.options.in_range(self.data.size) & ~np.isnan(self.data.error)]
        keys = [*_sizes(data).T, data.error, *([] if data.seed is None else [data.seed])]
        return replace(data[np.unique(combined(*keys), return_index=True)[1]], evidence={})

    @cached_property
    def pairs(self) -> Array:
        """Return each run's sizes, as two columns."""
        return _sizes(self.runs)

    @cached_property
    def x(self) -> Array:
        return self.position(self.pairs)

    def position(self, sizes: Array) -> Array:
        return np.column_stack([a.position(own) for a, own in zip(self.axes, sizes.T, strict=True)])

    @cached_property
    def points(self) -> Array:
        """Return the different pairs of sizes."""
        return self.pairs[np.unique(self._point, return_index=True)[1]]

    @cached_property
    def means(self) -> Array:
        """Return the geometric mean of the errors at each point."""
        return np.exp(np.bincount(self._point, np.log(self.runs.error)) / self._counts)

    @property
    def repeats(self) -> int:
        return int(self._counts.max())

    @property
    def surface(self) -> JointLaw:
        return self._fitted[0]

    @cached_property
    def law(self) -> None:
        """Return None, since there is no law in one size, and so nothing that follows from one."""

    @cached_property
    def local_orders(self) -> Array:
        return np.empty(0)

    @cached_property
    def sizes(self) -> list[Any]:
        return [list(map(plain_size, pair)) for pair in self.points.tolist()]

    @property
    def ends(self) -> list[tuple[float, float]]:
        return [(min(sizes), max(sizes)) for sizes in zip(*self.sizes, strict=True)]

    @cached_property
    def errors(self) -> list[float]:
        return self.means.tolist()

    @cached_property
    def estimate(self) -> Estimate:
        return self.terms[0].estimate

    @property
    def alpha(self) -> float:
        return self.estimate.value

    @property
    def constant(self) -> float | None:
        return self.terms[0].constant

    @property
    def floor(self) -> float | None:
        return self.surface.floor

    @cached_property
    def scatter(self) -> float:
        """Return the root mean square of the points' log errors about the law."""
        return float(np.sqrt(np.mean(self._misfits**2)))

    @cached_property
    def terms(self) -> list[Term]:
        constants = np.exp(np.minimum(self.surface.log_constants, 700)).tolist()
        estimates = [
            self.linear(alpha, np.eye(5)[k]) if self._shows[k] else Estimate(float(alpha))
            for k, alpha in enumerate(self.surface.alphas)
        ]
        return list(map(Term, self.axes, estimates, constants))

    @cached_property
    def allocation(self) -> Estimate:
        """Estimate the power of the sizes' product with which the first size had best grow."""
        alpha, beta = self.surface.alphas
        if not self.can_balance:
            return Estimate(float(beta / (alpha + beta or math.inf)))
        total = alpha + beta
        return self.linear(beta / total, np.array([-beta, alpha, 0, 0, 0]) / total**2)

    @property
    def can_balance(self) -> bool:
        """Say whether both terms show and can be told apart, as the allocation needs."""
        return all(self._shows) and not self.tied

    @cached_property
    def _shows(self) -> list[bool]:
        """Say whether each exponent is within its bounds, and its term lasts to a second size."""
        later, alphas = self.x > self.x.min(axis=0), self.surface.alphas
        shares = np.max(self._tangents[:, 2:4] * later, axis=0)
        inside = (alphas > _LEAST_EXPONENT) & (alphas < STEEPEST - _LEAST_EXPONENT)
        return list(inside & (shares > max(self.scatter / 2, _LEAST_SHARE)))

    def linear(self, value: float, gradient: Array) -> Estimate:
        """Estimate a function of the parameters, from its value and its gradient in them."""
        parts = gradient[: len(self.surface.parameters)] @ self._influence
        if self.tied or not ROUND_OFF < (stderr := float(np.linalg.norm(parts))) < math.inf:
            return Estimate(float(value))
        if self._seed is None:  # a few points may decide it, and then it is known as poorly
            shares = np.square(gradient[: len(self.surface.parameters)] @ self._response)
            df = min(
                len(parts) - len(self.surface.parameters), shares.sum() ** 2 / (shares @ shares)
            )
            return Estimate(float(value), stderr, float(df))
        found = Estimate(float(value), stderr, len(parts) - 1.0)
        if not 1 < (count := self.options.first_repeats or 0) < len(parts):
            return found
        first = Estimate(0, float(np.std(parts[:count], ddof=1)) * math.sqrt(len(parts)), count - 1)
        return found.after(first, 1, self.level)

    @cached_property
    def method(self) -> Method:
        return "HC3" if self._seed is None else "per-seed t"

    @cached_property
    def tied(self) -> bool:
        return abs(correlation(*self.position(self.points).T.tolist())) > _TIED

    @cached_property
    def _point(self) -> Index:
        return combined(*self.x.T)

    @cached_property
    def _counts(self) -> Index:
        return np.bincount(self._point)

    @cached_property
    def _misfits(self) -> Array:
        return np.log(self.means) - self.surface(self.position(self.points))

    @cached_property
    def _seed(self) -> Index | None:
        """Return each run's seed, numbered from 0, if seeds are followed across most points."""
        if self.runs.seed is None:
            return None
        _, seed, counts = np.unique(self.runs.seed, return_inverse=True, return_counts=True)
        return seed if len(counts) > 1 and 2 * counts.min() > len(self.points) else None

    @cached_property
    def _fitted(self) -> tuple[JointLaw, float]:
        return fit_joint(self.x, np.log(self.runs.error), self.options.floor)

    @cached_property
    def _residuals(self) -> Array:
        return np.log(self.runs.error) - self.surface(self.x)

    @cached_property
    def _tangents(self) -> Array:
        return self.surface.tangents(self.x)

    @cached_property
    def _response(self) -> Array:
        """Return how each parameter responds to each run's pull."""
        tangents, softened = self._tangents, self._softened**1.5
        scales = np.linalg.norm(tangents, axis=0) + 1e-100  # a faint term must not be dropped
        inverse = np.linalg.pinv(tangents / scales * softened[:, None], rtol=1e-12)
        return inverse / scales[:, None] / softened

    @cached_property
    def _softened(self) -> Array:
        """Return a weight of 1 for a run on the law, and less for one that is far from it."""
        return (1 + (self._residuals / self._fitted[1]) ** 2) ** -0.5

    @cached_property
    def _pulls(self) -> Array:
        """Return the residuals, with those of outliers cut short."""
        return self._residuals * self._softened

    @cached_property
    def _influence(self) -> Array:
        """Return how far each parameter would move without each run, or without each seed."""
        if (seed := self._seed) is not None:
            moves = np.array([np.bincount(seed, row * self._pulls) for row in self._response])
            return moves / math.sqrt(1 - 1 / moves.shape[1])
        leverages = np.sum(self._tangents * self._response.T, 1) * self._softened**3
        return self._response * self._pulls / np.maximum(1 - leverages, ROUND_OFF)


def _sizes(runs: Table) -> Array:
    assert runs.second is not None
    return np.column_stack([runs.size, runs.second.size])
