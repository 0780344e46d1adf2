"""A fit together with what was measured for it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ratecli.arrays import Array
from ratecli.problems.theory import NoPrediction, Prediction
from ratecli.stats.codes import Caution
from ratecli.stats.compare import least_sufficient
from ratecli.stats.evidence import has_limit, is_held_out, is_on_known_target
from ratecli.stats.fit import Fit
from ratecli.stats.logs import are_counts
from ratecli.stats.options import Options
from ratecli.stats.table import STEP_SIZE, VALUE, Axis, Row, Second, Table, side_of
from ratecli.subjects.arms import Case, Study, arm_settings
from ratecli.subjects.base import Mend, Result, Results, Subject
from ratecli.subjects.checks import evidence_columns
from ratecli.subjects.checks.choice import fit_table
from ratecli.tables.values import best_score
from ratecli.wording import abridged, spelled

_NO_FAULT = "width-limited", "diverged"  # the grid measures the first; its fit counts the second


@dataclass(frozen=True)
class Curve:
    """A fit with what was measured for it. A user's table gives it no subject or results."""

    fit: Fit
    subject: Subject | None = None
    results: Sequence[Result] = ()
    case: Case | None = None
    renames: Mapping[str, str] = field(default_factory=dict)  # the user's, for words of its label
    slices: Sequence["Curve"] = ()  # of a measured grid: against samples, from the least width up

    @cached_property
    def rows(self) -> list[Row]:
        return [replace(result.row, label=self.fit.label) for result in self.results]

    @cached_property
    def theory(self) -> Prediction | NoPrediction | None:
        return self.subject.theory(self.rows) if self.subject else None

    @property
    def quantity(self) -> tuple[Axis, str]:
        """Return the axis and the metric. Curves that differ in them cannot share axes."""
        return self.fit.axis, self.fit.data.metric

    @property
    def lower_bounds(self) -> list[float] | None:
        """Return the least possible error at each size, if that is known."""
        known = {
            float(r.size): bound for r in self.rows if (bound := r.evidence.get("lower_bound"))
        }
        complete = known and known.keys() >= set(self.fit.sizes)
        return [known[size] for size in self.fit.sizes] if complete else None

    @property
    def check_effort(self) -> str:
        return self.subject.check_effort if self.subject else "more optimization"

    @cached_property
    def best_widths(self) -> dict[float, int]:
        """Map each sample size to the least width whose error is not resolvably above the best."""
        found = least_sufficient([curve.fit for curve in self.slices])
        return {size: self.slices[k].setting("width") for size, k in found.items()}

    def renamed(self, label: str) -> "Curve":
        return replace(self, fit=replace(self.fit, data=replace(self.fit.data, label=label)))

    def noted(self, note: str) -> "Curve":
        data = replace(self.fit.data, notes=(*self.fit.data.notes, note))
        return replace(self, fit=replace(self.fit, data=data)) if note else self

    def setting(self, name: str) -> Any:
        """Return a setting's value, or None if it has no effect on this curve."""
        return self._settings.get(name)

    @property
    def mended(self) -> Sequence[Mend]:
        first = self.slices[0] if self.slices else self
        return first.subject.mended if first.subject else ()

    @property
    def attributes(self) -> Mapping[str, Any]:
        """Return the settings, or the cells in the columns that set a table's curves apart."""
        return self._settings or self.fit.data.labels

    def shown(self, name: str) -> str:
        """Write a setting's value, under any name that the user has given it."""
        value = spelled(self.setting(name))
        return self.renames.get(value) or self.renames.get(f"{name}={value}") or value

    @cached_property
    def _settings(self) -> dict[str, Any]:
        if self.slices:
            return self.slices[0]._settings
        return arm_settings(self.subject, self.case) if self.subject else {}


def measured_curves(
    study: Study,
    results: Results,
    options: Options,
    own_averages: bool = True,
    cautions: Mapping[str, Sequence[Caution]] = {},
) -> list[Curve]:
    """Fit a study's curves. With `own_averages`, a case's way to average overrules the options.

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
        found, values = as_errors(by_label[label], subject, options.limit, key)
        axis = Axis(subject.against, step=subject.against == STEP_SIZE)
        rows = [result.row for result in found]
        present = set(subject.blank_evidence).union(*(row.evidence for row in rows))
        columns = {name: kind for name, kind in evidence_columns().items() if name in present}
        data = replace(
            Table.of(name, axis, key or subject.metric, rows, columns),
            limit=(limit := options.limit if subject.takes_limit else None),
            side=side_of(values, limit),
            best_score=best_score(key or subject.metric, values, limit)
            if subject.takes_keys
            else None,
            settings=subject.settings(),
            cautions=(*_incomplete(subject, len(rows)), *cautions.get(label, ())),
        )
        exact = options.deterministic or subject.is_deterministic
        average = (case.average if case and own_averages else None) or options.average
        fit = fit_table(data, replace(options, deterministic=exact, average=average))
        curves.append(Curve(fit, _as_run(subject, found), found, case))
    return curves


def keys_of(subject: Subject, options: Options) -> Sequence[str | None]:
    """Return the keys of the subject's numbers that make a curve each. None is its own error."""
    return options.error_column if subject.takes_keys and options.error_column else [None]


