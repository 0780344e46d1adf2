"""From fitted curves to their comparisons and the gate's ruling."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from ratecli.errors import InputError, flag
from ratecli.settings.request import Names
from ratecli.stats.compare import Comparison, compare, with_losses
from ratecli.stats.fit import Fit
from ratecli.stats.gate import Gate, Ruling
from ratecli.stats.options import Options
from ratecli.stats.table import Row, Table
from ratecli.study.curves import Curve, grouped
from ratecli.study.within import arm, check_comparable, named_groups, usual_groups
from ratecli.subjects.arms import Study
from ratecli.subjects.base import Subject
from ratecli.wording import abridged, count

# The report's layout.
View = Literal["fit", "comparison", "measurements", "construction", "training"]


@dataclass(frozen=True)
class Analysis:
    """All that a renderer sees. `settings` are those beyond the subjects', such as the fit's."""

    view: View
    curves: list[Curve]
    settings: Mapping[str, Any]
    comparisons: list[Comparison] = field(default_factory=list)
    ruling: Ruling | None = None
    title: str | None = None  # of a figure, if the user chose one
    is_read: bool = True  # whether any `sources` among the settings hold all the curves
    details: bool = False  # whether a comparison describes each arm in full

    @cached_property
    def fits(self) -> list[Fit]:
        return [curve.fit for curve in self.curves]

    @cached_property
    def measured(self) -> list[Curve]:
        """Return the curves, with each grid replaced by its slices."""
        return [part for curve in self.curves for part in curve.slices or [curve]]

    @property
    def rows(self) -> list[Row]:
        return [row for curve in self.measured for row in curve.rows]

    @property
    def is_joint(self) -> bool:
        return len(self.fits[0].axes) > 1

    @property
    def varied(self) -> list[str]:
        return list(self.settings.get("vary", ()))

    @property
    def subjects(self) -> list[Subject]:
        return [curve.subject for curve in self.measured if curve.subject]

    def quantity(self, curve: Curve) -> object:
        """Return a key that curves must share to share axes. Curves of compared sources all do."""
        several = len(self.settings.get("sources", ())) > 1 or not self.is_read
        return None if several and self.view == "comparison" else curve.quantity

    @property
    def shows_errors(self) -> bool:
        return self.view not in ("fit", "comparison")


@dataclass(frozen=True)
class Naming(Names):
    """The names that a user chooses for a result's curves and axes."""

    def renames(self, old: Sequence[str]) -> dict[str, str]:
        """Map old labels, or words in them, to the user's names. Raise if those do not suit."""
        known = {*old, *(word for label in old for word in label.split())}
        pairs = [item.rpartition("=")[::2] for item in self.labels]
        if all(name in known and new for name, new in pairs):
            found = dict(pairs)
        elif len(self.labels) == len(old) and all(self.labels):
            found = dict(zip(old, self.labels, strict=True))
        else:
            raise InputError(
                f"{flag.labels} must give {count(len(old), 'name')}, or pairs such as "
                f"{old[0]}=NAME. The curves are {abridged(old)}."
            )
        if len({_renamed(label, found) for label in old}) < len(set(old)):
            raise InputError(f"{flag.labels} gives two curves the same name. Give each its own.")
        return found

    def applied(self, data: Table, renames: Mapping[str, str]) -> Table:
        first, second = (*self.size_label, None, None)[:2]
        if not data.second and second:  # the comma belongs to the name
            first = ", ".join(self.size_label)
        other = data.second and data.second._replace(axis=replace(data.second.axis, label=second))
        return replace(
            data,
            label=_renamed(data.label, renames),
            axis=replace(data.axis, label=first),
            second=other,
            metric_label=self.error_label,
        )


def _renamed(label: str, renames: Mapping[str, str]) -> str:
    return renames.get(label) or " ".join(renames.get(word, word) for word in label.split(" "))


