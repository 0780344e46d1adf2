"""Bounds on exponents and levels, judged so that only trusted evidence passes or fails."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from ratecli.arrays import ROUND_OFF
from ratecli.errors import InputError, flag, suggest
from ratecli.settings.request import GateSettings
from ratecli.stats.codes import KINDS, Caution, doubts, gist
from ratecli.stats.compare import Comparison, Match, as_ratio
from ratecli.stats.fit import Fit, Term
from ratecli.stats.intervals import Estimate

USUAL_RATIO = 2  # of errors, which a bound on a difference from below implies
_MOST_REPEATS = 10_000
_MOST_REASONS = 3


@dataclass(frozen=True)
class Ruling:
    result: Literal["pass", "fail", "inconclusive"]
    reason: str
    repeats_needed: int | None = None


@dataclass(frozen=True)
class Gate(GateSettings):
    """It judges the law that was asked for. A floor that was found instead can only stop a pass."""

    def __post_init__(self) -> None:
        if self.min > self.max:
            raise InputError(
                f"{flag.min} {self.min:g} is above {flag.max} {self.max:g}. Swap them."
            )
        if not self.strict and (self.allow or not self._demands):
            raise InputError(
                f"{flag.allow} makes exceptions to {flag.strict}. Add {flag.strict}, or drop it."
            )
        for code in self.allow:
            if code not in KINDS:
                raise InputError(
                    f"{flag.allow} names no warning in {code!r}. {suggest(code, KINDS)}"
                )

    def on_fits(self, fits: Sequence[Fit]) -> Ruling:
        """Bound every exponent; the joint law has two."""
        judged = [fit for fit in fits if self._bounds and not self._doubt(fit)]
        return self._overall([ruling for fit in judged for ruling in self._on_fit(fit)], fits)

    def on_differences(
        self, families: Sequence[Sequence[Fit]], comparisons: Sequence[Comparison]
    ) -> Ruling:
        """Bound each later arm's difference from the first of its family, and its level."""
        firsts, rulings = {fits[0] for fits in families}, []
        for pair in comparisons:
            if pair.a in firsts and self._demands and not any(map(self._doubt, (pair.a, pair.b))):
                parts = self._on_pair(pair) if self._bounds else None, self._on_level(pair)
                rulings.append(_gravest([part for part in parts if part]))
        return self._overall(rulings, [fit for fits in families for fit in fits])

    # Exponents

    def _on_fit(self, fit: Fit) -> Iterator[Ruling]:
        subject = f"the {'plain slope' if fit.floor_found else 'exponent'} of {fit.label}"
        for term in (terms := fit.plain.terms):
            which = f" in {term.axis.symbol}" if len(terms) > 1 else ""
            ruling = self._on_term(subject + which, fit.plain, term)
            yield _unless_failed(ruling, _new_floor(fit)) if fit.floor_found else ruling

    def _on_term(self, subject: str, fit: Fit, term: Term) -> Ruling:
        if fit.options.deterministic:
            subject = f"The last local order of {fit.label}"
            ruling = self._on_order(subject, fit.local_orders[-1], fit.settled)
        else:
            ruling = self._on_interval(subject, term.estimate, fit.level, fit.repeats)
        if ruling.result == "fail" and term.axis.hint:
            ruling = replace(ruling, reason=f"{ruling.reason} {term.axis.hint}")
        return _unless_exponential(ruling, fit, "--max", self.max)

    def _on_pair(self, pair: Comparison) -> Ruling:
        a, b = pair.a, pair.b
        subject = f"{b.label} - {a.label}"
        found = a.floor_found or b.floor_found
        ruling = self._on_match(f"the plain slopes' {subject}" if found else subject, pair.plain)
        if b.floor_found and (pair.match is pair.plain or b.plain.stalling_point is not None):
            ruling = _unless_failed(ruling, _new_floor(b))
        elif b.floor_found and self._on_match(subject, pair.match).result != "pass":
            reason = f"Above their floors, {subject} is not shown to meet {self._bounds}."
            ruling = _unless_failed(ruling, f"{reason} Choose the law with --floor or --no-floor.")
        ruling = _unless_exponential(ruling, b, "--max", self.max)
        return _unless_exponential(ruling, a, "--min", self.min)

    def _on_match(self, subject: str, match: Match) -> Ruling:
        a, b = match.a, match.b
        if not a.options.deterministic:
            return self._on_interval(subject, match.difference, a.level, match.repeats)
        return self._on_order(
            f"The difference in last local order of {b.label} - {a.label}",
            b.local_orders[-1] - a.local_orders[-1],
            a.settled and b.settled,
        )

    def _on_order(self, subject: str, order: float, settled: bool) -> Ruling:
        subject = f"{subject}, {order:z.3f},"
        if not settled:
            return Ruling("inconclusive", f"{subject} has not settled. Refine further.")
        return self._place(subject, order, order)

    def _on_interval(self, subject: str, estimate: Estimate, level: float, repeats: int) -> Ruling:
        if (interval := estimate.interval(level)) is None:
            reason = f"There is no interval for {subject}. The warnings say what would give one."
            return Ruling("inconclusive", reason)
        low, high = interval
        ruling = self._place(f"The interval for {subject}, {low:z.3f} to {high:z.3f},", low, high)
        if ruling.result != "inconclusive":
            return ruling
        nearest = min(self.min, self.max, key=lambda bound: abs(bound - estimate.value))
        needed = estimate.repeats_to_clear(nearest, repeats, level)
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

    def _on_level(self, pair: Comparison) -> Ruling | None:
        """--max-ratio must be shown to hold. The usual ratio passes unless it seems not to."""
        if not (most := self.max_ratio or (USUAL_RATIO if math.isfinite(self.min) else None)):
            return None
        a, b, level, bound = pair.a.label, pair.b.label, pair.a.level, math.log(most) + ROUND_OFF
        if not (ratios := pair.plain.log_ratios()):
            return Ruling("inconclusive", f"{b} has no error within the sizes of {a}.")

        def end(which: int, level: float) -> tuple[float, str]:
            """The highest of the lower (0) or upper (1) ends, and the ratio there in words."""
            ends = [(log.interval(level) or (log.value,) * 2)[which] for _, log in ratios]
            size, log = ratios[ends.index(max(ends))]
            where, ratio = pair.b.axis.at([size]), as_ratio(log.value)
            return max(ends), f"At {where}, the error of {b} is {ratio:.3g} times that of {a}"

        limit = f"--max-ratio {most:g}" if self.max_ratio else f"{most:g} times"
        remedy = "" if self.max_ratio else " If that is acceptable, allow it with --max-ratio."
        low, words = end(0, 1 - (1 - level) / len(ratios))  # any of the sizes could fail by chance
        if low > bound:
            return Ruling("fail", f"{words}, which is over {limit}.{remedy}")
        high, words = end(1 if self.max_ratio else 0, level)
        if max(high, fmean(log.value for _, log in ratios)) > bound:
            return Ruling("inconclusive", f"{words}, which may be over {limit}.{remedy}")
        return Ruling("pass", f"{words}, and every size meets {limit}.") if self.max_ratio else None

    # All together

    @property
    def _bounds(self) -> str:
        bounds = {"--min": self.min, "--max": self.max}
        return " and ".join(f"{name} {b:g}" for name, b in bounds.items() if math.isfinite(b))

    @property
    def _demands(self) -> str:
        ratio = f"--max-ratio {self.max_ratio:g}" if self.max_ratio else ""
        return " and ".join(filter(None, [self._bounds, ratio]))

    def _overall(self, rulings: list[Ruling], fits: Sequence[Fit]) -> Ruling:
        """One trusted failure fails all; short of that, one doubt leaves all in doubt."""
        reasons = filter(None, (self._doubt(fit) or self._strict_refusal(fit) for fit in fits))
        rulings += (Ruling("inconclusive", reason) for reason in reasons)
        if not rulings:
            return Ruling("pass", "No warning stands against --strict.")
        if (found := _gravest(rulings)).result == "pass" and len(rulings) > 1:
            return Ruling("pass", f"All {len(rulings):,} meet {self._demands}.")
        return found

    def _doubt(self, fit: Fit) -> str | None:
        """Why nothing may be ruled on it, if so."""
        if fit.estimate is None:
            return f"There is no exponent for {fit.label}."
        if fit.is_score and self._demands:
            remedy = f"Add --limit {fit.data.best_score:g}."
            return f"{fit.data.metric} is a score, and no error. {remedy}"
        cautions = [*fit.cautions, *fit.plain.error_cautions]
        barred = [c for c in doubts(cautions) if c.severity == "fatal" or c.code not in self.allow]
        if not barred:
            return None
        remedy = "Mend that"
        if all(caution.severity != "fatal" for caution in barred):
            remedy += f", or accept it with --strict {self._allowing(cautions)}"
        return f"The exponent of {fit.label} is in doubt, as {gist(barred)}. {remedy}."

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
    """Those with the gravest result, as one."""
    result = min((one.result for one in rulings), key=("fail", "inconclusive", "pass").index)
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


def _unless_exponential(ruling: Ruling, fit: Fit, name: str, bound: float) -> Ruling:
    if math.isinf(bound) or not fit.exponential:
        return ruling
    reason = f"The error of {fit.label} seems to fall faster than any power, so {name} cannot hold."
    return _unless_failed(ruling, reason)
