"""A fit together with what was measured for it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ratecli.core.study import Case, Study, arm_settings
from ratecli.core.subject import Result, Results, Subject
from ratecli.core.theory import NoPrediction, Prediction
from ratecli.core.values import spelled
from ratecli.stats.codes import Caution
from ratecli.stats.fit import Fit
from ratecli.stats.options import Options
from ratecli.stats.table import STEP_SIZE, VALUE, Axis, Row, Table


@dataclass(frozen=True)
class Curve:
    """A fit with what was measured for it. That of a user's table has no subject or results."""

    fit: Fit
    subject: Subject | None = None
    results: Sequence[Result] = ()
    case: Case | None = None
    renames: Mapping[str, str] = field(default_factory=dict)  # the user's, for words of its label

    @cached_property
    def rows(self) -> list[Row]:
        return [replace(result.row, label=self.fit.label) for result in self.results]

    @cached_property
    def theory(self) -> Prediction | NoPrediction | None:
        return self.subject.theory(self.rows) if self.subject else None

    @property
    def quantity(self) -> tuple[Axis, str]:
        """What was measured against what. Curves that differ in it cannot share axes."""
        return self.fit.axis, self.fit.data.metric

    @property
    def lower_bounds(self) -> list[float] | None:
        """At each size, the least error that is possible, if that is known."""
        known = {
            float(r.size): bound for r in self.rows if (bound := r.evidence.get("lower_bound"))
        }
        complete = known and known.keys() >= set(self.fit.sizes)
        return [known[size] for size in self.fit.sizes] if complete else None

    @property
    def check_effort(self) -> str:
        return self.subject.check_effort if self.subject else "more optimization"

    def renamed(self, label: str) -> "Curve":
        return replace(self, fit=replace(self.fit, data=replace(self.fit.data, label=label)))

    def setting(self, name: str) -> Any:
        """None where it has no effect."""
        return self._settings.get(name)

    def shown(self, name: str) -> str:
        """A setting's value, under any name that the user has given it."""
        value = spelled(self.setting(name))
        return self.renames.get(value) or self.renames.get(f"{name}={value}") or value

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return arm_settings(self.subject, self.case) if self.subject else {}


def measured_curves(
    study: Study,
    results: Results,
    options: Options,
    own_averages: bool = True,
    cautions: Mapping[str, Sequence[Caution]] = {},
) -> list[Curve]:
    """With `own_averages`, a case that says how to average overrules the options.

    `cautions` are further warnings, by the study's labels.
    """
    if study.joint:  # which the options are for
        options = Options(options.level, limit=options.limit, no_floor=True)
    by_label: dict[str, list[Result]] = {label: [] for label in study.arms}
    for job in sorted(results, key=lambda job: (job.size, job.seed)):
        by_label[job.label].append(results[job])
    curves = []
    for name, (label, key) in curve_labels(study, options).items():
        subject, case = study.arms[label], study.cases.get(label)
        found = [as_error(result, subject, options.limit, key) for result in by_label[label]]
        axis = Axis(subject.against, step=subject.against == STEP_SIZE)
        rows = [result.row for result in found]
        data = replace(
            Table.of(name, axis, key or subject.metric, rows, subject.checks.columns),
            limit=options.limit if subject.takes_limit else None,
            cautions=(*_incomplete(subject, len(rows)), *cautions.get(label, ())),
        )
        exact = options.deterministic or subject.is_deterministic
        average = (case.average if case and own_averages else None) or options.average
        fit = Fit(data, replace(options, deterministic=exact, average=average), subject.checks)
        curves.append(Curve(fit.with_floor_if_shown(), _as_run(subject, found), found, case))
    return curves


def keys_of(subject: Subject, options: Options) -> Sequence[str | None]:
    """Those of its numbers that make a curve each. None is its own error."""
    return options.error_column if subject.takes_keys and options.error_column else [None]


def curve_labels(study: Study, options: Options) -> dict[str, tuple[str, str | None]]:
    """Each curve's label, with that of its arm in the study, and its key."""
    found = {}
    for label, subject in study.arms.items():
        for key in (keys := keys_of(subject, options)):
            name = f"{label} / " * (len(study.arms) > 1) + str(key) if len(keys) > 1 else label
            found[name] = label, key
    return found


def _incomplete(subject: Subject, done: int) -> Iterator[Caution]:
    if missing := (jobs := subject.repeats * len(subject.job_sizes)) - done:
        yield Caution(
            "incomplete",
            f"{missing:,} of its {jobs:,} jobs are missing. Repeat the command that made the run, "
            "which will resume.",
        )


def require_exponents(curves: Sequence[Curve], fewest: int) -> None:
    """Raise unless `fewest` of the curves, or all of them, have enough sizes for an exponent."""
    bare = [curve.fit for curve in curves if curve.fit.alpha is None]
    if bare and len(curves) - len(bare) < fewest:
        data = bare[0].data
        sizes = set(data.size[data.error > 0].tolist())
        bare[0].options.check_sizes(sizes, f"Measure {data.label} at more, or check the columns.")


def grouped(curves: Iterable[Curve], key: Callable[[Curve], Hashable]) -> list[list[Curve]]:
    groups: dict[Hashable, list[Curve]] = {}
    for curve in curves:
        groups.setdefault(key(curve), []).append(curve)
    return list(groups.values())


def as_error(result: Result, subject: Subject, limit: float | None, key: str | None) -> Result:
    """A result holds what was measured, so that a stored one serves any limit and key."""
    if not subject.takes_limit:
        return result
    row = subject.with_error_from(result.row, key) if key else result.row
    if (value := row.error) is None:
        return replace(result, row=row)
    if limit is not None:
        others = {k: row.evidence.get(k) for k in subject.checks.columns if k.endswith("_error")}
        distances = {name: abs(other - limit) for name, other in others.items() if other}
        row = replace(
            row, error=abs(value - limit), evidence=row.evidence | distances | {VALUE: value}
        )
    if limit is None and value < 0:
        row = row.failed(f"it gave {value:g}, which is no error unless --limit says from what")
    elif not row.error:
        row = row.failed(f"it gave {value:g}, and an error of 0 has no logarithm")
    return replace(result, row=row)


def _as_run(subject: Subject, results: Sequence[Result]) -> Subject:
    """With the device and engine that did its jobs, or auto if they differ."""
    used = {name: {getattr(result, name) for result in results} for name in ("device", "engine")}
    update = {name: min(values) if len(values) == 1 else "auto" for name, values in used.items()}
    return subject.model_copy(update=subject.own(update))
