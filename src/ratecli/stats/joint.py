"""A table's exponents in two sizes, with their intervals and the reasons to distrust them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from statistics import correlation
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from ratecli.arrays import ROUND_OFF, Array, Index
from ratecli.errors import InputError
from ratecli.stats.codes import Caution
from ratecli.stats.copies import combined
from ratecli.stats.intervals import Estimate
from ratecli.stats.joint_law import STEEPEST, JointLaw, fit_joint
from ratecli.stats.options import Options
from ratecli.stats.table import Axis, Table

_TIED = 0.99  # the correlation of the log sizes, beyond which their effects cannot be told apart
_LEAST_EXPONENT, _LEAST_SHARE = 1e-3, 1e-6  # of a term that shows in the errors
_VAGUE = 0.5  # of an exponent, as the half-width of its interval, beside a floor
_MISFIT_ALARM, _SLIGHT = 0.01, 0.01  # a p-value, and a misfit of the log error


class Term(NamedTuple):
    axis: Axis
    estimate: Estimate
    constant: float


@dataclass(frozen=True, eq=False)
class JointFit:
    """The table has a second size. A range applies to the first."""

    data: Table
    options: Options = field(default_factory=Options)

    def check(self) -> None:
        """Refuse runs that are too few for the law."""
        needed = 6 + self.options.floor
        if min(len(np.unique(column)) for column in self.x.T) < 3 or len(self.points) < needed:
            raise InputError(
                f"The joint law needs three values of each size, and {needed} different pairs. "
                f"Measure {self.label} at more, or fit one size at a time with --by."
            )

    @property
    def label(self) -> str:
        return self.data.label

    @property
    def level(self) -> float:
        return self.options.level

    @property
    def axes(self) -> tuple[Axis, Axis]:
        assert self.data.second is not None
        return self.data.axis, self.data.second.axis

    @cached_property
    def runs(self) -> Table:
        """Those in the range that have an error. Equal rows count once."""
        (low, high), data = self.options.limits, self.data
        data = data[(data.size >= low) & (data.size <= high) & ~np.isnan(data.error)]
        keys = [*_sizes(data).T, data.error, *([] if data.seed is None else [data.seed])]
        return data[np.unique(combined(*keys), return_index=True)[1]]

    @cached_property
    def sizes(self) -> Array:
        """Of each run, as two columns."""
        return _sizes(self.runs)

    @cached_property
    def x(self) -> Array:
        return self.position(self.sizes)

    def position(self, sizes: Array) -> Array:
        return np.column_stack([a.position(own) for a, own in zip(self.axes, sizes.T, strict=True)])

    @cached_property
    def points(self) -> Array:
        """The different pairs of sizes."""
        return self.sizes[np.unique(self._point, return_index=True)[1]]

    @cached_property
    def errors(self) -> Array:
        """The geometric mean at each point."""
        return np.exp(np.bincount(self._point, np.log(self.runs.error)) / self._counts)

    @property
    def repeats(self) -> int:
        return int(self._counts.max())

    @property
    def law(self) -> JointLaw:
        return self._fitted[0]

    @cached_property
    def scatter(self) -> float:
        """The root mean square of the points' log errors about the law."""
        return float(np.sqrt(np.mean(self._misfits**2)))

    @cached_property
    def terms(self) -> list[Term]:
        constants = np.exp(np.minimum(self.law.log_constants, 700)).tolist()
        estimates = [
            self.linear(alpha, np.eye(5)[k]) if self._shows(k) else Estimate(float(alpha))
            for k, alpha in enumerate(self.law.alphas)
        ]
        return list(map(Term, self.axes, estimates, constants))

    @cached_property
    def allocation(self) -> Estimate:
        """The power of the sizes' product with which the first should grow, for the least error."""
        alpha, beta = self.law.alphas
        if not self.can_balance:
            return Estimate(float(beta / (alpha + beta or math.inf)))
        total = alpha + beta
        return self.linear(beta / total, np.array([-beta, alpha, 0, 0, 0]) / total**2)

    @property
    def can_balance(self) -> bool:
        """Whether the allocation means anything."""
        return self._shows(0) and self._shows(1) and not self.tied

    def _shows(self, k: int) -> bool:
        """Whether the kth exponent is within its bounds, and its term lasts to a second size."""
        later = self.x[:, k] > self.x[:, k].min()
        share = self.law.tangents(self.x[later])[:, 2 + k].max()
        inside = _LEAST_EXPONENT < self.law.alphas[k] < STEEPEST - _LEAST_EXPONENT
        return bool(inside and share > max(self.scatter / 2, _LEAST_SHARE))

    def linear(self, value: float, gradient: Array) -> Estimate:
        """A function of the parameters, from its gradient in them."""
        parts = gradient[: len(self.law.parameters)] @ self._influence
        if self.tied or not ROUND_OFF < (stderr := float(np.linalg.norm(parts))) < math.inf:
            return Estimate(float(value))
        if self._seed is None:  # a few points may decide it, and then it is known as poorly
            shares = np.square(gradient[: len(self.law.parameters)] @ self._response)
            df = min(len(parts) - len(self.law.parameters), shares.sum() ** 2 / (shares @ shares))
            return Estimate(float(value), stderr, float(df))
        found = Estimate(float(value), stderr, len(parts) - 1.0)
        if not 1 < (count := self.options.first_repeats or 0) < len(parts):
            return found
        first = Estimate(0, float(np.std(parts[:count], ddof=1)) * math.sqrt(len(parts)), count - 1)
        return found.after(first, 1, self.level)

    @property
    def method(self) -> str:
        return "HC3" if self._seed is None else "per-seed t"

    @cached_property
    def tied(self) -> bool:
        return abs(correlation(*self.position(self.points).T.tolist())) > _TIED

    @cached_property
    def misfit_p(self) -> float | None:
        """Of an F test of the points' means against the repeats, or else of a smooth misfit."""
        noise = np.log(self.runs.error / self.errors[self._point])
        df = len(noise) - len(self.points)
        if (seed := self._seed) is not None:
            noise, df = (
                noise - (np.bincount(seed, noise) / np.bincount(seed))[seed],
                df - seed.max(),
            )
        spare = len(self.points) - len(self.law.parameters)
        if df < 1 or noise @ noise < ROUND_OFF**2:
            return self._smooth_misfit_p()
        ratio = self._counts @ self._misfits**2 / spare / (noise @ noise / df)
        return float(fdtrc(spare, df, ratio))

    def _smooth_misfit_p(self) -> float | None:
        """Whether a quadratic in the log sizes explains much of the runs' pulls."""
        (a, b), pulls = (self.x - self.x.mean(axis=0)).T, self._pulls
        tangents = self.law.tangents(self.x)
        columns = np.column_stack([tangents, np.ones_like(a), a, b, a * a, a * b, b * b])
        solution, _, rank, _ = np.linalg.lstsq(columns, pulls, rcond=1e-9)
        left = float(np.sum((pulls - columns @ solution) ** 2))
        if (df := len(a) - rank) < 1 or (added := rank - tangents.shape[1]) < 1 or not left:
            return None
        return float(fdtrc(added, df, max(pulls @ pulls - left, 0) / added / (left / df)))

    @cached_property
    def cautions(self) -> list[Caution]:
        return [*self.data.cautions, *self._doubts()]

    def _doubts(self) -> Iterator[Caution]:
        first, second = (axis.symbol for axis in self.axes)
        if lost := int(np.isnan(self.data.error).sum()):
            yield Caution("diverged", f"{lost:,} runs diverged, and are left out. Lower --lr.")
        if self.tied:
            yield Caution(
                "sizes-tied",
                f"{first} and {second} move together, so their exponents cannot be told apart, and "
                "have no intervals. Add runs in which one grows while the other does not.",
            )
            return
        for k, (axis, estimate, _) in enumerate(self.terms):
            if not self._shows(k):
                yield Caution(
                    "decay-not-established",
                    f"The errors do not fall as a power of {axis.symbol}, so its exponent means "
                    f"nothing. Add runs in which {axis.symbol} is what limits the error, or fit "
                    "the other size alone.",
                )
            elif (interval := estimate.interval(self.level)) is None:
                message = f"The errors follow the law exactly, so {axis.symbol} has no interval."
                yield Caution("no-interval", f"{message} If the table is random, add repeats.")
            elif interval[0] <= (_VAGUE * estimate.value if self.options.floor else 0):
                yield Caution(
                    "decay-not-established" if interval[0] <= 0 else "floor-unidentified",
                    f"These errors say little about the exponent in {axis.symbol}. Add runs in "
                    f"which {axis.symbol} is what limits the error.",
                )
        if self.misfit_p is None and self.scatter > _SLIGHT:
            message = "These runs are too few to show that the errors follow the law. Measure more."
            yield Caution("shape-untested", message)
        if self.misfit_p is not None and self.misfit_p < _MISFIT_ALARM and self.scatter > _SLIGHT:
            yield Caution(
                "irregular",
                f"The errors stray from the joint law by about {self.scatter:.0%}, which is more "
                "than their noise, so the exponents are averages over these sizes. "
                + ("Look at --plot." if self.options.floor else "Try --floor, and look at --plot."),
            )

    @cached_property
    def _point(self) -> Index:
        return combined(*self.x.T)

    @cached_property
    def _counts(self) -> Index:
        return np.bincount(self._point)

    @cached_property
    def _misfits(self) -> Array:
        return np.log(self.errors) - self.law(self.position(self.points))

    @cached_property
    def _seed(self) -> Index | None:
        """Each run's seed, numbered from 0, if seeds are followed across most of the points."""
        if self.runs.seed is None:
            return None
        _, seed, counts = np.unique(self.runs.seed, return_inverse=True, return_counts=True)
        return seed if len(counts) > 1 and 2 * counts.min() > len(self.points) else None

    @cached_property
    def _fitted(self) -> tuple[JointLaw, float]:
        return fit_joint(self.x, np.log(self.runs.error), self.options.floor)

    @cached_property
    def _response(self) -> Array:
        """How each parameter responds to each run's pull."""
        tangents, softened = self.law.tangents(self.x), self._softened**1.5
        scales = np.linalg.norm(tangents, axis=0) + 1e-100  # a faint term must not be dropped
        inverse = np.linalg.pinv(tangents / scales * softened[:, None], rtol=1e-12)
        return inverse / scales[:, None] / softened

    @cached_property
    def _softened(self) -> Array:
        """1 for a run on the law, and less for one that is far from it."""
        residuals = np.log(self.runs.error) - self.law(self.x)
        return (1 + (residuals / self._fitted[1]) ** 2) ** -0.5

    @cached_property
    def _pulls(self) -> Array:
        """The residuals, of which an outlier's is cut short."""
        return (np.log(self.runs.error) - self.law(self.x)) * self._softened

    @cached_property
    def _influence(self) -> Array:
        """How far each parameter would move without each run, or without each seed."""
        pulls = self._pulls
        if (seed := self._seed) is not None:
            moves = np.array([np.bincount(seed, row * pulls) for row in self._response])
            return moves / math.sqrt(1 - 1 / moves.shape[1])
        leverages = np.sum(self.law.tangents(self.x) * self._response.T, 1) * self._softened**3
        return self._response * pulls / np.maximum(1 - leverages, ROUND_OFF)


def _sizes(runs: Table) -> Array:
    assert runs.second is not None
    return np.column_stack([runs.size, runs.second.size])
