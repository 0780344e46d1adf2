"""Differences between the exponents of curves, taken like with like."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from ratecli.arrays import Index, Mask
from ratecli.errors import InputError, flag
from ratecli.stats.anomalies import end_slopes
from ratecli.stats.codes import Caution
from ratecli.stats.evidence import draws
from ratecli.stats.fit import Fit
from ratecli.stats.intervals import Estimate, basis, holm
from ratecli.stats.table import Table, combined
from ratecli.wording import abridged

MAX_PAIRS = 5000


class Level(NamedTuple):
    """A level is the ratio of arm b's error to arm a's at one size."""

    size: float
    ratio: float
    ci: tuple[float, float] | None


class Match(NamedTuple):
    """A match fits two arms by one law over their shared sizes, and if paired, shared runs."""

    a: Fit
    b: Fit
    difference: Estimate
    paired: bool

    def end_slopes(self) -> list[Estimate]:
        """Return b's plain exponent less a's, over the last steps."""
        a, b = self.a.logs, self.b.logs
        if self.paired:
            return [slope for _, slope in end_slopes(replace(b, y=b.y - a.y))]
        ends = zip(end_slopes(a), end_slopes(b), strict=False)
        return [new.minus(old) for (_, old), (_, new) in ends]

    def log_ratio(self, i: int, j: int) -> Estimate:
        """Estimate the log of b's error at its jth size over a's at its ith."""
        old, new = self.a.centre(i), self.b.centre(j)
        return (self.paired and new.minus_paired(old)) or new.minus(old)

    def log_ratios(self) -> list[tuple[float, Estimate]]:
        """Estimate the log of b's error over a's at b's sizes in a's range, interpolating a's.

        Where repeats give no spread, the ratios' scatter about a line does, if they are random.
        """
        a, b = self.a, self.b
        inside = np.flatnonzero((a.logs.x[0] <= b.logs.x) & (b.logs.x <= a.logs.x[-1]))
        x = b.logs.x[inside]
        ratios, scatter, df = b.centres[inside] - np.interp(x, a.logs.x, a.centres), 0.0, len(x) - 2
        if df > 0 and not b.options.deterministic:
            line = basis(x, 1)
            scatter = float(np.linalg.norm(ratios - line @ (line.T @ ratios))) / math.sqrt(df)
        found = []
        for i, j, ratio in zip(np.searchsorted(a.logs.x, x), inside, ratios.tolist(), strict=True):
            own = self.log_ratio(i, int(j)) if a.logs.x[i] == b.logs.x[j] else Estimate(ratio)
            found.append(
                (b.sizes[j], Estimate(ratio, scatter, max(df, 1)) if own.stderr is None else own)
            )
        return found


@dataclass(frozen=True)
class Comparison:
    """A comparison is alpha(b) - alpha(a). Only its `p` is adjusted for all the `tests` made."""

    a: Fit
    b: Fit
    match: Match  # the one to report: `floored`, if it has sizes to spare
    plain: Match  # with no floor that nobody asked for
    floored: Match | None  # with one in each arm, if both show one or either levels off
    p: float | None
    tests: int

    @property
    def difference(self) -> Estimate:
        return self.match.difference

    @property
    def paired(self) -> bool:
        return self.match.paired

    def levels(self, which: slice = slice(None)) -> Iterator[Level]:
        """Yield the ratios of the errors at the sizes that both arms have, from coarse to fine."""
        a, b = self.match.a, self.match.b
        _, in_a, in_b = np.intersect1d(a.logs.x, b.logs.x, return_indices=True)
        for i, j in zip(in_a[which], in_b[which], strict=True):
            log = self.match.log_ratio(i, j)
            limits = log.interval(a.level)
            ci = (as_ratio(limits[0]), as_ratio(limits[1])) if limits else None
            yield Level(a.sizes[i], as_ratio(log.value), ci)

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.difference.interval(self.a.level)

    @property
    def trusted(self) -> bool:
        return self.a.trusted and self.b.trusted

    @property
    def of_scores(self) -> bool:
        return self.a.is_score or self.b.is_score

    @property
    def verdict(self) -> Literal["a-faster", "b-faster", "unresolved"]:
        if self.p is None or self.p >= 1 - self.a.level or self.of_scores:
            return "unresolved"
        return "b-faster" if self.difference.value > 0 else "a-faster"

    @property
    def repeats_needed(self) -> int | None:
        """Return the repeats that would resolve the difference, if it is as estimated."""
        if self.verdict != "unresolved" or self.of_scores:
            return None
        repeats = min(self.match.a.repeats, self.match.b.repeats)
        return self.difference.repeats_to_clear(0, repeats, 1 - (1 - self.a.level) / self.tests)


def compare(*families: Sequence[Fit], first_only: bool = False) -> list[Comparison]:
    """Compare each pair in a family that has exponents over shared sizes, by Holm's method."""
    count = sum(len(fits) - 1 if first_only else math.comb(len(fits), 2) for fits in families)
    if count > MAX_PAIRS:
        raise InputError(
            f"These curves make {count:,} pairs, and the limit is {MAX_PAIRS:,}. Compare fewer, "
            f"add {flag.versus}, or use fit for their exponents."
        )
    pairs = []
    for fits in families:
        for a, b in combinations([fit for fit in fits if fit.estimate], 2):
            if first_only and a is not fits[0]:
                break
            if (shared := _over_shared_sizes(a.plain, b.plain)) is None:
                continue
            plain, floored, count = _matched(*shared), None, min(len(f.sizes) for f in shared)
            if count > 3 and (a.levels_off or b.levels_off or (a.floor_found and b.floor_found)):
                floored = _matched(*(fit.with_floor() for fit in shared))
            pairs.append((a, b, floored if floored and count > 4 else plain, plain, floored))
    adjusted = holm([match.difference.p for _, _, match, *_ in pairs])
    return [Comparison(*pair, p, len(pairs)) for pair, p in zip(pairs, adjusted, strict=True)]


