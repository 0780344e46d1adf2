"""A run folder's description of itself, and how a later command may extend it."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ratecli import __version__
from ratecli.errors import InputError, refuse_newer
from ratecli.experiment.construction import Construction
from ratecli.experiment.jobs import Job
from ratecli.experiment.resolve import flag, validate
from ratecli.experiment.settings import Experiment
from ratecli.experiment.study import Study, resolved_label
from ratecli.experiment.values import spelled
from ratecli.rates.options import Options
from ratecli.runs.identity import EXTENT, Identity, curve_key, fingerprints, identity, job_name
from ratecli.runs.result import FORMAT, METHOD, is_intact, sealed
from ratecli.targets.saved import smoothness_in_json

_MOST_NAMED = 3  # of the settings that differ


class Entry(BaseModel, frozen=True):
    """One curve. Its key begins the names of its jobs' files."""

    key: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    label: str
    kind: Literal["trained", "constructed"]
    settings: dict[str, Any]
    files: dict[str, str]
    target_smoothness: Annotated[float, Field(gt=0)] | Literal["infinite"] | None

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
    method: int
    varied: tuple[str, ...]
    compared: bool
    fit: Options
    curves: Annotated[list[Entry], Field(min_length=1)]

    @classmethod
    def of(cls, study: Study, compared: bool, fit: Options) -> "Manifest":
        curves = []
        for label, experiment in study.arms.items():
            files = fingerprints(experiment)
            entry = Entry(
                key=curve_key(identity(experiment, files, study.varied)),
                label=label,
                kind="constructed" if isinstance(experiment, Construction) else "trained",
                settings=experiment.settings(),
                files=files,
                target_smoothness=smoothness_in_json(experiment.target_smoothness),
            )
            curves.append(entry)
        return cls(
            format=FORMAT,
            version=__version__,
            method=METHOD,
            varied=study.varied,
            compared=compared,
            fit=fit,
            curves=curves,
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
        return Study({entry.label: entry.experiment for entry in self.curves}, self.varied)

    @cached_property
    def keys(self) -> dict[str, str]:
        return {entry.label: entry.key for entry in self.curves}

    def name(self, job: Job, check: bool) -> str:
        return job_name(self.keys[job.label], job, check)

    @cached_property
    def names(self) -> dict[str, bool]:
        """Those of the jobs without the check, and whether each has it."""
        return {self.name(job, check=False): job.check for job in self.study.jobs}

    def fitted_to(self, stored: "Manifest", folder: str) -> "Manifest":
        """With the stored keys, if one's curves are all among the other's. Otherwise a refusal."""
        mine, theirs = self._identities(), stored._identities()
        strangers = [k for k, one in enumerate(mine) if one not in theirs]
        absent = [k for k, one in enumerate(theirs) if one not in mine]
        if strangers and absent:
            pairs = (
                list(_differences(self.curves[i], mine[i], stored.curves[j], theirs[j]))
                for i in strangers
                for j in absent
            )
            raise InputError(
                f"{folder} holds another experiment: {'; '.join(min(pairs, key=len)[:_MOST_NAMED])}"
                ". Choose another --out, or repeat its settings."
            )
        curves = [
            entry.model_copy(update={"key": stored.curves[theirs.index(one)].key})
            if one in theirs
            else entry
            for entry, one in zip(self.curves, mine, strict=True)
        ]
        return self._with(curves=curves, method=stored.method)

    def after(self, stored: "Manifest") -> "Manifest":
        """What the folder describes after this command. Asking for a part of it loses nothing."""
        if self.names.keys() <= stored.names.keys() and self._weight < stored._weight:
            return stored
        extents = [name for name in stored.varied if name in EXTENT]  # whose curves share a key

        def slot(entry: Entry) -> str:
            return repr([entry.key, *map(entry.settings.get, extents)])

        newer, curves = {slot(entry): entry for entry in self.curves}, {}
        if set(map(slot, stored.curves)) <= newer.keys():
            return self
        for old in stored.curves:
            curves[old.label] = newer.pop(slot(old), old).model_copy(update={"label": old.label})
        for entry in newer.values():
            name = resolved_label(entry.experiment, stored.varied)
            curves.setdefault(name, entry.model_copy(update={"label": name}))
        return stored._with(curves=list(curves.values()))

    @property
    def _weight(self) -> tuple[int, int]:
        return len(self.names), sum(self.names.values())

    def _identities(self) -> list[Identity]:
        return [identity(entry.experiment, entry.files, self.varied) for entry in self.curves]

    def _with(self, **changes: Any) -> "Manifest":
        """Unlike `model_copy`, this forgets the cached properties."""
        return Manifest(**{name: getattr(self, name) for name in Manifest.model_fields} | changes)


def _differences(new: Entry, mine: Identity, old: Entry, theirs: Identity) -> Iterator[str]:
    if new.kind != old.kind:
        yield f"its networks were {old.kind}, not {new.kind}"
        return
    for name in mine | theirs:
        if mine.get(name) == theirs.get(name):
            continue
        was, now = (spelled(entry.settings.get(name)) for entry in (old, new))
        if was != now:
            yield f"its {flag(name)} is {was}, not {now}"
        elif name in new.files:
            yield f"its {flag(name)}, {now}, has been edited since"
        else:
            yield f"only one of the two varies {flag(name)}"
