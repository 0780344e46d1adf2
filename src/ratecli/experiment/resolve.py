"""From the settings that a user gave to complete experiments, or to one clear refusal."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ratecli.errors import InputError, suggest
from ratecli.experiment.settings import BUILT_ONLY, LM_STEPS, Experiment, stream
from ratecli.targets.catalog import FAMILIES
from ratecli.wording import flag

Given = Mapping[str, Any]
Kind = TypeVar("Kind", bound=Experiment)

_FOURIER_DIM = 5
STRUCTURED_WIDTHS = 8, 12, 16, 24, 32
_NOISELESS_DECAYS = 1e-22, 1e-18, 1e-14, 1e-10


def resolve(given: Given) -> Experiment:
    (experiment,) = resolve_arms([given])
    refuse_idle([experiment], given)
    return experiment


def resolve_arms(arms: Sequence[Given]) -> list[Experiment]:
    """Experiments with the same default sizes."""
    experiments = [_with_late_defaults(with_target(_with_defaults(given))) for given in arms]
    if any("widths" in given for given in arms):
        return experiments
    widths = min((experiment.widths for experiment in experiments), key=max)
    return [experiment.model_copy(update={"widths": widths}) for experiment in experiments]


def refuse_idle(experiments: Sequence[Experiment], given: Given) -> None:
    """Each setting must affect at least one of the experiments."""
    idle = [experiment.idle(given) for experiment in experiments]
    for name in idle[0]:
        if all(name in reasons for reasons in idle):
            why = ", nor ".join(dict.fromkeys(reasons[name] for reasons in idle))
            raise InputError(f"{flag(name)} does not apply {why}. Drop it.")


def _with_defaults(given: Given) -> Experiment:
    given = {name: value for name, value in given.items() if name not in BUILT_ONLY}
    stated = validate(Experiment, given)
    defaults: dict[str, Any] = {}
    if stated.against == "width":
        defaults = {"target": "sobolev", "metric": "l2", "solver": "lm", "repeats": 6}
        defaults |= {"dtype": "float64", "noise": 0, "weight_decay": 0}
        if stated.depth > 2:  # the parameters grow as the width squared
            defaults["widths"] = 4, 6, 8, 12, 16
    elif stated.target == "fourier":
        defaults["dim"] = _FOURIER_DIM
    if "weight_decay" in given:
        defaults["decay_growth"] = 0
    if given.get("solver", defaults.get("solver")) == "lm":
        defaults |= {"steps": LM_STEPS, "dtype": "float64"}
        if stated.against == "samples" and not stated.is_noisy:
            defaults |= {"weight_decay": _NOISELESS_DECAYS, "decay_growth": 0}
    experiment = validate(Experiment, defaults | dict(given))
    if experiment.is_structured and "widths" not in given:
        experiment = experiment.model_copy(update={"widths": STRUCTURED_WIDTHS})
    if experiment.select == "holdout" and experiment.samples[0] < 2:
        raise InputError("--select holdout has nothing to hold out of 1 sample. Raise --samples.")
    return experiment


def with_target(experiment: Kind) -> Kind:
    """Try the target out, at the cube's corners too, and record its dimension and smoothness."""
    target = experiment.draw_target(experiment.seeds[0])
    points = stream(0, "probe").random((61, target.dim))
    values = target(np.vstack([points, np.full((1, target.dim), 0.5), points.round()]))
    if not np.allclose(target(points[:7]), values[:7], rtol=0, atol=1e-5 * abs(values).max()):
        raise InputError(
            f"The target {experiment.target} gave two values at one point. It must depend on that "
            "point alone; for noise, use --noise."
        )
    finite = target.smoothness != math.inf and experiment.target in FAMILIES
    smoothness = target.smoothness if finite else experiment.smoothness
    return experiment.model_copy(
        update={"dim": target.dim, "smoothness": smoothness, "target_smoothness": target.smoothness}
    )


def _with_late_defaults(experiment: Experiment) -> Experiment:
    """The defaults that depend on the target's dimension."""
    dim = experiment.dimension
    # In few dimensions, good networks have steep neurons, so the penalty must be lighter.
    decays = tuple(round(min(dim, _FOURIER_DIM) * decay, 12) for decay in experiment.weight_decay)
    # Scattered points integrate worse than a grid, and a peak falls between the points of either.
    points = 12 if experiment.metric == "linf" else 3 if dim == 1 else 8
    defaults = {"weight_decay": decays, "points": points}
    stated = experiment.model_fields_set
    return experiment.model_copy(update={k: v for k, v in defaults.items() if k not in stated})


def validate(kind: type[Kind], given: Given) -> Kind:
    try:
        return kind(**given)
    except ValidationError as error:
        raise InputError(_explain(error.errors()[0])) from None


def _explain(fault: ErrorDetails) -> str:
    name, value, context = str(fault["loc"][0]), fault["input"], fault.get("ctx", {})
    shown = value if str(value).strip() else "empty"
    match fault["type"]:
        case "value_error" if name == "activation":
            return f"Unknown activation {value}. {context['error']}"
        case "value_error":
            return f"{flag(name)} cannot be {shown}. {context['error']}"
        case "literal_error":
            choices = re.findall(r"'(\w+)'", context["expected"])
            return f"{flag(name)} cannot be {shown}. {suggest(str(value), choices)}"
        case "greater_than_equal":
            need = f"at least {context['ge']:g}"
        case "greater_than":
            need = f"above {context['gt']:g}"
        case "less_than_equal" | "less_than":
            need = f"at most {next(iter(context.values())):g}"
        case kind:
            need = "a whole number" if kind.startswith("int") else "a finite number"
    return f"{flag(name)} must be {need}, not {shown}."
