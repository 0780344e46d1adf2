"""From fitted curves to their comparisons and the gate's ruling."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from ratecli.core.curves import Curve, grouped
from ratecli.core.naming import Naming
from ratecli.core.study import Study
from ratecli.core.subject import Subject
from ratecli.core.surfaces import Surface, measured_surfaces
from ratecli.errors import InputError
from ratecli.stats.compare import Comparison, compare, with_losses
from ratecli.stats.fit import Fit
from ratecli.stats.gate import Gate, Ruling
from ratecli.stats.joint import JointFit
from ratecli.stats.options import Options
from ratecli.wording import abridged

# What the output dwells on.
View = Literal["fit", "comparison", "measurements", "construction", "joint"]


@dataclass(frozen=True)
class Analysis:
    """All that a renderer sees. `settings` are those beyond the subjects', such as the fit's."""

    view: View
    curves: list[Curve]
    settings: Mapping[str, Any]
    comparisons: list[Comparison] = field(default_factory=list)
    ruling: Ruling | None = None
    surfaces: list[Surface] = field(default_factory=list)  # for the joint law; `curves` are slices
    title: str | None = None  # of a figure, if the user chose one
    is_read: bool = True  # whether any `sources` among the settings hold all the curves
    details: bool = False  # whether a comparison describes each arm in full

    @cached_property
    def fits(self) -> list[Fit]:
        return [curve.fit for curve in self.curves]

    @property
    def judged(self) -> Sequence[Fit | JointFit]:
        """The fits whose exponents are reported."""
        return [surface.fit for surface in self.surfaces] or self.fits

    @property
    def varied(self) -> list[str]:
        return list(self.settings.get("vary", ()))

    @property
    def subjects(self) -> list[Subject]:
        return [curve.subject for curve in self.curves if curve.subject]

    def quantity(self, curve: Curve) -> object:
        """Curves that differ in it cannot share axes. Those compared across sources can."""
        several = len(self.settings.get("sources", ())) > 1 or not self.is_read
        return None if several and self.view == "comparison" else curve.quantity

    @property
    def shows_errors(self) -> bool:
        return self.view in ("measurements", "construction")


@dataclass(frozen=True)
class Question:
    """What the user asks of any curves."""

    options: Options
    gate: Gate | None = None
    versus: str | None = None
    naming: Naming = field(default_factory=Naming)
    details: bool = False

    def check(self, view: View, joint: bool) -> None:
        """Refuse what cannot be asked of such a result."""
        self.options.check_law(joint)
        if self.gate and self.gate.max_ratio and view != "comparison":
            raise InputError(
                "--max-ratio bounds one arm's error by another's. Compare two, or drop it."
            )

    def settings(self) -> dict[str, Any]:
        found = self.options.settings()
        if gate := self.gate:
            low, high = (bound if math.isfinite(bound) else None for bound in (gate.low, gate.high))
            found |= {"min": low, "max": high, "strict": gate.strict, "allow": gate.allow}
            found |= {"max_ratio": gate.max_ratio} if gate.max_ratio else {}
        return found | ({"versus": self.versus} if self.versus else {})


def analyse(
    view: View, families: Sequence[Sequence[Curve]], settings: Mapping[str, Any], question: Question
) -> Analysis:
    """A comparison is made within each family, and its gate bounds the differences."""
    gate, versus, naming = question.gate, question.versus, question.naming
    question.check(view, joint=False)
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
        return Analysis(view, curves, settings, ruling=ruling, title=naming.title)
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
    view: View, study: Study, curves: Sequence[Curve], question: Question, **settings: Any
) -> Analysis:
    """Of a study's curves, which for a grid are its slices."""
    settings |= study.settings()
    if study.joint:
        surfaces = measured_surfaces(curves, study.joint, question.options)
        return analyse_jointly(surfaces, settings, question)
    by_key = view == "comparison" and len(question.options.error_column) > 1
    families = grouped(curves, lambda curve: curve.fit.data.metric) if by_key else [curves]
    return analyse(view, families, settings, question)


def analyse_jointly(
    surfaces: Sequence[Surface], settings: Mapping[str, Any], question: Question
) -> Analysis:
    """A gate bounds both exponents."""
    question.check("joint", joint=True)
    gate, naming = question.gate, question.naming
    renames = naming.renames([surface.fit.label for surface in surfaces])
    fits = (replace(one.fit, data=naming.applied(one.fit.data, renames)) for one in surfaces)
    surfaces = [
        replace(one, fit=fit.with_floor_if_shown()) for one, fit in zip(surfaces, fits, strict=True)
    ]
    return Analysis(
        "joint",
        [curve for surface in surfaces for curve in surface.slices],
        {**settings, **question.settings()},
        ruling=gate.on_fits([surface.fit for surface in surfaces]) if gate else None,
        surfaces=surfaces,
        title=naming.title,
    )


def position(versus: str, labels: Sequence[str]) -> int:
    """Of the arm with this label, or else of the only one that has it as a part."""
    if versus in labels:
        return labels.index(versus)
    parts = [re.split(r"[ =:/]+", label) + label.split() for label in labels]
    parts = [[*own, label.rpartition(" / ")[0]] for own, label in zip(parts, labels, strict=True)]
    found = [k for k, words in enumerate(parts) if versus in words]
    if len(found) != 1:
        raise InputError(f"--versus {versus} names no one arm. Choose from {abridged(labels)}.")
    return found[0]
