"""A run folder's description of itself."""

import json
import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from ratecli.errors import InputError, refuse_newer
from ratecli.runs.encoding import FORMAT, is_intact, sealed
from ratecli.runs.migration import complete_settings, upgraded_manifest
from ratecli.stats.options import Options
from ratecli.subjects.arms import Case, Study
from ratecli.subjects.base import Job, Subject
from ratecli.subjects.registry import of_kind
from ratecli.usercode import short_hash
from ratecli.version import __version__

_MACHINE = "device", "engine"  # which change only the rounding

Identity = dict[str, Any]
Values = Mapping[str, list[float]]  # as from `Subject.function_values`


# What makes two curves the same one, and the names that follow from it.


def identity(
    subject: Subject, files: Mapping[str, str], varied: Collection[str], case: Case | None
) -> Identity:
    """Return all that decides a job's numbers. The machine counts only if it is studied."""
    studied = {*varied, *(case.settings if case else ())}
    free = {*subject.extent_settings, *(name for name in _MACHINE if name not in studied)}
    settings = subject.settings() | dict(files)
    return {name: value for name, value in settings.items() if name not in free}


def changed_function(was: Values, now: Values) -> str | None:
    """Return the first setting whose function differs by more than another machine's rounding."""
    for name in sorted(was.keys() & now.keys()):
        old, new = np.array(was[name]), np.array(now[name])
        if abs(new - old).max() > 1e-6 * np.ptp(old) + 1e-12 * abs(old).max():
            return name
    return None


def curve_key(of: Identity, method: int) -> str:
    return short_hash(json.dumps([method, of], sort_keys=True).encode())


def job_name(key: str, job: Job, check: bool) -> str:
    """Stored runs depend on this, so it must never change."""
    name = f"{key}-{job.seed}-{job.size}"
    if job.before:
        name += f"-after-{short_hash(' '.join(map(str, job.before)).encode())[:8]}"
    return f"{name}-checked" if check else name


def seed_and_size(name: str) -> tuple[int, float] | None:
    """Read them from the name of a job that follows no other."""
    match = re.fullmatch(r"\w+-(\d+)-([1-9]\d*|\d+\.\d+|[\d.]+e[-+]\d+)(-checked)?", name)
    return match and (int(match[1]), int(match[2]) if match[2].isdecimal() else float(match[2]))


class Entry(BaseModel, frozen=True, extra="allow"):
    """An entry is one curve. Its key begins its jobs' file names. Other fields are findings."""

    key: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    label: str
    kind: str
    settings: dict[str, Any]
    files: dict[str, str]
    values: dict[str, list[float]]  # as `Subject.function_values`
    case: Case | None
    method: int  # as in `Subject`
    mended: list[dict[str, Any]] = []  # as in the JSON output. `settings` are those before that

    @property
    def extent(self) -> str:
        """Return a text that two entries of one curve share if they have the same jobs."""
        sizes = [self.settings.get(name) for name in self.subject.extent_settings]
        return repr([self.key, self.case and self.case.name, sizes])

    @property
    def is_outdated(self) -> bool:
        """Say whether this release would compute its jobs otherwise, or lacks a setting."""
        stated = {name for name, value in self.settings.items() if value is not None}
        return self.method != self.subject.method or not stated <= self.subject.settings().keys()

    @cached_property
    def subject(self) -> Subject:
        stored = (self.model_extra or {}) | complete_settings(self.settings)
        return of_kind(self.kind).read({k: v for k, v in stored.items() if v is not None})


class Manifest(BaseModel, frozen=True, extra="allow"):
    """`compared` and `fit` say how the command presented the curves, for a report to follow."""

    format: Literal[1]
    version: str
    varied: tuple[str, ...]
    compared: bool
    fit: Options
    curves: Annotated[list[Entry], Field(min_length=1)]
    joint: tuple[str, ...]  # as in `Study`
    selects_cases: bool = Field(False, exclude=True)  # as in `Study`

    @classmethod
    def of(cls, study: Study, compared: bool, fit: Options) -> "Manifest":
        curves = []
        for label, arm in study.arms.items():
            subject, case = arm.as_asked, study.cases.get(label)
            files = subject.fingerprints()
            entry = Entry(
                key=curve_key(identity(subject, files, study.varied, case), subject.method),
                label=label,
                kind=subject.kind,
                settings=subject.settings(),
                files=files,
                values=subject.function_values(),
                case=case,
                method=subject.method,
                **subject.findings(),
            )
            curves.append(entry)
        return cls(
            format=FORMAT,
            version=__version__,
            varied=study.varied,
            compared=compared,
            fit=fit,
            curves=curves,
            joint=study.joint,
            selects_cases=study.selects_cases,
        )

    @classmethod
    def decode(cls, contents: bytes, place: str) -> "Manifest":
        try:
            fields = json.loads(contents)
            refuse_newer(fields["format"], FORMAT, place)
            if is_intact(fields):
                return cls.model_validate(upgraded_manifest(fields))
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        raise InputError(
            f"{place} is damaged, or has been edited. Delete it and repeat the command that made "
            "the run, which will find its stored jobs."
        )

    def encode(self) -> bytes:
        return sealed(self.model_dump() | {"fit": self.fit.settings()}, indent=2)

    @cached_property
    def study(self) -> Study:
        """Return the study, with the defaults that its last whole command raised."""
        raised = {e.label: {one["setting"]: one["to"] for one in e.mended} for e in self.curves}
        arms = {label: arm.raised(raised[label]) for label, arm in self._asked.arms.items()}
        return replace(self._asked, arms=arms)

    @cached_property
    def _asked(self) -> Study:
        arms = {entry.label: entry.subject for entry in self.curves}
        cases = {entry.label: entry.case for entry in self.curves if entry.case}
        return Study(arms, self.varied, cases, joint=self.joint)

    @cached_property
    def keys(self) -> dict[str, str]:
        return {entry.label: entry.key for entry in self.curves}

    def printing_command(self, folder: Path) -> str:
        """Return the command line that prints the stored results, whatever made them."""
        place = shlex.quote(str(folder))
        if any(len(subject.job_sizes) < 2 for subject in self.study.arms.values()):
            return f"ratecli report {place}"
        return f"ratecli {'compare' if self.compared and len(self.curves) > 1 else 'fit'} {place}"

    @cached_property
    def outdated(self) -> set[str]:
        return {entry.label for entry in self.curves if entry.is_outdated}

    def name(self, job: Job, check: bool) -> str:
        """The jobs of a mended curve lie beside those that showed the need for it."""
        key = self.keys[job.label]
        if mended := job.subject.mended:
            key = short_hash(json.dumps([key, [[one.setting, one.now] for one in mended]]).encode())
        return job_name(key, job, check)

    @cached_property
    def names(self) -> dict[str, bool]:
        """Map each job's name, without the optimizer check, to whether it asks for that."""
        return {self.name(job, check=False): job.check for job in self._asked.jobs}

    def changed(self, **changes: Any) -> "Manifest":
        """Unlike `model_copy`, this forgets the cached properties."""
        fields = {name: getattr(self, name) for name in Manifest.model_fields}
        return Manifest(**fields | (self.model_extra or {}) | changes)
