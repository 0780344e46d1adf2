"""What each kind of command has to report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ratecli.arrays import Array
from ratecli.experiment.settings import Experiment
from ratecli.rates.checks import measurement_cautions
from ratecli.rates.codes import Caution
from ratecli.rates.compare import Comparison
from ratecli.rates.fit import Fit
from ratecli.rates.gate import Ruling
from ratecli.rates.measurements import Measurement, Measurements
from ratecli.report.curve import Curve
from ratecli.targets.base import Target


@dataclass(frozen=True)
class Sweep:
    """`settings` are those beyond the experiments', such as the options of the fit."""

    curves: list[Curve]
    settings: Mapping[str, Any]
    comparisons: list[Comparison] = field(default_factory=list)
    ruling: Ruling | None = None

    @cached_property
    def fits(self) -> list[Fit]:
        return [curve.fit for curve in self.curves]

    @property
    def varied(self) -> list[str]:
        return list(self.settings.get("vary", ()))

    @property
    def experiments(self) -> list[Experiment]:
        return [curve.experiment for curve in self.curves if curve.experiment]


@dataclass(frozen=True)
class Trained:
    experiment: Experiment
    row: Measurement
    errors: dict[str, float]  # by metric

    @cached_property
    def curve(self) -> Curve:
        return Curve(Fit(Measurements.of([self.row])), self.experiment, [self.row])

    @property
    def cautions(self) -> list[Caution]:
        return measurement_cautions(self.curve.fit)


@dataclass(frozen=True)
class Described:
    """A target, its values at points drawn from the inputs, and a noisy sample if asked for."""

    experiment: Experiment
    target: Target
    values: Array
    sample: tuple[Array, Array] | None
