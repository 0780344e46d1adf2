"""What each kind of command has to report."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from ratecli.experiment.settings import Experiment
from ratecli.rates.cautions import Caution, cautions, measurement_cautions
from ratecli.rates.compare import Comparison
from ratecli.rates.fit import Fit
from ratecli.rates.measurements import Measurement
from ratecli.targets.base import Array, Target
from ratecli.theory import NoPrediction, Prediction, predict


@dataclass(frozen=True)
class Curve:
    experiment: Experiment
    fit: Fit

    @cached_property
    def cautions(self) -> list[Caution]:
        return cautions(self.fit)

    @cached_property
    def theory(self) -> Prediction | NoPrediction:
        theory = predict(self.experiment)
        if isinstance(theory, Prediction) and any(row.target_clipped for row in self.fit.rows):
            return replace(theory, unmet=(*theory.unmet, "a target within the truncation"))
        return theory


@dataclass(frozen=True)
class Sweep:
    """`varied` is the setting in which the curves differ, if there are several."""

    curves: list[Curve]
    comparisons: list[Comparison] = field(default_factory=list)
    varied: str | None = None


@dataclass(frozen=True)
class Trained:
    experiment: Experiment
    row: Measurement
    errors: dict[str, float]  # by metric

    @cached_property
    def cautions(self) -> list[Caution]:
        return measurement_cautions(Fit([self.row]))


@dataclass(frozen=True)
class Described:
    """A target, its values at points drawn from the inputs, and a noisy sample if asked for."""

    experiment: Experiment
    target: Target
    values: Array
    sample: tuple[Array, Array] | None