def curve_labels(study: Study, options: Options) -> dict[str, tuple[str, str | None]]:
    """Map each curve's label to the label of its arm in the study, and its key."""
    found = {}
    for label, subject in study.arms.items():
        for key in (keys := keys_of(subject, options)):
            name = f"{label} / {key}" if len(study.arms) > 1 else str(key)
            found[name if len(keys) > 1 else label] = label, key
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
        sizes = set(data.size[data.error >= 0].tolist())
        bare[0].options.check_sizes(sizes, f"Measure {data.label} at more, or check the columns.")


def grouped(curves: Iterable[Curve], key: Callable[[Curve], Hashable]) -> list[list[Curve]]:
    groups: dict[Hashable, list[Curve]] = {}
    for curve in curves:
        groups.setdefault(key(curve), []).append(curve)
    return list(groups.values())


def as_errors(
    results: Sequence[Result], subject: Subject, limit: float | None, key: str | None
) -> tuple[list[Result], Array]:
    """Return the results with errors for this limit and key, and the values that were measured."""
    rows = [subject.with_error_from(one.row, key) if key else one.row for one in results]
    values = np.array([row.error for row in rows], float)
    if subject.takes_limit:
        is_counted = not subject.is_deterministic and are_counts(abs(values - (limit or 0)))
        rows = [_as_error(row, subject, limit, is_counted) for row in rows]
    return [replace(one, row=row) for one, row in zip(results, rows, strict=True)], values


def _as_error(row: Row, subject: Subject, limit: float | None, is_counted: bool) -> Row:
    if (value := row.error) is None:
        return row
    if limit is not None:
        others = {k: row.evidence.get(k) for k in subject.blank_evidence if k.endswith("_error")}
        distances = {name: abs(other - limit) for name, other in others.items() if other}
        row = replace(
            row, error=abs(value - limit), evidence=row.evidence | distances | {VALUE: value}
        )
    if limit is None and value < 0:
        return row.failed(f"it gave {value:g}, which is no error unless --limit says from what")
    if not (row.error or is_counted):
        return row.failed(f"it gave {value:g}, and an error of 0 has no logarithm")
    return row


def _as_run(subject: Subject, results: Sequence[Result]) -> Subject:
    """Return the subject with the device and engine that did its jobs, or auto if they differ."""
    used = {name: {getattr(result, name) for result in results} for name in ("device", "engine")}
    update = {name: min(values) if len(values) == 1 else "auto" for name, values in used.items()}
    return subject.changed(**update)


# A grid is a study that varies the width. Its curves are joined into one with two sizes.


def joined(curves: Sequence[Curve], axes: Sequence[str], options: Options) -> list[Curve]:
    """Join curves that differ only in width into one with two sizes, if `axes` names a grid's."""
    if not axes:
        return list(curves)

    if is_held_out(first := curves[0].fit.data) and not (options.no_floor or has_limit(first)):
        options = replace(options, floor=True)
    grids = []
    for slices in grouped(curves, lambda c: grid_label(c.fit.label, c.subject)):
        slices.sort(key=lambda curve: curve.setting("width"))
        tables = [curve.fit.data for curve in slices]
        sizes = {
            "samples": np.concatenate([table.size for table in tables]),
            "width": np.repeat([c.setting("width") * 1.0 for c in slices], list(map(len, tables))),
        }
        data = Table(
            grid_label(tables[0].label, slices[0].subject),
            Axis(axes[0]),
            tables[0].metric,
            sizes[axes[0]],
            np.concatenate([table.error for table in tables]),
            np.concatenate([table.seed for table in tables]),
            cautions=tuple(
                c for c in _doubts(slices) if not (options.floor and c.code == "noise-floor")
            ),
            limit=tables[0].limit,
            second=Second(Axis(axes[1]), sizes[axes[1]]),
        )
        plain = options.no_floor or (is_on_known_target(tables[0]) and not options.floor)
        grids.append(Curve(fit_table(data, replace(options, no_floor=plain)), slices=slices))
    return grids


def grid_label(label: str, subject: Subject | None) -> str:
    """Return a grid's label from that of a slice, which ends in its width."""
    return label.rpartition("width=")[0].strip() or (subject.name if subject else label)


def _doubts(slices: Sequence[Curve]) -> Iterator[Caution]:
    """Yield each doubt about the errors once, in the words for the widest network that has it."""
    found: dict[str, dict[int, Caution]] = {}
    for curve in slices:
        for caution in (*curve.fit.data.cautions, *curve.fit.error_cautions):
            if caution.code not in _NO_FAULT:
                found.setdefault(caution.code, {})[curve.setting("width")] = caution
    for by_width in found.values():
        last = by_width[max(by_width)]
        yield replace(last, message=f"At W = {abridged(map(str, by_width))}: {last.message}")
