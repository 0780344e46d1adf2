"""Bounds on exponents and levels, judged so that only trusted evidence passes or fails."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

import numpy as np

from ratecli.arrays import ROUND_OFF
from ratecli.errors import InputError, flag
from ratecli.settings.request import GateSettings
from ratecli.stats.codes import Caution, doubts, gist
from ratecli.stats.compare import Comparison, as_ratio
from ratecli.stats.evidence import numbers
from ratecli.stats.fit import Fit
from ratecli.stats.intervals import Estimate
from ratecli.stats.orders import Course

Result = Literal["pass", "fail", "inconclusive"]
Claim = Literal["exponent", "level", "failure"]  # the last is that an exponent misses its bounds

USUAL_RATIO = 2  # of errors, which a bound on a difference from below implies
_MOST_REPEATS = 10_000
_MOST_REASONS = 3
_RESULTS: tuple[Result, ...] = "fail", "inconclusive", "pass"


@dataclass(frozen=True)
class Ruling:
    result: Result
    reason: str
    repeats_needed: int | None = None

    def __bool__(self) -> bool:
        return self.result == "pass"


@dataclass(frozen=True)
class Gate(GateSettings):
    """A gate judges the law that was asked for. A floor found instead can only stop a pass."""

    def __post_init__(self) -> None:
        if self.min > self.max:
            raise InputError(
                f"{flag.min} {self.min:g} is above {flag.max} {self.max:g}. Swap them."
            )
        if not (self.strict or self._demands):
            raise InputError(
                f"{flag.allow} is for a gate. Add {flag.min} or {flag.strict}, or drop it."
            )

    def on_fits(self, fits: Sequence[Fit]) -> Ruling:
        """Bound every exponent; the joint law has two."""
        judged = [fit for fit in fits if self._bounds and not self._doubt(fit, "failure")]
        return self._overall([ruling for fit in judged for ruling in self._on_fit(fit)], fits)

    def on_differences(
        self, families: Sequence[Sequence[Fit]], comparisons: Sequence[Comparison]
    ) -> Ruling:
        """Bound each later arm's difference from the first of its family, and its level."""
        firsts, rulings = {fits[0] for fits in families}, []
        for pair in (pair for pair in comparisons if pair.a in firsts):
            parts = []
            if self._bounds and not (self._doubt(pair.a) or self._doubt(pair.b, "failure")):
                parts.append(self._on_pair(pair))
            if not any(self._doubt(fit, "level") for fit in (pair.a, pair.b)):
                parts += self._on_ratio(pair)
            rulings += [_gravest(parts)] if parts else []
        return self._overall(rulings, [fit for fits in families for fit in fits])

    # Exponents

    def _on_fit(self, fit: Fit) -> Iterator[Ruling]:
        subject = f"the {'plain slope' if fit.floor_found else 'exponent'} of {fit.label}"
        for axis, estimate, _ in (terms := (plain := fit.plain).terms):
            if fit.options.deterministic:
                ruling = self._on_order(f"The last local order of {fit.label}", fit.course)
            elif len(terms) > 1:
                ruling = self._on_interval(f"{subject} in {axis.symbol}", estimate, plain)
            else:
                ruling = self._on_interval(subject, estimate, plain, list(plain.end_slopes()))
            if ruling.result == "fail" and axis.hint:
                ruling = replace(ruling, reason=f"{ruling.reason} {axis.hint}")
            yield _unless_failed(ruling, _new_floor(fit)) if fit.floor_found else ruling

    def _on_pair(self, pair: Comparison) -> Ruling:
        a, b, plain = pair.a, pair.b, pair.plain
        subject, fewer = f"{b.label} - {a.label}", min(plain.a, plain.b, key=lambda f: f.repeats)
        if a.options.deterministic:
            old, new = plain.a.course, plain.b.course
            highest = new.highest - min(old.last, old.limit) if old.settled else math.inf
            settled = old.settled and new.settled
            change = Course(new.last - old.last, new.limit - old.limit, highest, settled)
            return self._on_order(f"The difference in last local order of {subject}", change)
        slopes = "the plain slopes' " if a.floor_found or b.floor_found or pair.floored else ""
        ends = plain.end_slopes() if a.plain.options.is_power_law else []
        ruling = self._on_interval(slopes + subject, plain.difference, fewer, ends)
        expected = a.floor_found or a.levels_off
        if b.floor_found and not (expected and b.plain.stalling_point is None):
            return _unless_failed(ruling, _new_floor(b))
        if pair.floored and not self._on_interval(subject, pair.floored.difference, fewer):
            reason = f"Above a floor, {subject} is not shown to meet {self._bounds}."
            return _unless_failed(ruling, f"{reason} Choose the law with --floor or --no-floor.")
        return ruling

    def _on_order(self, subject: str, course: Course) -> Ruling:
        subject, ends = f"{subject}, {course.last:z.3f},", sorted([course.last, course.limit])
        if course.settled or course.highest < self.min - ROUND_OFF:
            ruling = self._place(subject, *(ends if course.settled else [course.last] * 2))
            if ruling.result != "inconclusive":
                return ruling
        heading = f"is heading for {course.limit:z.3f}" if course.settled else "has not settled"
        return Ruling("inconclusive", f"{subject} {heading}. Refine further.")

    def _on_interval(
        self, subject: str, estimate: Estimate, fit: Fit, ends: Sequence[Estimate] = ()
    ) -> Ruling:
        """Pass if the estimate meets the bounds, and none of the `ends` resolvably misses them."""
        if (interval := estimate.interval(fit.level)) is None:
            reason = f"There is no interval for {subject}. The warnings say what would give one."
            return Ruling("inconclusive", reason)
        low, high = interval
        ruling = self._place(f"The interval for {subject}, {low:z.3f} to {high:z.3f},", low, high)
        for end in ends if ruling else ():
            limits = end.interval(1 - (1 - fit.level) / len(ends)) or (end.value,) * 2
            late = f"Over the last sizes, {subject} is about {end.value:z.2f}, which resolvably"
            if (found := self._place(late, *limits)).result == "fail":
                return Ruling("inconclusive", f"{found.reason} Look at the local exponents.")
        if ruling.result != "inconclusive":
            return ruling
        nearest = min(self.min, self.max, key=lambda bound: abs(bound - estimate.value))
        needed = estimate.repeats_to_clear(nearest, fit.repeats, fit.level)
        return Ruling("inconclusive", f"{ruling.reason} {advice(needed)}", needed)

    def _place(self, subject: str, low: float, high: float) -> Ruling:
        least, most = self.min - ROUND_OFF, self.max + ROUND_OFF
        if high < least:
            return Ruling("fail", f"{subject} lies below --min {self.min:g}.")
        if low > most:
            return Ruling("fail", f"{subject} lies above --max {self.max:g}.")
        if least <= low and high <= most:
            return Ruling("pass", f"{subject} meets {self._bounds}.")
        crossed = f"--min {self.min:g}" if low < least else f"--max {self.max:g}"
        return Ruling("inconclusive", f"{subject} straddles {crossed}.")

    # Levels

    def _on_error(self, fit: Fit) -> Ruling:
        """Pass a score that is at least --max-error, and any other error that is at most that."""
        assert self.max_error is not None
        data, last = fit.data, fit.last_error
        sign = -1 if data.best_score or data.is_of_score else 1
        limits = last.interval(fit.level) or [last.value] * 2 * fit.options.deterministic
        subject = f"At {fit.axis.at(fit.sizes[-1:])}, the {'score' if sign < 0 else 'error'} of "
        if not limits:
            return Ruling("inconclusive", f"{subject}{fit.label} has no interval. Add repeats.")
        if data.is_of_score and self.max_error <= 1 - np.mean(numbers(fit.runs, "baseline_error")):
            cause = f"{data.metric} is a score, and a guess reaches --max-error {self.max_error:g}."
            return Ruling("inconclusive", f"{cause} Give the least score, or another --metric.")
        ends = sorted(map(data.as_value if sign < 0 else float, map(as_ratio, limits)))
        subject += f"{fit.label}, {' to '.join(dict.fromkeys(f'{end:.4g}' for end in ends))},"
        met = sum(sign * (end / self.max_error - 1) <= ROUND_OFF for end in ends)
        verb = ("misses", "straddles", "meets")[met]
        return Ruling(_RESULTS[met], f"{subject} {verb} --max-error {self.max_error:g}.")

    def _on_ratio(self, pair: Comparison) -> list[Ruling]:
        """Pass --max-ratio only if shown to hold, and the usual ratio unless it seems not to."""
        if not (most := self.max_ratio or (USUAL_RATIO if math.isfinite(self.min) else None)):
            return []
        a, b, level, bound = pair.a.label, pair.b.label, pair.a.level, math.log(most) + ROUND_OFF
        if not (ratios := pair.plain.log_ratios()):
            return [Ruling("inconclusive", f"{b} has no error within the sizes of {a}.")]

        def end(which: int, level: float) -> tuple[float, str]:
            """Return the highest of the lower (0) or upper (1) ends, and its ratio in words."""
            ends = [(log.interval(level) or (log.value,) * 2)[which] for _, log in ratios]
            size, log = ratios[ends.index(max(ends))]
            where, ratio = pair.b.axis.at([size]), as_ratio(log.value)
            return max(ends), f"At {where}, the error of {b} is {ratio:.3g} times that of {a}"

        limit = f"--max-ratio {most:g}" if self.max_ratio else f"{most:g} times"
        remedy = "" if self.max_ratio else " If that is acceptable, allow it with --max-ratio."
        low, words = end(0, 1 - (1 - level) / len(ratios))  # any of the sizes could fail by chance
        if low > bound:
            return [Ruling("fail", f"{words}, which is over {limit}.{remedy}")]
        high, words = end(1 if self.max_ratio else 0, level)
        if max(high, fmean(log.value for _, log in ratios)) > bound:
            return [Ruling("inconclusive", f"{words}, which may be over {limit}.{remedy}")]
        return [Ruling("pass", f"{words}, and every size meets {limit}.")] * bool(self.max_ratio)

    # All together

    @property
    def _bounds(self) -> str:
        bounds = {"--min": self.min, "--max": self.max}
        return " and ".join(f"{name} {b:g}" for name, b in bounds.items() if math.isfinite(b))

    @property
    def _demands(self) -> str:
        levels = {"--max-ratio": self.max_ratio, "--max-error": self.max_error}
        stated = (f"{name} {bound:g}" for name, bound in levels.items() if bound)
        return " and ".join(filter(None, [self._bounds, *stated]))

    def _overall(self, rulings: list[Ruling], fits: Sequence[Fit]) -> Ruling:
        """Join the rulings: one trusted failure fails all, or else one doubt puts all in doubt."""
        sound = (fit for fit in fits if self.max_error and not self._doubt(fit, "level"))
        rulings += map(self._on_error, sound)
        claim: Claim = "level" if self._demands and not self._bounds else "exponent"
        reasons = filter(None, (self._doubt(f, claim) or self._strict_refusal(f) for f in fits))
        rulings += (Ruling("inconclusive", reason) for reason in reasons)
        if not rulings:
            return Ruling("pass", "No warning stands against --strict.")
        if (found := _gravest(rulings)) and len(rulings) > 1:
            return Ruling("pass", f"All {len(rulings):,} checks meet {self._demands}.")
        return found

    def _doubt(self, fit: Fit, claim: Claim = "exponent") -> str | None:
        """Return the reason why this claim may not be made of the fit, if there is one."""
        if fit.estimate is None:
            return f"There is no exponent for {fit.label}."
        if fit.is_score and (self._bounds or self.max_ratio):
            remedy = f"Add --limit {fit.data.best_score:g}."
            return f"{fit.data.metric} is a score, and no error. {remedy}"
        cautions = [*fit.data.cautions, *fit.error_cautions, *fit.plain.error_cautions]
        if claim == "level":
            cautions = [caution for caution in cautions if caution.severity != "rate"]
        elif claim == "exponent" or not fit.options.deterministic:  # exact orders show the shape
            cautions += fit.cautions
        barred = [c for c in doubts(cautions) if c.severity == "fatal" or c.code not in self.allow]
        if not barred:
            return None
        remedy = "Mend that"
        if all(caution.severity != "fatal" for caution in barred):
            remedy += f", or accept it with {self._allowing(cautions if self.strict else barred)}"
        what = "error" if claim == "level" else "exponent"
        return f"The {what} of {fit.label} is in doubt, as {gist(barred)}. {remedy}."

    def _strict_refusal(self, fit: Fit) -> str | None:
        if not self.strict or all(caution.code in self.allow for caution in fit.cautions):
            return None
        remedy = f"Mend them, or add {self._allowing(fit.cautions)}."
        return f"--strict refuses the warnings of {fit.label}. {remedy}"

    def _allowing(self, cautions: Sequence[Caution]) -> str:
        return f"--allow {','.join(dict.fromkeys([*self.allow, *(c.code for c in cautions)]))}"


def advice(needed: int | None) -> str:
    if needed is None or needed > _MOST_REPEATS:
        return "If the estimate holds, no practical number of repeats would resolve it."
    return f"If the estimate holds, about {float(f'{needed:.2g}'):,.0f} repeats would resolve it."


def _gravest(rulings: Sequence[Ruling]) -> Ruling:
    result = min((one.result for one in rulings), key=_RESULTS.index)
    found = [ruling for ruling in rulings if ruling.result == result]
    reasons = [ruling.reason for ruling in found[:_MOST_REASONS]]
    if more := len(found) - len(reasons):
        reasons.append(f"There are {more:,} more such reasons.")
    needs = [ruling.repeats_needed or 0 for ruling in found]
    return Ruling(result, " ".join(dict.fromkeys(reasons)), max(needs) if all(needs) else None)


def _unless_failed(ruling: Ruling, reason: str) -> Ruling:
    return ruling if ruling.result == "fail" else Ruling("inconclusive", reason)


def _new_floor(fit: Fit) -> str:
    return (
        f"The error of {fit.label} levels off at a floor that was not asked for, which in a solver "
        "often means a bug. If you do expect one, add --floor, or give it with --limit."
    )