@dataclass(frozen=True)
class Question:
    """What the user asks of any curves."""

    options: Options
    gate: Gate | None = None
    versus: str | None = None
    naming: Naming = field(default_factory=Naming)
    details: bool = False
    within: tuple[str, ...] = ()

    def check(self, view: View, joint: bool) -> None:
        """Refuse what cannot be asked of such a result."""
        self.options.check_law(joint)
        if joint and (self.within or (self.gate and self.gate.max_error)):
            name = flag.within if self.within else flag.max_error
            raise InputError(f"{name} is for a law in one size, and this has two. Drop it.")
        if self.gate and self.gate.max_ratio and view != "comparison":
            raise InputError(
                f"{flag.max_ratio} bounds one arm's error by another's. Compare two, or drop it."
            )

    def groups(
        self, view: View, curves: Sequence[Curve], varied: Sequence[str]
    ) -> list[list[Curve]]:
        """Return the sets of curves that are compared with each other. A set may hold only one.

        A gate must judge every arm. So where the usual groups would leave one alone, or have no
        arm that --versus names, all the curves are compared.
        """
        is_comparison = view == "comparison"
        if not self.within:
            groups = usual_groups(curves, varied) if len(curves[0].fit.axes) == 1 else None
            if is_comparison and (not groups or self._fault(groups)):
                return [list(curves)]
            return groups or []
        groups = named_groups(curves, self.within)
        if is_comparison and (fault := self._fault(groups)):
            raise InputError(fault)
        return groups

    def _fault(self, groups: Sequence[Sequence[Curve]]) -> str | None:
        for labels in ([curve.fit.label for curve in group] for group in groups):
            if self.gate and len(labels) == 1:
                return (
                    f"{flag.within} leaves {labels[0]} alone, so the gate could not judge it. Give "
                    "it a rival, or leave it out."
                )
            if self.versus and len(_named(self.versus, labels)) != 1:
                return f"{flag.versus} {self.versus} names no one arm among {abridged(labels)}."
        firsts = {tuple(arm(self.within, group[0])): group[0].fit.label for group in groups}
        if self.gate and not self.versus and self.within and len(firsts) > 1:
            return (
                f"The groups begin with different arms ({abridged(firsts.values())}), so the gate "
                f"has no one baseline. Give them the same arms, or name it with {flag.versus}."
            )
        return None

    def settings(self) -> dict[str, Any]:
        found = self.options.settings()
        if gate := self.gate:
            low, high = (bound if math.isfinite(bound) else None for bound in (gate.min, gate.max))
            found |= {"min": low, "max": high, "strict": gate.strict, "allow": gate.allow}
            found |= {k: v for k in ("max_ratio", "max_error") if (v := getattr(gate, k))}
        found |= {"within": self.within} if self.within else {}
        return found | ({"versus": self.versus} if self.versus else {})


def analyse(
    view: View, families: Sequence[Sequence[Curve]], settings: Mapping[str, Any], question: Question
) -> Analysis:
    """Compare the curves and apply the gate.

    In a comparison, curves are compared within each family, and the gate bounds the differences.

    Any other view has one family, and its gate bounds the exponents.
    """
    gate, versus, naming = question.gate, question.versus, question.naming
    question.check(view, joint=len(families[0][0].fit.axes) > 1)
    settings = {**settings, **question.settings()}
    bases = [
        position(versus, [c.fit.label for c in family]) if versus else 0 for family in families
    ]
    if naming != Naming():
        renames = naming.renames([curve.fit.label for family in families for curve in family])

        def named(c: Curve) -> Curve:
            fit = replace(c.fit, data=naming.applied(c.fit.data, renames))
            return replace(c, fit=fit, renames=renames)

        families = [list(map(named, family)) for family in families]
    if view != "comparison":
        curves = [curve for family in families for curve in family]
        ruling = gate.on_fits([curve.fit for curve in curves]) if gate else None
        groups = question.groups(view, curves, list(settings.get("vary", ())))
        for group in groups:
            check_comparable([curve.fit.data for curve in group])
        pairs = compare(*([curve.fit for curve in group] for group in groups))
        return Analysis(view, curves, settings, pairs, ruling, title=naming.title)
    curves, fits = [], []  # each family's baseline comes first among its fits
    for family, k in zip(families, bases, strict=True):
        base = family[k].fit
        arms = [c if c.fit is base else replace(c, fit=with_losses(base, c.fit)) for c in family]
        curves += arms
        fits.append([base, *(curve.fit for curve in arms if curve.fit is not base)])
    pairs = compare(*fits, first_only=bool(versus))
    ruling = gate.on_differences(fits, pairs) if gate else None
    return Analysis(
        view, curves, settings, pairs, ruling, title=naming.title, details=question.details
    )


def analyse_study(
    view: View, study: Study, curves: Sequence[Curve], question: Question
) -> Analysis:
    """Analyse a study's curves. Commands that give several numbers are compared key by key."""
    by_key = view == "comparison" and len(question.options.error_column) > 1
    families = grouped(curves, lambda curve: curve.fit.data.metric) if by_key else [curves]
    if view == "comparison":
        families = [group for one in families for group in question.groups(view, one, study.varied)]
    return analyse(view, families, study.settings(), question)


def position(versus: str, labels: Sequence[str]) -> int:
    if len(found := _named(versus, labels)) != 1:
        raise InputError(
            f"{flag.versus} {versus} names no one arm. Choose from {abridged(labels)}."
        )
    return found[0]


def _named(versus: str, labels: Sequence[str]) -> list[int]:
    """Return the index of the arm with this label, or else of those that have it as a part."""
    if versus in labels:
        return [labels.index(versus)]
    parts = [re.split(r"[ =:/]+", label) + label.split() for label in labels]
    parts = [[*own, label.rpartition(" / ")[0]] for own, label in zip(parts, labels, strict=True)]
    return [k for k, words in enumerate(parts) if versus in words]
