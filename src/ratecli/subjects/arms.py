"""A study's arms: one subject for each combination of some settings' values."""

import math
import re
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from ratecli.errors import InputError, flag, suggest
from ratecli.settings import VARIABLE
from ratecli.settings.options import Given
from ratecli.settings.request import Average
from ratecli.stats.options import Options
from ratecli.subjects.base import Chain, Job, Subject
from ratecli.subjects.registry import options
from ratecli.wording import dashed, spelled

MAX_CURVES, MAX_JOBS = 1000, 10**6
SELF_EVIDENT = "activation", "model", "command", "case"  # whose values need no name before them
_FOLDER = re.compile(r"^.*/(?=[^/]*\.(py:|json$))")

Vary = Mapping[str, Any]  # each setting's values, None being its default; `case` maps to settings
Choice = Mapping[str, str | None]
Resolver = Callable[[Sequence[Given]], Sequence[Subject]]


@dataclass(frozen=True)
class Case:
    """A case is some settings that vary together, as typed. It may also say how to average."""

    name: str
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        Options(average=self.average or "log")  # which refuses an unknown one

    @property
    def average(self) -> Average | None:
        return self.settings.get("average")


@dataclass(frozen=True, eq=False)
class Study:
    arms: Mapping[str, Subject]  # by label
    varied: tuple[str, ...] = ()
    cases: Mapping[str, Case] = field(default_factory=dict)  # by label, if `case` is varied
    selects_cases: bool = False  # whether it is some cases of a larger study
    joint: tuple[str, ...] = ()  # the two sizes of a grid, whose widths are varied
    stated: Mapping[str, Collection[str]] = field(default_factory=dict)  # the user's own, by label

    def __post_init__(self) -> None:
        if (
            count := sum(arm.repeats * len(arm.job_sizes) for arm in self.arms.values())
        ) > MAX_JOBS:
            raise InputError(
                f"That makes {count:,} jobs, and the limit is {MAX_JOBS:,}. Lower {flag.repeats}, "
                "or measure fewer curves or sizes."
            )

    @cached_property
    def chains(self) -> list[Chain]:
        return [chain for label, subject in self.arms.items() for chain in subject.chains(label)]

    @cached_property
    def jobs(self) -> list[Job]:
        return [job for chain in self.chains for job in chain]

    def settings(self) -> dict[str, Any]:
        """Return the study's own settings: `vary`, with each varied setting's resolved values."""
        found: dict[str, list[Any]] = {name: [] for name in self.varied}
        for label, subject in self.arms.items():
            settings = arm_settings(subject, self.cases.get(label))
            for name, values in found.items():
                if has_effect(subject, name) and settings.get(name) not in values:
                    values.append(settings.get(name))
        if self.joint:
            grid = {"against": ",".join(self.joint), "widths": found.pop("width")}
            return grid | ({"vary": found} if found else {})
        return {"vary": found} if found else {}


class _Arm(NamedTuple):
    case: Case | None
    choice: Choice
    given: dict[str, Any]
    subject: Subject


def arm_settings(subject: Subject, case: Case | None) -> dict[str, Any]:
    """Return its settings with its problem, which a study may vary though results omit it."""
    usual = {"problem": "fit"} if subject.uses("problem") else {}
    return usual | subject.settings() | ({"case": case.name} if case else {})


def set_by_cases(vary: Vary) -> set[str]:
    return {name for settings in vary.get("case", {}).values() for name in settings}


