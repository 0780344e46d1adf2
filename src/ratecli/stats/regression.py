"""One curve's exponent: error ~ constant * size^-alpha, or constant * step^alpha."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from ratecli.arrays import ROUND_OFF, Array
from ratecli.errors import InputError, flag
from ratecli.stats.anomalies import FLAT, end_slopes, final_rise, final_stall
from ratecli.stats.intervals import Estimate, jackknife, leading_weights, per_seed, welch
from ratecli.stats.law import Law, extrapolated, straight
from ratecli.stats.logs import Logs
from ratecli.stats.options import Options
from ratecli.stats.orders import Course, course, rounding_of
from ratecli.stats.series import Series
from ratecli.stats.shape import Shape, of_exact, of_noisy
from ratecli.stats.table import Axis, Table, plain_size, without_copies

Method = Literal[
    "per-seed t", "jackknife", "Welch", "HC3", "AR(1)", "least squares", "deterministic", "gains"
]
_SLOWER = 0.75  # of the exponent
_RERUN = 3  # times the scatter of repeats, as that of their means about the law


@dataclass(frozen=True, eq=False)
class Regression:
    """A regression fits one curve's measurements. Each property is computed when first read."""

    data: Table
    options: Options = field(default_factory=Options)
    floor_found: bool = field(default=False, kw_only=True)  # as opposed to asked for
    floor_unsure: bool = field(default=False, kw_only=True)  # whether that may be a false alarm

    @cached_property
    def plain(self) -> Self:
        """Return the fit as it would be without a floor that nobody asked for."""
        if not self.floor_found:
            return self
        options = replace(self.options, floor=False)
        return replace(self, options=options, floor_found=False, floor_unsure=False)

    @property
    def label(self) -> str:
        return self.data.label

    @property
    def axis(self) -> Axis:
        return self.data.axis

    @property
    def level(self) -> float:
        return self.options.level

    @cached_property
    def attempts(self) -> Table:
        """Return the rows within the range."""
        return self.data[self.options.in_range(self.data.size)]

    @cached_property
    def runs(self) -> Table:
        """Return the attempts that have an error, each counted once."""
        return without_copies(self.attempts[~np.isnan(self.attempts.error)])

    @cached_property
    def logs(self) -> Logs:
        logs = Logs.of(self.runs)
        if self.options.deterministic and len(noisy := logs.sizes[logs.squares > ROUND_OFF**2]):
            raise InputError(
                f"{self.label} has different errors at {self.axis.at(noisy)}, so it is not "
                f"deterministic. Drop {flag.deterministic}, or separate its curves with {flag.by}."
            )
        return logs

    def refit(self, runs: Table) -> Self:
        return replace(self, data=runs, options=replace(self.options, range=(None, None)))

    @cached_property
    def sizes(self) -> list[Any]:
        return list(map(plain_size, self.logs.sizes.tolist()))

    @property
    def repeats(self) -> int:
        """Count the seeds, or without them the most runs at a size."""
        logs = self.logs
        if logs.r is not None and logs.design == "seeds":
            return int(logs.r.max()) + 1
        return int(logs.counts.max(initial=0))

    @property
    def average(self) -> str:
        return "mean" if self.logs.is_counted else self.options.average

    @cached_property
    def centres(self) -> Array:
        return self.logs.centres(self.options.average)

    @cached_property
    def errors(self) -> list[float]:
        """Return the average error at each size. A lone error keeps its digits."""
        errors = np.exp(self.centres)
        lone = (self.logs.counts[self.logs.k] == 1) & (self.runs.error > 0)
        errors[self.logs.k[lone]] = self.runs.error[lone]
        return errors.tolist()

    @cached_property
    def local_orders(self) -> Array:
        """Return the exponent from each size to the next, of the distance from any floor."""
        return self._orders(self.law)

    @cached_property
    def course(self) -> Course:
        """Say where the local orders are heading, if nothing is random. It needs a law."""
        assert self.law is not None
        return self._course(self.law)

    def _course(self, law: Law) -> Course:
        rounding = rounding_of(np.array(self.errors)) / np.exp(law.distances(self.centres))
        return course(self.logs.x, self._orders(law), rounding, spent=law.bends)

    @property
    def settled(self) -> bool:
        return self.law is not None and self.course.settled

    def _orders(self, law: Law | None) -> Array:
        centres = law.distances(self.centres) if law else self.centres
        return (centres[:-1] - centres[1:]) / np.diff(self.logs.x)

    @cached_property
    def law(self) -> Law | None:
        x = self.logs.x
        if len(x) < self.options.fewest_sizes:
            return None
        if not self.options.is_power_law:
            law = self.options.family.fit(x, self.centres)
            # Without noise, the coarse sizes' higher-order terms are what spoils the floor.
            if self.options.deterministic and law.bends and not self._course(law).settled:
                return extrapolated(x, self.centres) or law
            return law
        return straight(x, self.centres, self._per_seed.value if self._per_seed else None)

    @cached_property
    def weights(self) -> Array | None:
        """Return how the exponent responds to each centre."""
        return self.law.exponent_weights(self.logs.x) if self.law else None

    @cached_property
    def method(self) -> Method:
        """Name the method that suits the table. Plain least squares gives no interval."""
        if self.options.deterministic:
            return "deterministic"
        if self._per_seed:
            return "per-seed t"
        if self._method_for_centres != "AR(1)" or self.weights is None:
            return self._method_for_centres
        uneven = self.series.hc3(self.weights) >= self.series.widest(self.weights, self.level)
        return "HC3" if uneven else "AR(1)"

    @cached_property
    def estimate(self) -> Estimate | None:
        if self.law is None:
            return None
        spread = self._per_seed or (None if self.weights is None else self.spread(self.weights))
        if spread is None or self.is_too_smooth or not ROUND_OFF < (spread.stderr or 0) < math.inf:
            return Estimate(self.law.alpha)
        found, first = replace(spread, value=self.law.alpha), self.first_stage
        if self.floor_unsure and self.plain.interval:
            found = found.down_to(self.plain.interval[0], self.level)
        return (
            found.after(first.estimate, first.repeats / self.repeats, self.level)
            if first
            else found
        )

    @cached_property
    def first_stage(self) -> Self | None:
        """Return the fit of the seeds that decided how many to run, if more followed."""
        if self.logs.r is None or not 0 < (count := self.options.first_repeats or 0) < self.repeats:
            return None
        return self.refit(self.runs[self.logs.r < count])

    @property
    def alpha(self) -> float | None:
        return self.law.alpha if self.law else None

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        return self.estimate.interval(self.level) if self.estimate else None

    @property
    def constant(self) -> float | None:
        """Return the law's constant, or None if there is no law or it is too large for a float."""
        return math.exp(self.law.log_constant) if self.law and self.law.log_constant < 709 else None

    @property
    def floor(self) -> float | None:
        return math.exp(self.law.log_floor) if self.law and self.law.has_floor else None

    @cached_property
    def shape(self) -> Shape:
        if self.law is None:
            return Shape()
        if self.options.deterministic:
            found = of_exact(self.logs, self.local_orders)
            return Shape() if self.floor and found.departure == "flattening" else found
        if self.options.average == "mean":  # the tests are made for mean logarithms
            return Regression(self.data, replace(self.options, average="log")).shape
        found = of_noisy(self.logs, self.law)
        if found.departure == "exponential" and self.data.settings.get("noise"):
            return replace(found, departure="steepening")  # under noise, no error outruns 1 / n
        if found.tested and not found.departure and self._ends_slower:
            return replace(found, departure="flattening")
        return found

    @property
    def _ends_slower(self) -> bool:
        """Say whether the last half of the curve falls clearly more slowly than the whole.

        Near a floor the noise shrinks, so the bend test, which the first sizes swamp, misses that.
        """
        if self.logs.design == "single" or not (self.options.is_power_law and self.interval):
            return False
        *_, half = self.end_slopes()
        highest = (half.interval(self.level) or (0, 0))[1]
        return half.value < _SLOWER * self.interval[0] and highest < self.interval[0] > 0

    @cached_property
    def correlation(self) -> float:
        """Return the residuals' correlation, if each size has one value; 0 if within chance."""
        if self.logs.design != "single" or self.options.deterministic or self.law is None:
            return 0.0
        return self.series.correlation if self.series.df > 1 else 0.0

    @property
    def is_too_smooth(self) -> bool:
        """Say whether an interval would rest on scatter about the law that is plainly no noise."""
        return self.method in ("AR(1)", "HC3") and self.series.is_smooth

    @cached_property
    def series(self) -> Series:
        assert self.law is not None
        span = np.linalg.qr(self.law.tangents(self.logs.x))[0]
        return Series(self.centres - self.law(self.logs.x), span)

    @cached_property
    def turning_point(self) -> int | None:
        """Return the index of the least error, if the error clearly rises from there to the end."""
        if self.law is None or self.law.from_below:
            return None
        return final_rise(self.logs, self.law.bends, self.options.deterministic)

    @cached_property
    def stalling_point(self) -> int | None:
        """Return the index of the size at which the error stops falling, though the law goes on."""
        if self.law is None or self.law.bends or self.turning_point is not None:
            return None
        if not self.options.deterministic:
            return final_stall(self.logs)
        flat = FLAT * max(abs(self.local_orders))
        still = np.flatnonzero(abs(self.local_orders) >= flat)[-1] + 1
        return min(int(still), len(self.sizes) - 2) if abs(self.course.limit) < flat else None

    def end_slopes(self) -> Iterator[Estimate]:
        """Yield the exponent over the last steps. With a floor, it is of the distance from that."""
        law, logs = self.law, self.logs
        assert law is not None
        for x, found in end_slopes(replace(logs, y=logs.y - law(logs.x)[logs.k])):
            slope = -float(leading_weights(x, 1) @ law(x)) or ROUND_OFF
            scale = law.alpha / slope if law.bends else 1
            stderr = abs(scale) * (found.stderr or 0)
            yield Estimate(law.alpha + scale * found.value, stderr, found.df)

    @property
    def grows(self) -> bool:
        if self.alpha is None:
            return False
        last = self.local_orders[-1] if self.options.deterministic else self.alpha
        return bool(max(self.alpha, self.interval[1] if self.interval else last) < -ROUND_OFF)

    @property
    def is_score(self) -> bool:
        """Say whether the values are a rising score, whose slope is no rate of convergence."""
        return bool(self.data.best_score and self.data.limit is None and (self.alpha or 0) < 0)

    @property
    def is_unknown(self) -> bool:
        """Say whether the exponent means so little that people are not shown it."""
        return False

    @property
    def exponential(self) -> bool:
        return self.shape.departure == "exponential"

    def against(self, column: str) -> Estimate | None:
        """Estimate the exponent with another column as the size, such as the parameter count."""
        sizes = self.runs.evidence.get(column)
        if sizes is None or not np.all(sizes > 0):
            return None
        return self.refit(replace(self.runs, size=sizes)).estimate

    def centre(self, k: int) -> Estimate:
        """Estimate the log of the average error at the kth size, from its own repeats."""
        logs, value = self.logs, float(self.centres[k])
        if (count := int(logs.counts[k])) < 2 or self.options.deterministic:
            return Estimate(value)
        moves = self._omissions[logs.by_size[k]]
        parts = math.sqrt(1 - 1 / count) * (moves.mean() - moves)  # the jackknife
        return Estimate(value, float(np.linalg.norm(parts)), count - 1.0, parts)

    @property
    def last_error(self) -> Estimate:
        """Estimate the log error at the last size. Without repeats, use the law's scatter."""
        found = self.centre(-1)
        if found.stderr is None and not self.options.deterministic and self.series.df:
            scatter = np.linalg.norm(self.series.residuals) / math.sqrt(self.series.df)
            return Estimate(found.value, float(scatter), self.series.df)
        return found

    @cached_property
    def _omissions(self) -> Array:
        with np.errstate(all="ignore"):  # at sizes with one run, which do not use them
            return self.logs.omissions(self.options.average)

    def band(self, sizes: Array) -> Array:
        """Return the law between its pointwise confidence limits, as three rows."""
        assert self.law is not None
        x = self.axis.position(sizes)
        half = np.zeros_like(x)
        if self.interval:
            response = np.linalg.pinv(self.law.tangents(self.logs.x))
            for i, tangent in enumerate(self.law.tangents(x, self.logs.x)):
                spread = self.spread(tangent @ response)
                if spread and (limits := spread.interval(self.level)):
                    half[i] = limits[1] - spread.value
        return np.exp(np.clip(self.law(x) + np.outer([-1, 0, 1], half), -700, 700))

    @cached_property
    def _per_seed(self) -> Estimate | None:
        options = self.options
        if self.logs.design != "seeds" or not options.is_power_law or options.average == "mean":
            return None
        return per_seed(replace(self.logs, y=-self.logs.y), degree=1)

    @cached_property
    def _method_for_centres(self) -> Method:
        logs, options = self.logs, self.options
        enough = len(logs.x) >= options.fewest_sizes + 2 and not logs.one_run
        if logs.design == "single":
            return "AR(1)" if enough else "least squares"
        if logs.design == "repeats" and enough and self._repeats_are_reruns:
            return "AR(1)"
        if logs.design == "seeds" and logs.counts.min() > 1:
            return "jackknife"
        return "Welch" if options.average == "log" and logs.counts.max() > 1 else "least squares"

    @property
    def _repeats_are_reruns(self) -> bool:
        """Say whether repeats agree so much better than the sizes do that they may be one draw."""
        logs, series = self.logs, self.series
        within = logs.squares.sum() / (len(logs.y) - len(logs.x))
        return bool(series.residuals @ series.residuals / series.df > _RERUN**2 * within)

    def spread(self, weights: Array) -> Estimate | None:
        """Estimate a weighted sum of the centres, with its standard error."""
        match None if self.options.deterministic else self._method_for_centres:
            case "jackknife":
                return jackknife(self.logs, weights, self.options.average)
            case "Welch":
                return welch(self.logs, weights)
            case "AR(1)":
                series = self.series
                stderr = max(series.hc3(weights), series.widest(weights, self.level))
                return Estimate(float(weights @ self.centres), stderr, series.df)
        return None
