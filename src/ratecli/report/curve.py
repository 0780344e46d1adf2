"""A fit together with what was measured for it, and a study's results as such curves."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ratecli.experiment.construction import Construction
from ratecli.experiment.jobs import Job
from ratecli.experiment.settings import Experiment
from ratecli.experiment.study import Case, Study, arm_settings
from ratecli.rates.codes import Caution
from ratecli.rates.fit import Fit
from ratecli.rates.measurements import Axis, Measurement, Measurements
from ratecli.rates.options import Options
from ratecli.runs.result import Result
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
    case: Case | None = None

    @cached_property
    def theory(self) -> Prediction | NoPrediction | None:
        theory = predict(self.experiment) if self.experiment else None
        if isinstance(theory, Prediction) and any(row.target_clipped for row in self.rows):
            return replace(theory, unmet=(*theory.unmet, "a target within the truncation"))
        return theory

    @property
    def constructed(self) -> bool:
        return isinstance(self.experiment, Construction)

    @property
    def quantity(self) -> tuple[Axis, str]:
        """What was measured against what. Curves that differ in it cannot share axes."""
        return self.fit.axis, self.fit.data.metric

    def renamed(self, label: str) -> "Curve":
        fit = Fit(replace(self.fit.data, label=label), self.fit.options)
        return replace(self, fit=fit, rows=[replace(row, label=label) for row in self.rows])

    def setting(self, name: str) -> Any:
        """None where it has no effect."""
        return self._settings.get(name)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return arm_settings(self.experiment, self.case) if self.experiment else {}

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
        """At each width, the least error of any ReLU network, where that is known."""
        known = {float(row.size): row.lower_bound for row in self.rows if row.lower_bound}
        bounds = [known.get(width) for width in self.fit.sizes]
        return list(filter(None, bounds)) if known and all(bounds) else None


def grouped(curves: Iterable[Curve], key: Callable[[Curve], Hashable]) -> list[list[Curve]]:
    groups: dict[Hashable, list[Curve]] = {}
    for curve in curves:
        groups.setdefault(key(curve), []).append(curve)
    return list(groups.values())


def measured_rows(study: Study, results: Mapping[Job, Result]) -> dict[str, list[Measurement]]:
    """Each curve's, by size and seed."""
    rows: dict[str, list[Measurement]] = {label: [] for label in study.arms}
    for job in sorted(results, key=lambda job: (job.size, job.seed)):
        rows[job.label].append(results[job].row)
    return rows


def measured_curves(
    study: Study, results: Mapping[Job, Result], options: Options, own_averages: bool = True
) -> list[Curve]:
    """With `own_averages`, a case that says how to average overrules the options."""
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
        case = study.cases.get(label)
        average = (case.average if case and own_averages else None) or options.average
        fit = Fit(data, replace(options, deterministic=exact, average=average))
        curves.append(Curve(fit, e, rows, case))
    return curves


def as_run(experiment: Experiment, results: Sequence[Result]) -> Experiment:
    """With the device and engine that did its jobs, or auto if they differ."""
    used = {name: {getattr(result, name) for result in results} for name in ("device", "engine")}
    update = {name: min(values) if len(values) == 1 else "auto" for name, values in used.items()}
    return experiment.model_copy(update=update)
