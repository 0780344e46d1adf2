"""A run folder's description of itself."""

import json
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ratecli import __version__
from ratecli.errors import InputError, refuse_newer
from ratecli.experiment.construction import Construction
from ratecli.experiment.jobs import Job, method
from ratecli.experiment.resolve import validate
from ratecli.experiment.settings import Experiment
from ratecli.experiment.study import Case, Study
from ratecli.rates.options import Options
from ratecli.runs.identity import curve_key, fingerprints, identity, job_name
from ratecli.runs.result import FORMAT, is_intact, sealed
from ratecli.targets.saved import smoothness_in_json


class Entry(BaseModel, frozen=True):
    """One curve. Its key begins the names of its jobs' files."""

    key: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    label: str
    kind: Literal["trained", "constructed"]
    settings: dict[str, Any]
    files: dict[str, str]
    target_smoothness: Annotated[float, Field(gt=0)] | Literal["infinite"] | None
    case: Case | None = None
    method: int = 1  # the version of its solver

    @property
    def is_outdated(self) -> bool:
        return self.method != method(self.experiment)

    @cached_property
    def experiment(self) -> Experiment:
        given = {name: value for name, value in self.settings.items() if value is not None}
        smoothness = self.target_smoothness
        given["target_smoothness"] = float("inf") if smoothness == "infinite" else smoothness
        return validate(Construction if self.kind == "constructed" else Experiment, given)


class Manifest(BaseModel, frozen=True):
    """`compared` and `fit` say how the command presented the curves, for a report to follow."""

    format: Literal[1]
    version: str
    method: int  # the highest of the curves', which is all that the first release reads
    varied: tuple[str, ...]
    compared: bool
    fit: Options
    curves: Annotated[list[Entry], Field(min_length=1)]
    one_case: bool = Field(False, exclude=True)  # as in `Study`

    @classmethod
    def of(cls, study: Study, compared: bool, fit: Options) -> "Manifest":
        curves = []
        for label, experiment in study.arms.items():
            files, case = fingerprints(experiment), study.cases.get(label)
            entry = Entry(
                key=curve_key(identity(experiment, files, study.varied, case), method(experiment)),
                label=label,
                kind="constructed" if isinstance(experiment, Construction) else "trained",
                settings=experiment.settings(),
                files=files,
                target_smoothness=smoothness_in_json(experiment.target_smoothness),
                case=case,
                method=method(experiment),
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
        return sealed(self.model_dump(), indent=2)

    @cached_property
    def study(self) -> Study:
        arms = {entry.label: entry.experiment for entry in self.curves}
        return Study(arms, self.varied, {e.label: e.case for e in self.curves if e.case})

    @cached_property
    def keys(self) -> dict[str, str]:
        return {entry.label: entry.key for entry in self.curves}

    def name(self, job: Job, check: bool) -> str:
        return job_name(self.keys[job.label], job, check)

    @cached_property
    def names(self) -> dict[str, bool]:
        """Those of the jobs without the check, and whether each has it."""
        return {self.name(job, check=False): job.check for job in self.study.jobs}

    def changed(self, **changes: Any) -> "Manifest":
        """Unlike `model_copy`, this forgets the cached properties."""
        fields = {name: getattr(self, name) for name in Manifest.model_fields} | changes
        return Manifest(**fields | {"method": max(entry.method for entry in fields["curves"])})
