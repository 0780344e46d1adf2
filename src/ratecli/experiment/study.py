"""A family of curves: one experiment for each combination of some settings' values."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from ratecli.errors import InputError
from ratecli.experiment.jobs import Chain, Job, plan
from ratecli.experiment.resolve import Given, resolve_arms
from ratecli.experiment.settings import Experiment

MAX_CURVES, MAX_JOBS = 1000, 10**6

Vary = Mapping[str, Sequence[str | None]]  # None is a setting's default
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

    @property
    def jobs(self) -> list[Job]:
        return [job for chain in self.chains for job in chain]

    @property
    def values(self) -> dict[str, list[Any]]:
        """Those of each varied setting, resolved, in their order."""
        found: dict[str, list[Any]] = {name: [] for name in self.varied}
        for experiment in self.arms.values():
            settings = experiment.model_dump(mode="json")  # also those that have no effect
            for name, values in found.items():
                if (value := settings.get(name)) not in values:
                    values.append(value)
        return found


def make_study(given: Given, vary: Vary, resolve: Resolver = resolve_arms) -> Study:
    if (count := math.prod(map(len, vary.values()))) > MAX_CURVES:
        raise InputError(
            f"That makes {count:,} curves, and the limit is {MAX_CURVES:,}. Vary fewer values."
        )
    choices = [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]
    arms = [{k: v for k, v in {**given, **choice}.items() if v is not None} for choice in choices]
    experiments = resolve(arms)
    if "target" in vary:  # their default dimensions may differ
        dim = max(experiment.dimension for experiment in experiments)
        experiments = resolve([{"dim": dim} | arm for arm in arms])
    seen: dict[Experiment, dict[str, str | None]] = {}
    for experiment, choice in zip(experiments, choices, strict=True):
        if (twin := seen.setdefault(experiment, choice)) is not choice:
            same = [name for name in vary if twin[name] != choice[name]]
            same = same or [name for name in vary if len(set(vary[name])) < len(vary[name])]
            raise InputError(f"Two arms have the same {same[0]}. Name each once.")
    return Study({_label(choice) or e.activation: e for e, choice in seen.items()}, tuple(vary))


def _label(choice: Mapping[str, str | None]) -> str:
    return " ".join(
        value if name == "activation" and value else f"{name}={value or 'default'}"
        for name, value in choice.items()
    )