def make_study(given: Given, vary: Vary, resolve: Resolver, typed: Collection[str] = ()) -> Study:
    """A setting that is both given and varied selects a part of the study, with its defaults.

    So does one that a case sets, for that case.

    Each setting must affect a curve. If a case is selected, only those that were `typed` must.
    """
    chosen = {name: given[name] for name in vary if name in given and name != "case"}
    choices, resolved = _combinations(vary, chosen), []
    for case in _selected_cases(given, vary):
        fixed = {"case": case.name, **case.settings} if case else {}
        own = [one for one in choices if all(fixed.get(k, v) == v for k, v in one.items())]
        resolved += _resolve_case(given, case, own, resolve)
    arms = [arm for arm in resolved if chosen.items() <= arm.choice.items()]
    stated: Given = ChainMap(*(arm.given for arm in resolved))
    if "case" in given:
        stated = {name: stated[name] for name in typed if name in stated}
    refuse_idle([arm.subject for arm in resolved], stated)
    _refuse_twins(vary, arms)
    arms.sort(key=lambda arm: choices.index(arm.choice))
    labelled = {_label(arm.choice, arm.subject): arm for arm in arms}
    return Study(
        {label: arm.subject for label, arm in labelled.items()},
        tuple(vary),
        {label: arm.case for label, arm in labelled.items() if arm.case},
        selects_cases="case" in given,
        stated={label: {*arm.given, *vary} for label, arm in labelled.items()},
    )


def refuse_idle(subjects: Sequence[Subject], given: Given) -> None:
    """Raise unless each of the user's settings affects at least one of the subjects."""
    idle = [subject.idle(given) for subject in subjects]
    for name in idle[0]:
        if not all(name in reasons for reasons in idle):
            continue
        if name not in options():
            remedy = suggest(name, map(dashed, VARIABLE), "Add it to your model's arguments.")
            raise InputError(f"Unknown key {name}, so it cannot vary. {remedy}", name)
        why = ", nor ".join(dict.fromkeys(reasons[name] for reasons in idle))
        raise InputError(f"{flag(name)} does not apply {why}. Drop it.")


def resolved_label(subject: Subject, case: Case | None, varied: Sequence[str]) -> str:
    """Return a label that does not depend on how the values were typed, or on a file's folder."""
    settings = arm_settings(subject, case)
    texts = {name: _FOLDER.sub("", spelled(settings.get(name))) for name in sorted(varied)}
    return _label(texts, subject)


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
    names = [name] if name in cases else [one.strip() for one in name.split(",")]
    for name in names:
        if name not in cases:
            remedy = suggest(name, cases) if cases else f"This study has none, so drop {flag.case}."
            raise InputError(f"There is no case {name}. {remedy}")
    return [case for name, case in cases.items() if name in names]


def _resolve_case(
    given: Given, case: Case | None, choices: list[Choice], resolve: Resolver
) -> list[_Arm]:
    """A case's curves share their defaults. Other cases have no influence on them."""
    own = case.settings if case else {}
    arms = [_stated({**given, **own, **choice}) for choice in choices]
    subjects = resolve(arms)
    refuse_idle(subjects, _stated(own))
    return [_Arm(case, *parts) for parts in zip(choices, arms, subjects, strict=True)]


def _stated(settings: Given) -> dict[str, Any]:
    return {k: v for k, v in settings.items() if v is not None and k not in ("case", "average")}


def has_effect(subject: Subject, name: str) -> bool:
    """A case or a file matters by its absence too."""
    return name in ("case", "data") or subject.uses(name)


def _label(choice: Choice, subject: Subject) -> str:
    """Combinations that differ only where it has no effect get one label, and so one curve."""
    parts = (
        value if name in SELF_EVIDENT and value else f"{name}={value or 'default'}"
        for name, value in choice.items()
        if has_effect(subject, name) and not (value == "network" and "activation" in choice)
    )
    return " ".join(parts) or subject.name


def _refuse_twins(vary: Vary, arms: Sequence[_Arm]) -> None:
    seen: dict[tuple[Subject, str | None], Choice] = {}
    for _, choice, _, subject in arms:
        if (twin := seen.setdefault((subject, choice.get("case")), choice)) is not choice:
            same = [name for name in vary if twin[name] != choice[name]]
            if same and not any(has_effect(subject, name) for name in same):
                continue
            same = same or [name for name in vary if len(set(vary[name])) < len(vary[name])]
            raise InputError(f"Two arms have the same {same[0]}. Name each once.")
