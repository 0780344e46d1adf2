"""Every kind of subject, and the choice among them."""

from collections.abc import Sequence
from typing import Any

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


def resolve(arms: Sequence[Given]) -> Sequence[Subject]:
    """Arms of different kinds get the same points, where their defaults would differ."""
    subjects = _resolve_by_kind(arms)
    for name in "dim", "samples", "widths", "repeats":
        if any(name in arm for arm in arms):
            continue
        shared = [_shared_default(name, subject, subjects) for subject in subjects]
        if any(shared):
            arms = [
                {**arm, name: new} if new else arm for arm, new in zip(arms, shared, strict=True)
            ]
            subjects = _resolve_by_kind(arms)
    return subjects


def makes_models(text: str) -> bool:
    """Whether an arm of a comparison names a model, as opposed to an activation."""
    return text in MODELS or (is_reference(text) and Maker(text).is_for_models)


def _kind_of(arm: Given) -> type[Subject]:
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


def _resolve_by_kind(arms: Sequence[Given]) -> list[Subject]:
    kinds = list(map(_kind_of, arms))
    resolved = {
        kind: iter(kind.resolve([arm for arm, own in zip(arms, kinds, strict=True) if own is kind]))
        for kind in dict.fromkeys(kinds)
    }
    return [next(resolved[kind]) for kind in kinds]


def _shared_default(name: str, subject: Subject, subjects: Sequence[Subject]) -> Any:
    """The least dimension or repeats, or the shortest sizes of those that end soonest.

    None if it has those.
    """
    peers = [peer for peer in subjects if peer.against == subject.against and peer.uses(name)]
    if name == "repeats" and not subject.uses("data"):
        return None
    if not subject.uses(name) or (name == "dim" and len({peer.kind for peer in peers}) == 1):
        return None
    values = (peer.values()[name] for peer in peers)
    least = min(values, key=None if name in ("dim", "repeats") else lambda v: (v[-1], -v[0]))
    return None if least == subject.values()[name] else least


def options() -> dict[str, Option]:
    """Every option, with those that a subject or a problem declares for itself."""
    kinds: list[type[Record]] = [*SUBJECTS, *PROBLEMS]
    return {name: option for kind in kinds for name, option in kind.options().items()} | OPTIONS
