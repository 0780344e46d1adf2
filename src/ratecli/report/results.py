"""What each kind of command has to report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ratecli.experiment.construction import Construction
from ratecli.experiment.jobs import Job
from ratecli.experiment.settings import Experiment
from ratecli.experiment.study import Study
from ratecli.rates.checks import measurement_cautions
from ratecli.rates.codes import Caution
from ratecli.rates.compare import Comparison
from ratecli.rates.fit import Fit
from ratecli.rates.gate import Ruling
from ratecli.rates.measurements import Measurement, Measurements
from ratecli.rates.options import Options
from ratecli.runs.result import Result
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
    def constructed(self) -> bool:
        return isinstance(self.experiment, Construction)

    def renamed(self, label: str) -> "Curve":
        fit = Fit(replace(self.fit.data, label=label), self.fit.options)
        return replace(self, fit=fit, rows=[replace(row, label=label) for row in self.rows])

    def setting(self, name: str) -> Any:
        """None where it has no effect."""
        return self._settings.get(name)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return self.experiment.settings() if self.experiment else {}

    @property
    def norm_growth(self) -> dict[str, float] | None:
        """The power of the size with which each norm of the parameters grows."""
        growth = {}
        for norm in "linf", "l2":
            rows = [replace(row, error=getattr(row, f"norm_{norm}")) for row in self.rows]
            if not rows or (decay := Fit(Measurements.of(rows)).alpha) is None:
                return None
            growth[norm] = -decay
        return growth

    @property
    def lower_bounds(self) -> list[float] | None:
        """At each width, the least error of any ReLU network, for the folded construction."""
        if not (isinstance(e := self.experiment, Construction) and e.folded):
            return None
        return [square_lower_bound(int(width), e.depth, e.metric) for width in self.fit.sizes]


def measured_rows(study: Study, results: Mapping[Job, Result]) -> dict[str, list[Measurement]]:
    """Each curve's, by size and seed."""
    rows: dict[str, list[Measurement]] = {label: [] for label in study.arms}
    for job in sorted(results, key=lambda job: (job.size, job.seed)):
        rows[job.label].append(results[job].row)
    return rows


def measured_curves(study: Study, results: Mapping[Job, Result], options: Options) -> list[Curve]:
    jobs: dict[str, list[Job]] = {label: [] for label in study.arms}
    for job in study.jobs:
        jobs[job.label].append(job)
    curves = []
    for label, rows in measured_rows(study, results).items():
        e = as_run(study.arms[label], [results[job] for job in jobs[label] if job in results])
        data = Measurements.of(rows, like=Measurement(label, e.against, e.metric, 0, 0, None))
        if missing := len(jobs[label]) - len(rows):
            message = (
                f"{missing:,} of its {len(jobs[label]):,} jobs are missing. "
                "Repeat the command that made the run, which will resume."
            )
            data = replace(data, cautions=(Caution("incomplete", message),))
        exact = options.deterministic or (isinstance(e, Construction) and e.repeats == 1)
        curves.append(Curve(Fit(data, replace(options, deterministic=exact)), e, rows))
    return curves


def as_run(experiment: Experiment, results: Sequence[Result]) -> Experiment:
    """With the device and engine that did its jobs, or auto if they differ."""
    used = {name: {getattr(result, name) for result in results} for name in ("device", "engine")}
    update = {name: min(values) if len(values) == 1 else "auto" for name, values in used.items()}
    return experiment.model_copy(update=update)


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
