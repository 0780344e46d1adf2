"""A run folder's description of itself."""

import json
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ratecli.core.study import Case, Study
from ratecli.core.subject import Job, Subject
from ratecli.errors import InputError, refuse_newer
from ratecli.runs.encoding import FORMAT, is_intact, sealed
from ratecli.runs.identity import curve_key, identity, job_name
from ratecli.stats.options import Options
from ratecli.subjects.registry import of_kind
from ratecli.version import __version__


class Entry(BaseModel, frozen=True, extra="allow"):
    """One curve. Its key begins the names of its jobs' files, and other fields are its findings."""

    key: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    label: str
    kind: str
    settings: dict[str, Any]
    files: dict[str, str]
    values: dict[str, list[float]] = {}  # as `Subject.function_values`; release 0.1.0 stored none
    case: Case | None = None
    method: int = 1  # as in `Subject`

    @property
    def is_outdated(self) -> bool:
        """Whether this release would compute its jobs otherwise, or lacks one of its settings."""
        stated = {name for name, value in self.settings.items() if value is not None}
        return self.method != self.subject.method or not stated <= self.subject.settings().keys()

    @cached_property
    def subject(self) -> Subject:
        return of_kind(self.kind).restore(self.settings, self.model_extra or {})


class Manifest(BaseModel, frozen=True, extra="allow"):
    """`compared` and `fit` say how the command presented the curves, for a report to follow."""

    format: Literal[1]
    version: str
    method: int  # the highest of the curves', which is all that the first release reads
    varied: tuple[str, ...]
    compared: bool
    fit: Options
    curves: Annotated[list[Entry], Field(min_length=1)]
    joint: tuple[str, ...] = ()  # as in `Study`
    one_case: bool = Field(False, exclude=True)  # as in `Study`

    @classmethod
    def of(cls, study: Study, compared: bool, fit: Options) -> "Manifest":
        curves = []
        for label, subject in study.arms.items():
            files, case = subject.fingerprints(), study.cases.get(label)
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
            method=max(entry.method for entry in curves),
            varied=study.varied,
            compared=compared,
            fit=fit,
            curves=curves,
            joint=study.joint,
            one_case=study.one_case,
        )

    @classmethod
    def decode(cls, contents: bytes, place: str) -> "Manifest":
        try:
            fields = json.loads(contents)
            refuse_newer(fields["format"], FORMAT, place)
            if is_intact(fields):
                return cls.model_validate(fields)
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
        arms = {entry.label: entry.subject for entry in self.curves}
        cases = {entry.label: entry.case for entry in self.curves if entry.case}
        return Study(arms, self.varied, cases, joint=self.joint)

    @cached_property
    def keys(self) -> dict[str, str]:
        return {entry.label: entry.key for entry in self.curves}

    def name(self, job: Job, check: bool) -> str:
        return job_name(self.keys[job.label], job, check)

    @cached_property
    def names(self) -> dict[str, bool]:
        """Each job's name as it is without the optimizer check, and whether it asks for that."""
        return {self.name(job, check=False): job.check for job in self.study.jobs}

    def changed(self, **changes: Any) -> "Manifest":
        """Unlike `model_copy`, this forgets the cached properties."""
        fields = {name: getattr(self, name) for name in Manifest.model_fields}
        fields |= (self.model_extra or {}) | changes
        return Manifest(**fields | {"method": max(entry.method for entry in fields["curves"])})
