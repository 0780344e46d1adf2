"""A family of curves: one experiment for each combination of some settings' values."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from ratecli.errors import InputError, suggest
from ratecli.experiment.jobs import Chain, Job, plan
from ratecli.experiment.resolve import Given, refuse_inapplicable, resolve_arms
from ratecli.experiment.settings import Experiment
from ratecli.experiment.values import spelled
from ratecli.rates.options import Average, Options

MAX_CURVES, MAX_JOBS = 1000, 10**6
SELF_EVIDENT = "activation", "case"  # whose values need no name before them
_FOLDER = re.compile(r"^.*/(?=[^/]*\.(py:|json$))")

Vary = Mapping[str, Any]  # each setting's values, None being its default; `case` maps to settings
Choice = Mapping[str, str | None]
Resolver = Callable[[Sequence[Given]], Sequence[Experiment]]


@dataclass(frozen=True)
class Case:
    """Settings that vary together, as they were typed. It may also say how to average."""

    name: str
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        Options(average=self.average or "log")  # which refuses an unknown one

    @property
    def average(self) -> Average | None:
        return self.settings.get("average")


@dataclass(frozen=True, eq=False)
class Study:
    arms: Mapping[str, Experiment]  # by label
    varied: tuple[str, ...] = ()
    cases: Mapping[str, Case] = field(default_factory=dict)  # by label, if `case` is varied

    def __post_init__(self) -> None:
        if (count := sum(e.repeats * len(e.sizes) for e in self.arms.values())) > MAX_JOBS:
            raise InputError(
                f"That makes {count:,} jobs, and the limit is {MAX_JOBS:,}. Lower --repeats, or "
                "measure fewer curves or sizes."
            )

    @cached_property
    def chains(self) -> list[Chain]:
        return [chain for arm in self.arms.items() for chain in plan(*arm)]

    @cached_property
    def jobs(self) -> list[Job]:
        return [job for chain in self.chains for job in chain]

    def settings(self) -> dict[str, Any]:
        """Its own, beyond the curves': `vary`, with each varied setting's resolved values."""
        found: dict[str, list[Any]] = {name: [] for name in self.varied}
        for label, experiment in self.arms.items():
            settings = arm_settings(experiment, self.cases.get(label))
            unused = experiment.inapplicable()
            for name, values in found.items():
                if name not in unused and settings.get(name) not in values:
                    values.append(settings.get(name))
        return {"vary": found} if found else {}


def arm_settings(experiment: Experiment, case: Case | None) -> dict[str, Any]:
    return experiment.settings() | ({"case": case.name} if case else {})


def make_study(given: Given, vary: Vary, resolve: Resolver = resolve_arms) -> Study:
    """A setting that is both given and varied selects a part of the study, with its defaults."""
    cases = {name: Case(name, settings) for name, settings in vary.get("case", {}).items()}
    if "case" in given and given["case"] not in cases:
        remedy = suggest(given["case"], cases) if cases else "This study has none, so drop --case."
        raise InputError(f"There is no case {given['case']}. {remedy}")
    chosen = {name: given[name] for name in vary if name in given}
    choices = _combinations(vary, chosen)
    arms = [_arm(given, choice, vary) for choice in choices]
    experiments = resolve(arms)
    if "target" in vary:  # their default dimensions may differ
        dim = max(experiment.dimension for experiment in experiments)
        experiments = resolve([{"dim": dim} | arm for arm in arms])
    pairs = list(zip(choices, experiments, strict=True))
    for case in cases.values():
        stated = {name: value for name, value in case.settings.items() if value is not None}
        refuse_inapplicable([e for choice, e in pairs if choice["case"] == case.name], stated)
    pairs = [(choice, e) for choice, e in pairs if chosen.items() <= choice.items()]
    _refuse_twins(vary, pairs)
    return Study(
        {_label(choice, e): e for choice, e in pairs},
        tuple(vary),
        {_label(choice, e): cases[str(choice["case"])] for choice, e in pairs if cases},
    )


def resolved_label(experiment: Experiment, case: Case | None, varied: Sequence[str]) -> str:
    """One that does not depend on how the values were typed, or on a file's folder."""
    settings = arm_settings(experiment, case)
    texts = {name: _FOLDER.sub("", spelled(settings.get(name))) for name in sorted(varied)}
    return _label(texts, experiment)


def _combinations(vary: Vary, chosen: Choice) -> list[Choice]:
    lists = [
        [*values, *({chosen[name]} - set(values) if name in chosen else ())]
        for name, values in vary.items()
    ]
    if (count := math.prod(map(len, lists))) > MAX_CURVES:
        raise InputError(
            f"That makes {count:,} curves, and the limit is {MAX_CURVES:,}. Vary fewer values."
        )
    return [dict(zip(vary, values, strict=True)) for values in product(*lists)]


def _arm(given: Given, choice: Choice, vary: Vary) -> dict[str, Any]:
    settings = {**given, **(vary["case"][choice["case"]] if "case" in vary else {}), **choice}
    return {k: v for k, v in settings.items() if v is not None and k not in ("case", "average")}


def _label(choice: Choice, experiment: Experiment) -> str:
    """Combinations that differ only where it has no effect get one label, and so one curve."""
    parts = (
        value if name in SELF_EVIDENT and value else f"{name}={value or 'default'}"
        for name, value in choice.items()
        if name not in experiment.inapplicable()
    )
    return " ".join(parts) or experiment.activation


def _refuse_twins(vary: Vary, pairs: Sequence[tuple[Choice, Experiment]]) -> None:
    seen: dict[tuple[Experiment, str | None], Choice] = {}
    for choice, experiment in pairs:
        if (twin := seen.setdefault((experiment, choice.get("case")), choice)) is not choice:
            same = [name for name in vary if twin[name] != choice[name]]
            same = same or [name for name in vary if len(set(vary[name])) < len(vary[name])]
            raise InputError(f"Two arms have the same {same[0]}. Name each once.")