def least_sufficient(fits: Sequence[Fit]) -> dict[float, int]:
    """Return for each size the first curve whose error is not resolvably above the least."""
    errors = [dict(zip(fit.sizes, fit.errors, strict=True)) for fit in fits]
    above = {
        (pair.a, pair.b, level.size)
        for pair in compare(fits)
        for level in pair.levels()
        if level.ci is None or level.ci[1] < 1
    }
    found = {}
    for size in sorted(set().union(*errors)):
        having = [k for k, own in enumerate(errors) if size in own]
        best = min(having, key=lambda k: errors[k][size])
        found[size] = next(k for k in having if (fits[k], fits[best], size) not in above)
    return found


def with_losses(first: Fit, later: Fit) -> Fit:
    """Return the later arm, with warnings if it lacks runs of the first, as when cut short."""
    if not (len(first.runs) and len(later.runs)):
        return later
    losses = *_lost_sizes(first, later), *_lost_seeds(first, later)
    if not losses:
        return later
    return replace(later, data=replace(later.data, cautions=(*later.data.cautions, *losses)))


def _lost_sizes(first: Fit, later: Fit) -> Iterator[Caution]:
    mine, theirs = later.logs, first.logs
    lost = ~_within(first, later)  # sizes may differ throughout, and only the range counts then
    if np.isin(mine.sizes, theirs.sizes).all():
        lost = ~np.isin(theirs.sizes, mine.sizes)
    sizes, which = theirs.sizes[lost], "errors"
    if not len(sizes) and _share_draws(first, later):
        assert first.runs.seed is not None
        assert later.attempts.seed is not None
        old = first.runs[np.isin(first.runs.seed, later.attempts.seed)]
        gone = ~np.isin(*_cells(old, later.attempts)) & np.isin(old.size, mine.sizes)
        sizes, which = old.size[gone], "some seeds' errors"
    if len(sizes):
        yield Caution(
            "sizes-differ",
            f"It lacks {which} at {first.axis.at(sizes)}, which {first.label} has. If its run was "
            "cut short, finish it; or keep to the sizes that both have with --range.",
        )
    elif _over_shared_sizes(first.plain, later.plain) is None and first.law and later.law:
        message = f"It shares too few sizes with {first.label}. Measure both at the same ones."
        yield Caution("sizes-differ", message)


