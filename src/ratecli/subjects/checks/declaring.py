"""The list of warnings, and how a rule joins it."""

from collections.abc import Callable
from typing import Any

from ratecli.stats.codes import KINDS, Kind, Severity
from ratecli.stats.evidence import (
    Check,
)

NEAR_THE_LEAST = 10  # times a lower bound

CHECKS: list[Check] = []  # in the order in which their warnings are shown


def check(code: str, severity: Severity, gist: str, **reads: type) -> Callable[[Any], None]:
    """Declare a warning, as a decorator of its rule."""
    KINDS[code] = Kind(severity, gist)
    return lambda rule: CHECKS.append(Check(code, rule, reads))
