"""Which curves share a panel, and what the series in each are called.

The series are the rivals: the activations or models, or else the values of the first varied
setting. Each value of any further setting gets a panel, as does each kind of measurement.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ratecli.render import words
from ratecli.render.figures.texts import plain_names, short_sources
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve, grouped
from ratecli.study.within import arm, named_groups
from ratecli.subjects.arms import SELF_EVIDENT, has_effect
from ratecli.wording import spelled

MOST_PANELS = 9  # with more, the curves are drawn over one another

_RIVALS = "activation", "model", "command"
_KINDS = "metric", "against"  # of measurement, which the axes' labels name
_DECIDE_DIM = "dim", "case", "target", "data", "against"  # along which the dimension may change
_EXTENTS = "repeats", "samples", "widths"  # which tell no curves apart


class Panel(NamedTuple):
    title: str
    series: dict[str, list[Curve]]  # by name

    @property
    def curves(self) -> list[Curve]:
        return [curve for curves in self.series.values() for curve in curves]


def of_exponents(analysis: Analysis, abscissa: str, most: int = MOST_PANELS) -> list[Panel]:
    """Lay out panels of exponents. A series has a curve for each value on the abscissa."""
    curves, plain = analysis.curves, plain_names(analysis.curves)
    names = _telling_settings(analysis, abscissa)
    kinds = grouped(curves, lambda curve: None if abscissa in _KINDS else curve.quantity)
    further = _further(names, curves)
    if abscissa not in _DECIDE_DIM and differ("dim", curves):
        further = list(dict.fromkeys(["dim", *further]))
    if len(groups := _split(kinds, further)) > most:
        groups, names, further = kinds, list(dict.fromkeys([*names, *further])), []
    own = [name for name in names if name not in (*further, *_KINDS)]
    return [
        Panel(
            plain(_title(further, group, groups)),
            {plain(_named(own, one[0])): one for one in grouped(group, lambda c: _named(own, c))},
        )
        for group in groups
    ]


def of_errors(analysis: Analysis, most: int) -> list[Panel]:
    """Lay out panels of errors. A series is one curve, named by what the title leaves unsaid."""
    curves = [curve for curve in analysis.curves if curve.fit.sizes]
    plain, kinds = plain_names(curves), grouped(curves, analysis.quantity)
    if (columns := analysis.settings.get("within")) and not analysis.subjects:
        groups = [part for kind in kinds for part in named_groups(kind, columns)]
        titles = [_shared_cells(columns, group[0]) for group in groups]
    else:
        groups = _split(kinds, further := _further(analysis.varied, curves))
        titles = [_title(further, group, groups) for group in groups]
    if not 1 < len(groups) <= most:
        groups, titles = kinds, [""] * len(kinds)
    sources, panels = short_sources(analysis.settings.get("sources", ())), []
    for title, group in zip(titles, groups, strict=True):
        labels = [_with_short_source(curve.fit.label, sources) for curve in group]
        series: dict[str, list[Curve]] = {}
        for label, curve in zip(_unshared(labels) if title else labels, group, strict=True):
            series.setdefault(plain(label), []).append(curve)
        panels.append(Panel(plain(title), series))
    return panels


def differ(setting: str, curves: Sequence[Curve]) -> bool:
    """Say whether curves differ in a setting that affects them. An unnamed model is the network."""
    values = {spelled(curve.setting(setting)) for curve in curves}
    return len(values if setting == "model" else values - {"none"}) > 1


def _telling_settings(analysis: Analysis, abscissa: str) -> list[str]:
    """Return the settings that tell apart the curves at one place on the abscissa.

    If the cases stand along it, they are known by what else they set, and not by their names.
    """
    curves, names = analysis.curves, [name for name in analysis.varied if name != abscissa]
    if "case" not in names or abscissa in analysis.varied:
        return names
    stated = (name for curve in curves if curve.case for name in curve.case.settings)
    names = [name for name in dict.fromkeys([*names, *stated]) if name not in ("case", *_EXTENTS)]
    places = grouped(curves, lambda curve: (curve.setting("dim"), spelled(curve.setting(abscissa))))
    return [name for name in names if name in _RIVALS or any(differ(name, one) for one in places)]


def _further(names: Sequence[str], curves: Sequence[Curve]) -> list[str]:
    """Return the settings among `names` that make panels, and not series."""
    names = [name for name in names if name not in _KINDS]
    rivals = [name for name in names if name in _RIVALS]
    if not any(differ(name, curves) for name in rivals):
        rivals += [name for name in names if name not in (*rivals, "dim")][:1] or names[:1]
    return [name for name in names if name not in rivals]


def _split(kinds: Sequence[list[Curve]], names: Sequence[str]) -> list[list[Curve]]:
    """Split curves into panels by these settings.

    A curve that lacks a setting, as a spline lacks a depth, joins the first panel that suits.
    """

    def stated(curve: Curve) -> frozenset[tuple[str, str]]:
        return frozenset((name, spelled(curve.setting(name))) for name in _used(names, curve))

    def parts(curves: list[Curve]) -> list[list[Curve]]:
        fullest = sorted(dict.fromkeys(map(stated, curves)), key=len, reverse=True)
        return grouped(curves, lambda curve: next(one for one in fullest if stated(curve) <= one))

    return [part for curves in kinds for part in parts(curves)]


def _title(names: Sequence[str], group: Sequence[Curve], groups: Sequence[Sequence[Curve]]) -> str:
    fullest = max(group, key=lambda curve: len(_used(names, curve)))
    return _named(names, fullest) if len(groups) > 1 else ""


def _named(names: Sequence[str], curve: Curve) -> str:
    """Name a curve by these settings, as in "tanh, depth 3"."""

    def phrase(name: str) -> str:
        if name == "dim":
            own = curve.setting("intrinsic_dim")
            return f"d = {curve.shown('dim')}" + (f" (intrinsic {own})" if own else "")
        is_named_by_activation = "activation" in names and curve.shown(name) == "network"
        if is_named_by_activation or (curve.setting(name) is None and name in SELF_EVIDENT):
            return ""
        return words.setting(name, curve.shown(name))

    return ", ".join(filter(None, map(phrase, _used(names, curve))))


def _used(names: Sequence[str], curve: Curve) -> list[str]:
    return [name for name in names if not curve.subject or has_effect(curve.subject, name)]


def _shared_cells(columns: Sequence[str], curve: Curve) -> str:
    own = arm(columns, curve)
    return ", ".join(cell for cell in curve.fit.data.labels.values() if cell not in own)


def _with_short_source(label: str, sources: dict[str, str]) -> str:
    source, colon, rest = (label, "", "") if label in sources else label.partition(": ")
    return f"{sources.get(source, source)}{colon}{rest}"


def _unshared(labels: Sequence[str]) -> list[str]:
    """Strip from the labels the parts that all have, if that leaves something of each."""
    joint = " / " if all(" / " in label for label in labels) else " "
    parts = [label.split(joint) for label in labels]
    shared = set(parts[0]).intersection(*parts)
    short = [joint.join(part for part in own if part not in shared) for own in parts]
    return short if all(short) else list(labels)
