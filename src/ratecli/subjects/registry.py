"""Every kind of subject, and the choice among them."""

from collections.abc import Sequence
from typing import Any

from ratecli.core.subject import Subject
from ratecli.core.values import Given
from ratecli.errors import InputError, suggest
from ratecli.stats.cautions import Checks
from ratecli.subjects.command.subject import Command
from ratecli.subjects.common.learner import Learner
from ratecli.subjects.construction.subject import ConstructedNetworks
from ratecli.subjects.model.baselines import Kernel, Spline
from ratecli.subjects.model.maker import Maker
from ratecli.subjects.model.own import OwnModel
from ratecli.subjects.network.subject import TrainedNetworks
from ratecli.usercode import is_function, is_reference

SUBJECTS: list[type[Subject]] = [
    TrainedNetworks,
    ConstructedNetworks,
    Spline,
    Kernel,
    OwnModel,
    Command,
]
MODELS: dict[str, type[Subject]] = {"network": TrainedNetworks, "spline": Spline, "kernel": Kernel}


def of_kind(kind: str) -> type[Subject]:
    kinds = {subject.kind: subject for subject in SUBJECTS}
    if kind not in kinds:
        remedy = suggest(kind, kinds, f"Choose from {', '.join(kinds)}, or upgrade ratecli.")
        raise InputError(f"There is no subject of the kind {kind}. {remedy}", setting="kind")
    return kinds[kind]


def resolve(arms: Sequence[Given]) -> Sequence[Subject]:
    """Arms of different kinds get the same points, where their defaults would differ."""
    subjects = _resolve_by_kind(arms)
    for name in "dim", "samples", "widths":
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
    """The least dimension, or the sizes that end soonest; None if it has that already."""
    if not isinstance(subject, Learner) or name in subject.inapplicable():
        return None
    peers = [s for s in subjects if isinstance(s, Learner) and s.against == subject.against]
    values = [getattr(peer, name) for peer in peers if name not in peer.inapplicable()]
    if name == "dim":
        least = min(values) if len({peer.kind for peer in peers}) > 1 else subject.dim
    else:
        least = min(values, key=max)
    return None if least == getattr(subject, name) else least


def setting_names() -> set[str]:
    fields = (field for subject in SUBJECTS for field in subject.model_fields.items())
    return {name for name, field in fields if not field.exclude}


def all_checks() -> Checks:
    """For a table that ratecli wrote, which has the evidence but does not name its subject."""
    columns = {name: kind for subject in SUBJECTS for name, kind in subject.checks.columns.items()}
    rules = dict.fromkeys(rule for subject in SUBJECTS for rule in subject.checks.rules)
    return Checks(columns, tuple(rules))
