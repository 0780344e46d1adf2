"""The defaults that depend on other settings."""

from collections.abc import Sequence
from typing import Any, TypeVar

from ratecli.core.values import Given
from ratecli.subjects.network.settings import Experiment
from ratecli.subjects.network.tuned import for_dimension

Kind = TypeVar("Kind", bound=Experiment)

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
        defaults["weight_decay"] = for_dimension((1e-4, 3e-4, 1e-3, 3e-3), e.dimension)
        defaults["decay_growth"] = -1
    return defaults


def _resolve(kind: type[Kind], given: Given) -> Kind:
    return kind.with_defaults(given).with_activation()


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
