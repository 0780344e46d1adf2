"""A family of curves: one experiment for each combination of some settings' values."""

import math
import re
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from ratecli.errors import InputError, suggest
from ratecli.experiment.jobs import Chain, Job, plan
from ratecli.experiment.resolve import Given, refuse_idle, resolve_arms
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
    one_case: bool = False  # whether it is a case selected from a larger study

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


class _Arm(NamedTuple):
    case: Case | None
    choice: Choice
    given: dict[str, Any]
    experiment: Experiment


def arm_settings(experiment: Experiment, case: Case | None) -> dict[str, Any]:
    return experiment.settings() | ({"case": case.name} if case else {})


def set_by_cases(vary: Vary) -> set[str]:
    return {name for settings in vary.get("case", {}).values() for name in settings}


def make_study(
    given: Given, vary: Vary, resolve: Resolver = resolve_arms, typed: Collection[str] = ()
) -> Study:
    """A setting that is both given and varied selects a part of the study, with its defaults.

    Each setting must affect a curve. If a case is selected, only those that were `typed` must.
    """
    chosen = {name: given[name] for name in vary if name in given}
    choices, resolved = _combinations(vary, chosen), []
    for case in _selected_cases(given, vary):
        own = [choice for choice in choices if choice.get("case") == (case and case.name)]
        resolved += _resolve_case(given, case, own, resolve)
    arms = [arm for arm in resolved if chosen.items() <= arm.choice.items()]
    stated: Given = ChainMap(*(arm.given for arm in resolved))
    if "case" in chosen:
        stated = {name: stated[name] for name in typed if name in stated}
    refuse_idle([arm.experiment for arm in resolved], stated)
    _refuse_twins(vary, arms)
    arms.sort(key=lambda arm: choices.index(arm.choice))
    labelled = {_label(arm.choice, arm.experiment): arm for arm in arms}
    return Study(
        {label: arm.experiment for label, arm in labelled.items()},
        tuple(vary),
        {label: arm.case for label, arm in labelled.items() if arm.case},
        one_case="case" in chosen,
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


def _selected_cases(given: Given, vary: Vary) -> Sequence[Case | None]:
    cases = {name: Case(name, settings) for name, settings in vary.get("case", {}).items()}
    if (name := given.get("case")) is None:
        return list(cases.values()) or [None]
    if name not in cases:
        remedy = suggest(name, cases) if cases else "This study has none, so drop --case."
        raise InputError(f"There is no case {name}. {remedy}")
    return [cases[name]]


def _resolve_case(
    given: Given, case: Case | None, choices: list[Choice], resolve: Resolver
) -> list[_Arm]:
    """Its curves share their defaults, and those of other cases play no part."""
    own = case.settings if case else {}
    arms = [_stated({**given, **own, **choice}) for choice in choices]
    experiments = resolve(arms)
    if "target" in choices[0]:  # their default dimensions may differ
        dim = max(experiment.dimension for experiment in experiments)
        experiments = resolve([{"dim": dim} | arm for arm in arms])
    refuse_idle(experiments, _stated(own))
    return [_Arm(case, *parts) for parts in zip(choices, arms, experiments, strict=True)]


def _stated(settings: Given) -> dict[str, Any]:
    return {k: v for k, v in settings.items() if v is not None and k not in ("case", "average")}


def _label(choice: Choice, experiment: Experiment) -> str:
    """Combinations that differ only where it has no effect get one label, and so one curve."""
    parts = (
        value if name in SELF_EVIDENT and value else f"{name}={value or 'default'}"
        for name, value in choice.items()
        if name not in experiment.inapplicable()
    )
    return " ".join(parts) or experiment.activation


def _refuse_twins(vary: Vary, arms: Sequence[_Arm]) -> None:
    seen: dict[tuple[Experiment, str | None], Choice] = {}
    for _, choice, _, experiment in arms:
        if (twin := seen.setdefault((experiment, choice.get("case")), choice)) is not choice:
            same = [name for name in vary if twin[name] != choice[name]]
            same = same or [name for name in vary if len(set(vary[name])) < len(vary[name])]
            raise InputError(f"Two arms have the same {same[0]}. Name each once.")
