"""What a user may choose about a fit. None of it is ever chosen from the data."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from ratecli.errors import InputError, suggest

Average = Literal["log", "mean"]


@dataclass(frozen=True)
class Options:
    level: float = 0.95
    range: tuple[float | None, float | None] = (None, None)  # inclusive
    average: Average = "log"
    floor: bool = False
    deterministic: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.level < 1 - 1e-12:
            raise InputError(f"--level must lie between 0 and 1, as 0.95 does, not {self.level:g}.")
        if self.average not in ("log", "mean"):
            remedy = suggest(str(self.average), ("log", "mean"))
            raise InputError(f"--average cannot be {self.average}. {remedy}")
        low, high = self.limits
        if not 0 <= low <= high:
            raise InputError(
                f"--range {low:g}:{high:g} holds no size. Put the smaller end first, as in 32:512."
            )

    @property
    def limits(self) -> tuple[float, float]:
        """The range, with room for a size that was rounded."""
        low, high = self.range
        return (low or 0) * (1 - 1e-9), math.inf if high is None else high * (1 + 1e-9)

    @property
    def fewest_sizes(self) -> int:
        return 3 if self.floor else 2

    def check_sizes(self, sizes: Collection[float], remedy: str) -> None:
        """Refuse distinct sizes that are too few for an exponent."""
        low, high = self.limits
        if (inside := sum(low <= size <= high for size in sizes)) >= self.fewest_sizes:
            return
        needed = "three sizes or more with --floor" if self.floor else "two sizes or more"
        if inside < len(sizes):
            remedy = (
                f"--range keeps {inside} of those from {min(sizes):g} to {max(sizes):g}. Widen it."
            )
        raise InputError(f"An exponent needs {needed}. {remedy}")
