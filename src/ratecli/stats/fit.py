"""A curve's exponent, together with the reasons to distrust it."""

from dataclasses import dataclass, field
from functools import cached_property

from ratecli.stats.cautions import Checks, statistical_cautions
from ratecli.stats.codes import DISQUALIFYING, Caution
from ratecli.stats.evidence import diverged, failed, precision_floor
from ratecli.stats.forecast import Forecast
from ratecli.stats.regression import Regression


@dataclass(frozen=True, eq=False)
class Fit(Regression):
    checks: Checks = field(default_factory=Checks)  # those of whatever was measured

    @cached_property
    def error_cautions(self) -> list[Caution]:
        """The doubts about the errors themselves, which hold even at a single size."""
        own = self.checks.rules if self.data.evidence else ()
        rules = failed, diverged, precision_floor, *own
        return [caution for rule in rules for caution in rule(self)]

    @cached_property
    def cautions(self) -> list[Caution]:
        cause = next((c.code for c in self.error_cautions if c.code in DISQUALIFYING), None)
        return [*self.data.cautions, *self.error_cautions, *statistical_cautions(self, cause)]

    @cached_property
    def forecast(self) -> Forecast | None:
        return Forecast(self) if self.law else None
