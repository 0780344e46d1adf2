"""Bounds on exponents, judged so that only evidence passes and only evidence fails."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ratecli.arrays import ROUND_OFF
from ratecli.errors import InputError, suggest
from ratecli.stats.codes import CODES
from ratecli.stats.compare import Comparison
from ratecli.stats.fit import Fit
from ratecli.stats.intervals import Estimate
from ratecli.stats.joint import JointFit
from ratecli.wording import abridged

_MISSING_RUNS = "diverged", "failed", "incomplete", "sizes-differ"
_MOST_REPEATS = 10_000
_MOST_REASONS = 3


@dataclass(frozen=True)
class Ruling:
    result: Literal["pass", "fail", "inconclusive"]
    reason: str
    repeats_needed: int | None = None


@dataclass(frozen=True)
class Gate:
    low: float = -math.inf
    high: float = math.inf
    strict: bool = False
    allow: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise InputError(f"--min {self.low:g} is above --max {self.high:g}. Swap them.")
        if not self.strict and (self.allow or not self._bounds):
            raise InputError("--allow makes exceptions to --strict. Add --strict, or drop it.")
        for code in self.allow:
            if code not in CODES:
                raise InputError(f"--allow names no warning in {code!r}. {suggest(code, CODES)}")

    def on_fits(self, fits: Sequence[Fit]) -> Ruling:
        """Bound every exponent."""
        return self._overall([self._on_fit(fit) for fit in fits if fit.estimate], fits)

    def on_differences(
        self, families: Sequence[Sequence[Fit]], comparisons: Sequence[Comparison]
    ) -> Ruling:
        """Bound each later arm's difference from the first of its family."""
        firsts = {fits[0] for fits in families}
        rulings = [self._on_pair(pair) for pair in comparisons if pair.a in firsts]
        return self._overall(rulings, [fit for fits in families for fit in fits])

    def on_joint(self, fits: Sequence[JointFit]) -> Ruling:
        """Bound both exponents of each."""
        rulings = []
        for fit in fits:
            for axis, estimate, _ in fit.terms:
                subject = f"the exponent of {fit.label} in {axis.symbol}"
                if estimate.stderr is None:
                    reason = f"There is no interval for {subject}; the warnings say why."
                    rulings.append(Ruling("inconclusive", reason))
                else:
                    rulings.append(self._on_interval(subject, estimate, fit.level, fit.repeats))
        return self._overall(rulings, fits)

    def _on_fit(self, fit: Fit) -> Ruling:
        assert fit.estimate is not None
        if fit.options.deterministic:
            subject = f"The last local order of {fit.label}"
            ruling = self._on_order(subject, fit.local_orders[-1], fit.settled)
        else:
            subject = f"the exponent of {fit.label}"
            ruling = self._on_interval(subject, fit.estimate, fit.level, fit.repeats)
        if ruling.result == "fail" and fit.axis.hint:
            ruling = replace(ruling, reason=f"{ruling.reason} {fit.axis.hint}")
        return _unless_score(_unless_exponential(ruling, fit, "--max", self.high), fit)

    def _on_pair(self, pair: Comparison) -> Ruling:
        a, b = pair.a, pair.b
        subject = f"{b.label} - {a.label}"
        if a.options.deterministic:
            ruling = self._on_order(
                f"The difference in last local order of {subject}",
                b.local_orders[-1] - a.local_orders[-1],
                a.settled and b.settled,
            )
        else:
            ruling = self._on_interval(subject, pair.difference, a.level, pair.repeats)
        ruling = _unless_exponential(ruling, b, "--max", self.high)
        return _unless_score(_unless_exponential(ruling, a, "--min", self.low), a, b)

    def _on_order(self, subject: str, order: float, settled: bool) -> Ruling:
        subject = f"{subject}, {order:z.3f},"
        if not settled:
            return Ruling("inconclusive", f"{subject} has not settled. Refine further.")
        return self._place(subject, order, order)

    def _on_interval(self, subject: str, estimate: Estimate, level: float, repeats: int) -> Ruling:
        if (interval := estimate.interval(level)) is None:
            if not self._bounds:
                return Ruling("pass", "")
            return Ruling(
                "inconclusive",
                f"There is no interval for {subject}. Five repeats at each size would give one; "
                "a table without noise takes --deterministic.",
            )
        low, high = interval
        ruling = self._place(f"The interval for {subject}, {low:z.3f} to {high:z.3f},", low, high)
        if ruling.result != "inconclusive":
            return ruling
        nearest = min(self.low, self.high, key=lambda bound: abs(bound - estimate.value))
        needed = estimate.repeats_to_clear(nearest, repeats, level)
        return Ruling("inconclusive", f"{ruling.reason} {advice(needed)}", needed)

    def _place(self, subject: str, low: float, high: float) -> Ruling:
        least, most = self.low - ROUND_OFF, self.high + ROUND_OFF
        if high < least:
            return Ruling("fail", f"{subject} lies below --min {self.low:g}.")
        if low > most:
            return Ruling("fail", f"{subject} lies above --max {self.high:g}.")
        if least <= low and high <= most:
            return Ruling("pass", f"{subject} meets {self._bounds}.")
        crossed = f"--min {self.low:g}" if low < least else f"--max {self.high:g}"
        return Ruling("inconclusive", f"{subject} straddles {crossed}.")

    @property
    def _bounds(self) -> str:
        bounds = {"--min": self.low, "--max": self.high}
        return " and ".join(f"{flag} {b:g}" for flag, b in bounds.items() if math.isfinite(b))

    def _overall(self, rulings: list[Ruling], fits: Sequence[Fit | JointFit]) -> Ruling:
        """One failure fails all; short of that, one doubt leaves all in doubt."""
        rulings += [doubt for fit in fits if (doubt := self._doubt(fit))]
        for result in "fail", "inconclusive":
            if found := [ruling for ruling in rulings if ruling.result == result]:
                reasons = [ruling.reason for ruling in found[:_MOST_REASONS]]
                if more := len(found) - len(reasons):
                    reasons.append(f"There are {more:,} more such reasons.")
                needs = [ruling.repeats_needed or 0 for ruling in found]
                return Ruling(
                    found[0].result, " ".join(reasons), max(needs) if all(needs) else None
                )
        if not self._bounds:
            return Ruling("pass", "No warning stands against --strict.")
        if len(rulings) > 1:
            return Ruling("pass", f"All {len(rulings):,} meet {self._bounds}.")
        return rulings[0]

    def _doubt(self, fit: Fit | JointFit) -> Ruling | None:
        if isinstance(fit, Fit) and fit.estimate is None:
            return Ruling("inconclusive", f"There is no exponent for {fit.label}.")
        codes = dict.fromkeys(caution.code for caution in fit.cautions)
        if grave := [code for code in codes if code in _MISSING_RUNS]:
            return Ruling("inconclusive", f"Runs of {fit.label} are missing ({abridged(grave)}).")
        if any(c.missing and c.code not in self.allow for c in fit.cautions):
            return Ruling(
                "inconclusive",
                f"Errors of {fit.label} are missing. Rerun them, or leave them out with "
                "--drop-invalid or --range.",
            )
        if "near-limit" in codes:
            return Ruling(
                "inconclusive", f"The error of {fit.label} is too near --limit, or below."
            )
        if "rising" in codes:
            return Ruling("inconclusive", f"The error of {fit.label} rises at the end.")
        if self.strict and (barred := [code for code in codes if code not in self.allow]):
            return Ruling(
                "inconclusive",
                f"--strict refuses the warnings of {fit.label}. Mend them, or add "
                f"--allow {','.join([*self.allow, *barred])}.",
            )
        return None


def advice(needed: int | None) -> str:
    if needed is None or needed > _MOST_REPEATS:
        return "If the estimate holds, no practical number of repeats would resolve it."
    return f"If the estimate holds, about {float(f'{needed:.2g}'):,.0f} repeats would resolve it."


def _unless_exponential(ruling: Ruling, fit: Fit, flag: str, bound: float) -> Ruling:
    if ruling.result == "fail" or math.isinf(bound) or not fit.exponential:
        return ruling
    reason = f"The error of {fit.label} seems to fall faster than any power, so {flag} cannot hold."
    return Ruling("inconclusive", reason)


def _unless_score(ruling: Ruling, *fits: Fit) -> Ruling:
    if fit := next((fit for fit in fits if fit.is_score), None):
        remedy = f"Add --limit {fit.data.best_score:g}."
        return Ruling("inconclusive", f"{fit.data.metric} is a score, and no error. {remedy}")
    return ruling
