"""The warnings that a curve can carry, and the one definition of an exponent in doubt.

Gates, verdicts, tables and figures all read a warning's severity:

- note: read the exponent with care. Only --strict heeds it.
- rate: the exponent is not to be trusted. No gate rules on it, unless --allow names the warning.
- doubt: likewise, and nor are the errors, so no gate rules on their level either.
- fatal: likewise, and --allow makes no exception.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Severity = Literal["note", "rate", "doubt", "fatal"]


class Kind(NamedTuple):
    severity: Severity
    gist: str  # what it says, in a clause


# Those of the statistics and of tables. Any other warning brings its own kind.
KINDS = {
    "floor-unidentified": Kind("rate", "the errors cannot tell it from the floor"),
    "stalled": Kind("rate", "the error has stopped falling"),
    "exponential": Kind("rate", "the error seems to fall faster than any power"),
    "second-size": Kind("rate", "another size changes too"),
    "pooled-groups": Kind("doubt", "rows of different curves may have been pooled"),
    "dropped-rows": Kind("doubt", "errors are missing from the table"),
    "seeds-differ": Kind("doubt", "seeds of the first arm are missing"),
    "stored-unchecked": Kind("doubt", "stored results may be those of other code"),
    "incomplete": Kind("fatal", "jobs of the run are missing"),
    "sizes-differ": Kind("fatal", "runs of the first arm are missing"),
    "sizes-tied": Kind("fatal", "the two sizes move together"),
    "rising": Kind("fatal", "the error rises at the end"),
    "flattening": Kind("note", "the curve flattens"),
    "steepening": Kind("note", "the curve steepens"),
    "irregular": Kind("note", "the errors stray from the law"),
    "no-interval": Kind("note", "there is no interval"),
    "decay-not-established": Kind("note", "the errors do not show a decay"),
    "not-settled": Kind("note", "the local order still moves"),
    "shape-untested": Kind("note", "the law could not be tested"),
    "correlated": Kind("note", "neighbouring errors stray together"),
    "imprecise": Kind("note", "the interval is wider than was asked"),
    "outlier": Kind("note", "a run lies far from the rest"),
    "duplicate-rows": Kind("note", "rows look like copies"),
    "short-rows": Kind("note", "rows have too few cells"),
    "similar-labels": Kind("note", "labels differ only in case or spacing"),
}


@dataclass(frozen=True)
class Caution:
    """A warning has a code, and a message that names the cause and what to do next."""

    code: str
    message: str
    exception: Severity | None = None  # its severity, where that is not the usual one of its code
    raises: tuple[tuple[str, Any], ...] = ()  # the higher settings that it advises, with values
    kind: Kind | None = None  # if its code is not in KINDS

    def __post_init__(self) -> None:
        assert self.kind or self.code in KINDS, self.code

    @property
    def severity(self) -> Severity:
        return self.exception or (self.kind or KINDS[self.code]).severity


def doubts(cautions: Sequence[Caution]) -> list[Caution]:
    return [caution for caution in cautions if caution.severity != "note"]


def gist(cautions: Sequence[Caution]) -> str:
    """Sum up the warnings in a clause, as in "the curve flattens (flattening)"."""
    gists = {one.code: (one.kind or KINDS[one.code]).gist for one in cautions}
    return f"{' and '.join(list(gists.values())[:2])} ({', '.join(gists)})"
