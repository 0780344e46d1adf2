"""What each kind of command has to report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ratecli.experiment.construction import Construction
from ratecli.experiment.settings import Experiment
from ratecli.rates.checks import measurement_cautions
from ratecli.rates.codes import Caution
from ratecli.rates.compare import Comparison
from ratecli.rates.fit import Fit
from ratecli.rates.gate import Ruling
from ratecli.rates.measurements import Measurement, Measurements
from ratecli.targets.base import Array, Target
from ratecli.theory.bounds import square_lower_bound
from ratecli.theory.predictions import NoPrediction, Prediction, predict


def largest_norms(rows: Sequence[Measurement]) -> tuple[float, float]:
    """In linf and in l2."""
    return max(row.norm_linf or 0 for row in rows), max(row.norm_l2 or 0 for row in rows)


@dataclass(frozen=True)
class Curve:
    """One that was read from a table has no experiment, and no rows."""

    fit: Fit
    experiment: Experiment | None = None
    rows: Sequence[Measurement] = ()

    @cached_property
    def theory(self) -> Prediction | NoPrediction | None:
        theory = predict(self.experiment) if self.experiment else None
        if isinstance(theory, Prediction) and any(row.target_clipped for row in self.rows):
            return replace(theory, unmet=(*theory.unmet, "a target within the truncation"))
        return theory

    @property
    def norm_growth(self) -> dict[str, float] | None:
        """The power of the size with which each norm of the parameters grows."""
        growth = {}
        for norm in "linf", "l2":
            rows = [replace(row, error=getattr(row, f"norm_{norm}")) for row in self.rows]
            if (decay := Fit(Measurements.of(rows)).alpha) is None:
                return None
            growth[norm] = -decay
        return growth

    @property
    def lower_bounds(self) -> list[float] | None:
        """At each width, the least error of any ReLU network, for the folded construction."""
        if not (isinstance(e := self.experiment, Construction) and e.folded):
            return None
        return [square_lower_bound(int(width), e.depth, e.metric) for width in self.fit.sizes]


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
