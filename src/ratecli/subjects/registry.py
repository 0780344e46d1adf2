"""Every kind of subject, and the choice among them."""

from ratecli.errors import InputError, suggest
from ratecli.problems.registry import PROBLEMS
from ratecli.settings import OPTIONS
from ratecli.settings.options import Given, Option, Record
from ratecli.subjects.base import Subject
from ratecli.subjects.command import Command
from ratecli.subjects.construction import ConstructedNetworks
from ratecli.subjects.maker import Maker
from ratecli.subjects.models import Boosting, Kernel, Spline
from ratecli.subjects.network import TrainedNetworks
from ratecli.subjects.own import OwnModel
from ratecli.usercode import is_function, is_reference

SUBJECTS: list[type[Subject]] = [
    TrainedNetworks,
    ConstructedNetworks,
    Spline,
    Kernel,
    Boosting,
    OwnModel,
    Command,
]
MODELS: dict[str, type[Subject]] = {
    "network": TrainedNetworks,
    "spline": Spline,
    "kernel": Kernel,
    "boosting": Boosting,
}


def of_kind(kind: str) -> type[Subject]:
    kinds = {subject.kind: subject for subject in SUBJECTS}
    if kind not in kinds:
        remedy = suggest(kind, kinds, f"Choose from {', '.join(kinds)}, or upgrade ratecli.")
        raise InputError(f"There is no subject of the kind {kind}. {remedy}", setting="kind")
    return kinds[kind]


def makes_models(text: str) -> bool:
    """Say whether an arm of a comparison names a model, as opposed to an activation."""
    return text in MODELS or (is_reference(text) and Maker(text).is_for_models)


def kind_of(arm: Given) -> type[Subject]:
    if "kind" in arm:
        return of_kind(arm["kind"])
    if arm.get("construct") or "command" in arm:
        return ConstructedNetworks if arm.get("construct") else Command
    if is_function(model := arm.get("model", "network")):
        return OwnModel
    if model not in MODELS:
        remedy = suggest(model, MODELS, f"Choose from {', '.join(MODELS)}, or file.py:function.")
        raise InputError(f"Unknown model {model}. {remedy}", setting="model")
    return MODELS[model]


def options() -> dict[str, Option]:
    kinds: list[type[Record]] = [*SUBJECTS, *PROBLEMS]
    return {name: option for kind in kinds for name, option in kind.options().items()} | OPTIONS
