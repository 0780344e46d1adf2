"""A family of curves: one experiment for each combination of some settings' values."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from ratecli.errors import InputError
from ratecli.experiment.jobs import Chain, Job, plan
from ratecli.experiment.resolve import Given, resolve_arms
from ratecli.experiment.settings import Experiment
from ratecli.experiment.values import spelled

MAX_CURVES, MAX_JOBS = 1000, 10**6
_FOLDER = re.compile(r"^.*/(?=[^/]*\.(py:|json$))")

Vary = Mapping[str, Sequence[str | None]]  # None is a setting's default
Choice = Mapping[str, str | None]
Resolver = Callable[[Sequence[Given]], Sequence[Experiment]]


@dataclass(frozen=True, eq=False)
class Study:
    arms: Mapping[str, Experiment]  # by label
    varied: tuple[str, ...] = ()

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
        for experiment in self.arms.values():
            settings, unused = experiment.settings(), experiment.inapplicable()
            for name, values in found.items():
                if name not in unused and settings.get(name) not in values:
                    values.append(settings.get(name))
        return {"vary": found} if found else {}


def make_study(given: Given, vary: Vary, resolve: Resolver = resolve_arms) -> Study:
    """A setting that is both given and varied selects a part of the study, with its defaults."""
    chosen = {name: given[name] for name in vary if name in given}
    lists = [
        [*values, *({chosen[name]} - set(values) if name in chosen else ())]
        for name, values in vary.items()
    ]
    if (count := math.prod(map(len, lists))) > MAX_CURVES:
        raise InputError(
            f"That makes {count:,} curves, and the limit is {MAX_CURVES:,}. Vary fewer values."
        )
    choices = [dict(zip(vary, values, strict=True)) for values in product(*lists)]
    arms = [{k: v for k, v in {**given, **choice}.items() if v is not None} for choice in choices]
    experiments = resolve(arms)
    if "target" in vary:  # their default dimensions may differ
        dim = max(experiment.dimension for experiment in experiments)
        experiments = resolve([{"dim": dim} | arm for arm in arms])
    pairs = [
        (c, e) for c, e in zip(choices, experiments, strict=True) if chosen.items() <= c.items()
    ]
    _refuse_twins(vary, pairs)
    return Study({label(choice, e): e for choice, e in pairs}, tuple(vary))


def label(choice: Choice, experiment: Experiment) -> str:
    """Combinations that differ only where it has no effect get one label, and so one curve."""
    parts = (
        value if name == "activation" and value else f"{name}={value or 'default'}"
        for name, value in choice.items()
        if name not in experiment.inapplicable()
    )
    return " ".join(parts) or experiment.activation


def resolved_label(experiment: Experiment, varied: Sequence[str]) -> str:
    """One that does not depend on how the values were typed, or on a file's folder."""
    texts = {name: spelled(getattr(experiment, name, None)) for name in sorted(varied)}
    return label({name: _FOLDER.sub("", text) for name, text in texts.items()}, experiment)


def _refuse_twins(vary: Vary, pairs: Sequence[tuple[Choice, Experiment]]) -> None:
    seen: dict[Experiment, Choice] = {}
    for choice, experiment in pairs:
        if (twin := seen.setdefault(experiment, choice)) is not choice:
            same = [name for name in vary if twin[name] != choice[name]]
            same = same or [name for name in vary if len(set(vary[name])) < len(vary[name])]
            raise InputError(f"Two arms have the same {same[0]}. Name each once.")
