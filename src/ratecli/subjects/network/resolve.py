"""The defaults that depend on other settings."""

from collections.abc import Sequence
from typing import Any, TypeVar

from ratecli.core.values import Given, validate
from ratecli.errors import InputError
from ratecli.subjects.network.settings import Experiment
from ratecli.subjects.network.solvers.registry import solver_of

Kind = TypeVar("Kind", bound=Experiment)

_FOURIER_DIM = 5


def resolve_arms(kind: type[Kind], arms: Sequence[Given]) -> list[Kind]:
    """Experiments with the same default sizes."""
    experiments = [_with_late_defaults(_with_defaults(kind, given).with_target()) for given in arms]
    if any("widths" in given for given in arms):
        return experiments
    widths = min((experiment.widths for experiment in experiments), key=max)
    return [experiment.model_copy(update={"widths": widths}) for experiment in experiments]


def _with_defaults(kind: type[Kind], given: Given) -> Kind:
    stated = validate(kind, given)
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
    stated = validate(kind, {**defaults, **given})
    if stated.select == "holdout" and stated.samples[0] < 2:
        raise InputError("--select holdout has nothing to hold out of 1 sample. Raise --samples.")
    return validate(kind, {**defaults, **solver_of(stated).defaults(stated), **given})


def _with_late_defaults(experiment: Kind) -> Kind:
    """The defaults that depend on the target's dimension."""
    dim = experiment.dimension
    # In few dimensions, good networks have steep neurons, so the penalty must be lighter.
    decays = tuple(round(min(dim, _FOURIER_DIM) * decay, 12) for decay in experiment.weight_decay)
    # Scattered points integrate worse than a grid, and a peak falls between the points of either.
    points = 12 if experiment.metric == "linf" else 3 if dim == 1 else 8
    defaults = {"weight_decay": decays, "points": points}
    stated = experiment.model_fields_set
    return experiment.model_copy(update={k: v for k, v in defaults.items() if k not in stated})