def _lost_seeds(first: Fit, later: Fit) -> Iterator[Caution]:
    """Warn of the first arm's seeds that the later one lacks, unless it shares none of them."""
    if not _share_draws(first, later):
        return
    assert first.runs.seed is not None
    assert later.attempts.seed is not None
    seeds = np.unique(first.runs.seed)
    if 0 < len(lost := np.setdiff1d(seeds, later.attempts.seed).tolist()) < len(seeds):
        names = abridged(first.data.seed_names.get(seed, str(seed)) for seed in lost)
        yield Caution(
            "seeds-differ",
            f"It lacks {len(lost):,} of the {len(seeds):,} seeds of {first.label}: {names}. Runs "
            "that go missing are often the worst, so run those seeds too.",
        )


def _within(fit: Fit, other: Fit) -> Mask:
    """Mark the sizes of `fit` that lie in the range of `other`, or within half a step of it."""
    x = other.logs.x
    room = np.diff(x).min(initial=np.inf) / 2
    return (x[0] - room <= fit.logs.x) & (fit.logs.x <= x[-1] + room)


def _over_shared_sizes(a: Fit, b: Fit) -> tuple[Fit, Fit] | None:
    """Refit both on their shared sizes, or if most sizes differ, on the range that both cover."""
    near = [one.logs.sizes[_within(one, other)] for one, other in ((a, b), (b, a))]
    same, fewest = np.intersect1d(near[0], near[1]), a.options.fewest_sizes
    if len(same) >= fewest and 2 * len(same) > min(map(len, near)):
        near = [same, same]
    if min(map(len, near)) < fewest:
        return None
    a, b = (
        fit if len(kept) == len(fit.sizes) else fit.refit(fit.runs[np.isin(fit.runs.size, kept)])
        for fit, kept in zip((a, b), near, strict=True)
    )
    return a, b


def _share_draws(a: Fit, b: Fit) -> bool:
    return a.runs.seed is not None and b.runs.seed is not None and draws(a.data) == draws(b.data)


def _cells(a: Table, b: Table) -> tuple[Index, Index]:
    """Number the runs of both tables, so that equal seeds and sizes get equal numbers."""
    assert a.seed is not None
    assert b.seed is not None
    cells = combined(np.append(a.seed, b.seed), np.append(a.size, b.size))
    return cells[: len(a)], cells[len(a) :]


def _matched(a: Fit, b: Fit) -> Match:
    assert a.estimate is not None
    assert b.estimate is not None
    return _paired(a, b) or Match(a, b, b.estimate.minus(a.estimate), paired=False)


def _paired(a: Fit, b: Fit) -> Match | None:
    """Pair the runs that both arms have, if those are at least half of the smaller arm."""
    if not _share_draws(a, b):
        return None
    _, in_a, in_b = np.intersect1d(*_cells(a.runs, b.runs), return_indices=True)
    if 2 * len(in_a) < min(len(a.runs), len(b.runs)):
        return None
    if not len(in_a) == len(a.runs) == len(b.runs):
        a, b = a.refit(a.runs[in_a]), b.refit(b.runs[in_b])
    if not (a.estimate and b.estimate and len(a.runs) == len(b.runs) == len(in_a)):
        return None
    difference = b.estimate.minus_paired(a.estimate)
    if difference and a.first_stage and b.first_stage:
        first, share = _paired(a.first_stage, b.first_stage), a.first_stage.repeats / a.repeats
        difference = difference.after(first and first.difference, share, a.level)
    return Match(a, b, difference, paired=True) if difference else None


def as_ratio(log: float) -> float:
    return math.exp(min(log, 700))
