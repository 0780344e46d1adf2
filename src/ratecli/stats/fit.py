"""A curve's exponent, together with the reasons to distrust it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from ratecli.stats.cautions import Checks, statistical_cautions
from ratecli.stats.codes import Caution, doubts
from ratecli.stats.evidence import diverged, failed, precision_floor
from ratecli.stats.floors import is_sure, may_have_floor, shows_floor
from ratecli.stats.forecast import Forecast
from ratecli.stats.regression import Regression


@dataclass(frozen=True, eq=False)
class Fit(Regression):
    checks: Checks = field(default_factory=Checks)  # those of whatever was measured

    def with_floor_if_shown(self) -> "Fit":
        """The fit to report: this one, unless its errors show a floor that nobody asked for."""
        if may_have_floor(self):
            floored = replace(self, options=replace(self.options, floor=True), floor_found=True)
            if shows_floor(self, floored):
                return floored if is_sure(self, floored) else replace(floored, floor_unsure=True)
        return self

    @cached_property
    def error_cautions(self) -> list[Caution]:
        """The doubts about the errors themselves, which hold even at a single size."""
        own = self.checks.rules if self.data.evidence else ()
        rules = failed, diverged, precision_floor, *own
        return [caution for rule in rules for caution in rule(self)]

    @cached_property
    def cautions(self) -> list[Caution]:
        cause = next((caution.code for caution in doubts(self.error_cautions)), None)
        return [*self.data.cautions, *self.error_cautions, *statistical_cautions(self, cause)]

    @property
    def trusted(self) -> bool:
        return self.alpha is not None and not doubts(self.cautions)

    @cached_property
    def forecast(self) -> Forecast | None:
        return Forecast(self) if self.law else None
