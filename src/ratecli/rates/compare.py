"""Differences between the exponents of curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from ratecli.rates.fit import Fit
from ratecli.rates.intervals import Estimate, decay_rate, holm


@dataclass(frozen=True)
class Comparison:
    """alpha(b) - alpha(a). `p` is adjusted for all the pairs compared, and the interval is not."""

    a: Fit
    b: Fit
    difference: Estimate
    paired: bool
    p: float | None

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.difference.interval(self.a.level)

    @property
    def verdict(self) -> Literal["a-faster", "b-faster", "unresolved"]:
        if self.p is None or self.p >= 1 - self.a.level:
            return "unresolved"
        return "b-faster" if self.difference.value > 0 else "a-faster"


def compare(fits: Sequence[Fit]) -> list[Comparison]:
    """Every pair of the curves that have an exponent, with Holm's correction."""
    usable = [(fit, fit.estimate) for fit in fits if fit.estimate]
    pairs = []
    for (a, alpha_a), (b, alpha_b) in combinations(usable, 2):
        paired = _paired_difference(a, b)
        pairs.append((a, b, paired or alpha_b.minus(alpha_a), paired is not None))
    adjusted = holm([difference.p for _, _, difference, _ in pairs])
    return [Comparison(*pair, p) for pair, p in zip(pairs, adjusted, strict=True)]


def _paired_difference(a: Fit, b: Fit) -> Estimate | None:
    """The exponent of error(b) / error(a), in which the luck of each shared seed cancels."""
    ratios = {
        seed: {x: y - a.table[seed][x] for x, y in curve.items() if x in a.table[seed]}
        for seed, curve in b.table.items()
        if seed in a.table
    }
    return decay_rate(ratios)
