"""The defaults that depend on other settings."""

from collections.abc import Sequence
from typing import Any, TypeVar

from ratecli.core.values import Given, validate
from ratecli.errors import InputError
from ratecli.subjects.network.settings import Experiment
from ratecli.subjects.network.solvers.registry import solver_of

Kind = TypeVar("Kind", bound=Experiment)

_USUAL_DIM = 5  # of the targets below
_IN_MANY_DIMENSIONS = "fourier", "compositional"
_FOR_ADAM = {"lr", "steps", "init", "weight_decay", "engine", "dtype"}
_MOST_PARAMETERS = 800  # that Levenberg-Marquardt is given by default


def resolve_arms(kind: type[Kind], arms: Sequence[Given]) -> list[Kind]:
    """Experiments with the same default sizes."""
    experiments = [_resolve(kind, given) for given in arms]
    if all(map(_suits_exact_fit, experiments, arms)):
        for growing in True, False:
            exact = [_resolve(kind, _exact_fit(given, growing)) for given in arms]
            if all(e.parameters_at(e.samples[-1]) <= _MOST_PARAMETERS for e in exact):
                return exact
    if any("widths" in given for given in arms):
        return experiments
    widths = min((experiment.widths for experiment in experiments), key=max)
    return [experiment.model_copy(update={"widths": widths}) for experiment in experiments]


def first_defaults(e: Experiment, given: Given) -> dict[str, Any]:
    """Those of release 0.1.0 that have changed since, against samples."""
    defaults = {"solver": "adam", "norm": "linf", "width": 64, "width_growth": 0, "extend": ()}
    defaults["samples"] = "128..2048"
    if "weight_decay" not in given and (e.is_noisy or given.get("solver") != "lm"):
        defaults["weight_decay"] = _for_dimension((1e-4, 3e-4, 1e-3, 3e-3), e.dimension)
        defaults["decay_growth"] = -1
    return defaults


def _resolve(kind: type[Kind], given: Given) -> Kind:
    return _with_late_defaults(_with_defaults(kind, given).with_target().with_activation())


def _suits_exact_fit(e: Experiment, given: Given) -> bool:
    """Whether it has samples without noise, and no setting that was meant for Adam."""
    free = not (given.keys() & {"solver", *_FOR_ADAM} or e.device == "mps")
    return e.against == "samples" and not e.is_noisy and (free or e.solver == "lm")


def _exact_fit(given: Given, growing: bool) -> dict[str, Any]:
    """Without noise, only a precise solver and a network that keeps up with n show the rate."""
    defaults: dict[str, Any] = {"solver": "lm", "samples": "32..512"}
    if not given.keys() & {"bound", "bound_growth"}:
        defaults["norm"] = "none"
    if growing and "width" not in given:
        defaults |= {"width": 16, "width_growth": 1}
    return {**defaults, **given}


def _with_defaults(kind: type[Kind], given: Given) -> Kind:
    stated = validate(kind, given)
    defaults: dict[str, Any] = {}
    if stated.against == "width":
        defaults = {"target": "sobolev", "metric": "l2", "solver": "lm", "repeats": 6}
        defaults |= {"dtype": "float64", "noise": 0, "weight_decay": 0}
        if stated.depth > 2:  # the parameters grow as the width squared
            defaults["widths"] = 4, 6, 8, 12, 16
    elif stated.target in _IN_MANY_DIMENSIONS:
        defaults["dim"] = _USUAL_DIM
    if "weight_decay" in given:
        defaults["decay_growth"] = 0
    stated = validate(kind, {**defaults, **given})
    if stated.select == "holdout" and stated.samples[0] < 2:
        raise InputError("--select holdout has nothing to hold out of 1 sample. Raise --samples.")
    solver = solver_of(stated)
    tuned = {"lr", "weight_decay"} - solver.inapplicable.keys()
    if untuned := set(stated.extend) - tuned:
        raise InputError(f"--extend cannot name {min(untuned)}, which {solver.title} lacks.")
    defaults["extend"] = tuned - {*defaults, *given}
    return validate(kind, {**defaults, **solver.defaults(stated), **given})


def _with_late_defaults(experiment: Kind) -> Kind:
    """The defaults that depend on the target's dimension."""
    dim = experiment.dimension
    # Scattered points integrate worse than a grid, and a peak falls between the points of either.
    points = 12 if experiment.metric == "linf" else 3 if dim == 1 else 8
    defaults = {"weight_decay": _for_dimension(experiment.weight_decay, dim), "points": points}
    stated = experiment.model_fields_set
    return experiment.model_copy(update={k: v for k, v in defaults.items() if k not in stated})


def _for_dimension(decays: Sequence[float], dim: int) -> tuple[float, ...]:
    """In few dimensions, good networks have steep neurons, so the penalty must be lighter."""
    return tuple(round(min(dim, _USUAL_DIM) * decay, 12) for decay in decays)
