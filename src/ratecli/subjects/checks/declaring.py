"""The list of warnings, and how a rule joins it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ratecli.errors import InputError, flag, suggest
from ratecli.stats import gate
from ratecli.stats.codes import KINDS, Caution, Kind, Severity
from ratecli.stats.regression import Regression
from ratecli.stats.table import BEST, VALUE

NEAR_THE_LEAST = 10  # times a lower bound


class Advice(NamedTuple):
    """Advice is a warning's message, with the higher settings by which a run can mend itself."""

    message: str
    raises: Mapping[str, Any] = {}


Rule = Callable[[Regression], Iterator[str | Advice]]  # which yields its messages


@dataclass(frozen=True)
class Check:
    code: str
    kind: Kind
    rule: Rule
    reads: Mapping[str, type]  # the columns of evidence, with their types

    def __call__(self, fit: Regression) -> Iterator[Caution]:
        for found in self.rule(fit):
            message, raises = Advice(found) if isinstance(found, str) else found
            yield Caution(self.code, message, raises=tuple(raises.items()), kind=self.kind)


CHECKS: list[Check] = []  # in the order in which their warnings are shown


def check(code: str, severity: Severity, gist: str, **reads: type) -> Callable[[Rule], Rule]:
    """Declare a warning, as a decorator of its rule."""

    def declare(rule: Rule) -> Rule:
        CHECKS.append(Check(code, Kind(severity, gist), rule, reads))
        return rule  # so that a fit can be pickled

    return declare


def every_kind() -> dict[str, Kind]:
    """Return the kind of each warning by its code, for the statistics and the checks alike."""
    return KINDS | {one.code: one.kind for one in CHECKS}


def evidence_columns() -> dict[str, type]:
    """Return the columns that the checks and the fit itself read, with their types."""
    own = dict.fromkeys(("parameters", "cells", VALUE, BEST), float)
    return own | {name: kind for one in CHECKS for name, kind in one.reads.items()}


@dataclass(frozen=True)
class Gate(gate.Gate):
    """A gate that knows the checks' warnings too can refuse an --allow that names none."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for code in self.allow:
            if code not in (known := every_kind()):
                raise InputError(
                    f"{flag.allow} names no warning in {code!r}. {suggest(code, known)}"
                )
