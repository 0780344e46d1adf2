"""What a user may choose about a fit."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ratecli.arrays import Mask
from ratecli.errors import InputError, flag, suggest
from ratecli.settings.request import FitSettings
from ratecli.stats.law import LAWS, Family


@dataclass(frozen=True)
class Options(FitSettings):
    first_repeats: int | None = None  # if their spread decided how many more to run
    error_column: tuple[str, ...] = ()  # the keys of a command's JSON to fit, if not `error`

    def __post_init__(self) -> None:
        if not 0 < self.level < 1 - 1e-12:
            raise InputError(
                f"{flag.level} must lie between 0 and 1, as 0.95 does, not {self.level:g}."
            )
        if self.average not in ("log", "mean"):
            remedy = suggest(str(self.average), ("log", "mean"))
            raise InputError(f"{flag.average} cannot be {self.average}. {remedy}")
        if self.law is not None and self.law not in LAWS:
            raise InputError(f"{flag.law} cannot be {self.law}. {suggest(self.law, LAWS)}")
        if self.floor and self.no_floor:
            raise InputError(f"{flag.floor} and {flag.no_floor} contradict each other. Drop one.")
        low, high = self.limits
        if not 0 <= low <= high:
            raise InputError(
                f"{flag.range} {low:g}:{high:g} holds no size. Put the smaller end first, as in "
                "32:512."
            )

    @property
    def limits(self) -> tuple[float, float]:
        """Return the ends of the range, with room for a size that was rounded."""
        low, high = self.range
        return (low or 0) * (1 - 1e-9), math.inf if high is None else high * (1 + 1e-9)

    def in_range(self, sizes: ArrayLike) -> Mask:
        low, high = self.limits
        return np.greater_equal(sizes, low) & np.less_equal(sizes, high)

    @property
    def error(self) -> tuple[float | None, tuple[str, ...]]:
        """Return the options that say what the error is."""
        return self.limit, self.error_column

    def with_error_of(self, stored: "Options") -> "Options":
        """Keep a stored run's --error-column, and its --limit unless --floor is to find one."""
        limit = stored.limit if self.limit is None and not self.floor else self.limit
        return replace(self, limit=limit, error_column=self.error_column or stored.error_column)

    @property
    def family(self) -> Family:
        return LAWS[self.law or ("floor" if self.floor else "power")]

    @property
    def is_power_law(self) -> bool:
        return self.family is LAWS["power"]

    @property
    def fewest_sizes(self) -> int:
        return self.family.fewest_sizes

    def settings(self) -> dict[str, Any]:
        """Return the options as JSON records them."""
        stated = {k: v for k, v in self.values().items() if not self.options()[k].is_omitted(v)}
        derived = {"first_repeats": self.first_repeats, "error_column": self.error_column}
        return stated | {name: value for name, value in derived.items() if value}

    def check_law(self, joint: bool) -> None:
        """Refuse what the law in one size, or that in two, cannot do."""
        if any(len(sizes) != 1 + joint for sizes in self.predict):
            form = "pairs of sizes, as in 64:1e4,128:1e5" if joint else "sizes, as in 1e4,1e5"
            raise InputError(f"{flag.predict} takes a list of {form}.")
        unfit = {
            f"{flag.average} mean": self.average == "mean",
            flag.deterministic: self.deterministic,
        }
        if joint and (asked := next((name for name, given in unfit.items() if given), None)):
            raise InputError(f"{asked} does not apply to the joint law. Drop it.")

    def check_sizes(self, sizes: Collection[float], remedy: str) -> None:
        """Refuse distinct sizes that are too few for an exponent."""
        if (inside := int(self.in_range(list(sizes)).sum())) >= self.fewest_sizes:
            return
        count = {2: "two", 3: "three"}.get(self.fewest_sizes, self.fewest_sizes)
        needed = f"{count} sizes or more" + (f" with {flag.floor}" if self.floor else "")
        if inside < len(sizes):
            ends = f"from {min(sizes):g} to {max(sizes):g}"
            remedy = f"{flag.range} keeps {inside} of those {ends}. Widen it."
        raise InputError(f"An exponent needs {needed}. {remedy}")
