"""Differences between the exponents of curves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from ratecli.arrays import Index
from ratecli.errors import InputError
from ratecli.stats.codes import Caution
from ratecli.stats.copies import combined
from ratecli.stats.fit import Fit
from ratecli.stats.intervals import Estimate, holm
from ratecli.stats.table import Table

MAX_PAIRS = 5000


class Level(NamedTuple):
    """The ratio of b's error to a's at one size."""

    size: float
    ratio: float
    ci: tuple[float, float] | None


@dataclass(frozen=True)
class Comparison:
    """alpha(b) - alpha(a). `p` is adjusted for all the `tests` made, and the interval is not."""

    a: Fit
    b: Fit
    difference: Estimate
    parts: tuple[Fit, Fit] | None  # of the runs that both have, if the arms are paired
    p: float | None
    tests: int

    @property
    def shared(self) -> Fit | None:
        return self.parts[0] if self.parts else None

    def levels(self, which: slice = slice(None)) -> Iterator[Level]:
        """At the sizes that both have, from coarse to fine."""
        a, b = self.parts or (self.a, self.b)
        _, in_a, in_b = np.intersect1d(a.logs.x, b.logs.x, return_indices=True)
        for i, j in zip(in_a[which], in_b[which], strict=True):
            old, new = a.centre(i), b.centre(j)
            log = (self.paired and new.minus_paired(old)) or new.minus(old)
            limits = log.interval(a.level)
            ci = (_ratio(limits[0]), _ratio(limits[1])) if limits else None
            yield Level(a.sizes[i], _ratio(log.value), ci)

    @property
    def paired(self) -> bool:
        return self.shared is not None

    @property
    def repeats(self) -> int:
        return self.shared.repeats if self.shared else min(self.a.repeats, self.b.repeats)

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.difference.interval(self.a.level)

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
        """To resolve it, if the difference is as estimated."""
        if self.verdict != "unresolved" or self.of_scores:
            return None
        return self.difference.repeats_to_clear(
            0, self.repeats, 1 - (1 - self.a.level) / self.tests
        )


def compare(*families: Sequence[Fit], first_only: bool = False) -> list[Comparison]:
    """Every pair of curves with exponents within each family, with Holm's correction over all."""
    count = sum(len(fits) - 1 if first_only else math.comb(len(fits), 2) for fits in families)
    if count > MAX_PAIRS:
        raise InputError(
            f"These curves make {count:,} pairs, and the limit is {MAX_PAIRS:,}. Compare fewer, "
            "add --versus, or use fit for their exponents."
        )
    pairs = []
    for fits in families:
        usable = [(fit, fit.estimate) for fit in fits if fit.estimate]
        for (a, alpha_a), (b, alpha_b) in combinations(usable, 2):
            if first_only and a is not fits[0]:
                break
            difference, shared = _paired(a, b) or (alpha_b.minus(alpha_a), None)
            pairs.append((a, b, difference, shared))
    adjusted = holm([difference.p for _, _, difference, _ in pairs])
    return [Comparison(*pair, p, len(pairs)) for pair, p in zip(pairs, adjusted, strict=True)]


def least_sufficient(fits: Sequence[Fit]) -> dict[float, int]:
    """At each size, the first of the curves whose error is not resolvably above the least."""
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
    """The later arm, with a warning if it lacks a part of the first, as a run cut short does."""
    mine, theirs = later.logs, first.logs
    if not len(mine.x) or not len(theirs.x):
        return later
    # Sizes may differ throughout, so only a range that ends early counts then.
    room = np.diff(mine.x).min(initial=np.inf) / 2
    lost = theirs.x > mine.x[-1] + room
    if np.isin(mine.sizes, theirs.sizes).all():
        lost = ~np.isin(theirs.sizes, mine.sizes)
    sizes, which = theirs.sizes[lost], "errors"
    if not len(sizes) and first.runs.seed is not None and later.attempts.seed is not None:
        old = first.runs[np.isin(first.runs.seed, later.attempts.seed)]
        cells = _cells(old, later.attempts)
        gone = ~np.isin(*cells) & np.isin(old.size, mine.sizes)
        sizes, which = old.size[gone], "some seeds' errors"
    if not len(sizes):
        return later
    message = (
        f"It lacks {which} at {first.axis.at(sizes)}, which {first.label} has. If its run was cut "
        "short, finish it; or compare the sizes that both have with --range."
    )
    cautions = *later.data.cautions, Caution("sizes-differ", message)
    return replace(later, data=replace(later.data, cautions=cautions))


def _cells(a: Table, b: Table) -> tuple[Index, Index]:
    """For each table, a number for each run, which is equal for equal seeds and sizes."""
    assert a.seed is not None
    assert b.seed is not None
    cells = combined(np.append(a.seed, b.seed), np.append(a.size, b.size))
    return cells[: len(a)], cells[len(a) :]


def _paired(a: Fit, b: Fit) -> tuple[Estimate, tuple[Fit, Fit]] | None:
    """The difference over the runs that both have, if those are at least half of either arm."""
    if a.runs.seed is None or b.runs.seed is None:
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
        difference = difference.after(first and first[0], share, a.level)
    return (difference, (a, b)) if difference else None


def _ratio(log: float) -> float:
    return math.exp(min(log, 700))
