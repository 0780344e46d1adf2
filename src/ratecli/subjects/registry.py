"""Every kind of subject, and the choice among them."""

from collections.abc import Sequence

from ratecli.core.subject import Subject
from ratecli.core.values import Given
from ratecli.errors import InputError, suggest
from ratecli.stats.cautions import Checks
from ratecli.subjects.construction.subject import ConstructedNetworks
from ratecli.subjects.network.subject import TrainedNetworks

SUBJECTS: list[type[Subject]] = [
    TrainedNetworks,
    ConstructedNetworks,
]


def of_kind(kind: str) -> type[Subject]:
    kinds = {subject.kind: subject for subject in SUBJECTS}
    if kind not in kinds:
        remedy = suggest(kind, kinds, f"Choose from {', '.join(kinds)}, or upgrade ratecli.")
        raise InputError(f"There is no subject of the kind {kind}. {remedy}", setting="kind")
    return kinds[kind]


def resolve(arms: Sequence[Given]) -> Sequence[Subject]:
    """The first arm says which kind they all are."""
    default = ConstructedNetworks if arms[0].get("construct") else TrainedNetworks
    return of_kind(arms[0].get("kind", default.kind)).resolve(arms)


def setting_names() -> set[str]:
    fields = (field for subject in SUBJECTS for field in subject.model_fields.items())
    return {name for name, field in fields if not field.exclude}


def all_checks() -> Checks:
    """For a table that ratecli wrote, which has the evidence but does not name its subject."""
    columns = {name: kind for subject in SUBJECTS for name, kind in subject.checks.columns.items()}
    rules = dict.fromkeys(rule for subject in SUBJECTS for rule in subject.checks.rules)
    return Checks(columns, tuple(rules))
