"""The arms of a comparison: experiments that differ in one setting."""

from collections.abc import Sequence

from ratecli.errors import InputError, suggest
from ratecli.experiment.resolve import Given, flag, resolve_arms
from ratecli.experiment.settings import Experiment
from ratecli.experiment.values import split_list

_MUST_AGREE = "against", "metric", "samples", "widths", "repeats", "check"


def make_arms(
    given: Given, activations: Sequence[str], vary: Sequence[str]
) -> tuple[str, dict[str, Experiment]]:
    """The varied setting, and the arms by label."""
    activations = [one for item in activations for one in split_list(item)]
    if len(vary) + (len(activations) > 1) > 1:
        raise InputError("Arms differ in one setting. Give several activations or one --vary.")
    if activations and "activation" in given:
        raise InputError("The activations are already named. Drop --activation.")
    name, values = _parse(vary[0]) if vary else ("activation", list(activations))
    if len(values) < 2:
        raise InputError("A comparison needs two arms, as in relu tanh, or --vary depth=2,4.")
    if vary and activations:
        given = {**given, "activation": activations[0]}
    if name in given:
        raise InputError(f"--vary already sets {name}. Drop {flag(name)}.")
    experiments = resolve_arms([{**given, name: value} for value in values])
    if name == "target":  # their default dimensions may differ
        dim = max(experiment.dimension for experiment in experiments)
        experiments = resolve_arms([{**given, "dim": dim, name: value} for value in values])
    if len(set(experiments)) < len(experiments):
        raise InputError(f"Two arms have the same {name}. Name each once.")
    labels = values if name == "activation" else [f"{name}={value}" for value in values]
    return name, dict(zip(labels, experiments, strict=True))


def _parse(vary: str) -> tuple[str, list[str]]:
    name, equals, values = vary.partition("=")
    name = name.strip().lstrip("-").replace("-", "_")
    if not equals:
        raise InputError(f"--vary {vary} lists no values. Write it like --vary depth=2,4.")
    if name in _MUST_AGREE:
        raise InputError(f"Arms must agree in {name} to be compared. Run fit once for each.")
    if name not in Experiment.model_fields:
        settings = [
            key.replace("_", "-") for key in Experiment.model_fields if key not in _MUST_AGREE
        ]
        raise InputError(f"--vary cannot vary {name}. {suggest(name, settings)}")
    return name, split_list(values)
