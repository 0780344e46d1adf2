"""Which curves are compared with each other: those that agree in the names of --within."""

from collections.abc import Sequence
from functools import partial

from ratecli.errors import InputError, flag, suggest
from ratecli.stats.table import Table
from ratecli.study.curves import Curve, grouped
from ratecli.tables.names import known_axis, known_metric
from ratecli.wording import abridged, dashed, spelled

EVERY_PAIR = ("none",)
_RIVALS = "activation", "model"  # the settings whose values a study is usually there to compare


def usual_groups(curves: Sequence[Curve], varied: Sequence[str]) -> list[list[Curve]] | None:
    """Group a study that varies the activation by its other varied settings. Else return None."""
    if "activation" not in varied:
        return None
    is_crossed = all(curve.setting("activation") for curve in curves)  # with every model
    others = [name for name in varied if name not in _RIVALS or (name == "model" and is_crossed)]
    return grouped(curves, lambda curve: tuple(spelled(curve.setting(name)) for name in others))


def named_groups(curves: Sequence[Curve], names: Sequence[str]) -> list[list[Curve]]:
    """Group curves by these settings, or if they come from a table, by these columns."""
    if tuple(names) == EVERY_PAIR:
        return [list(curves)]
    groups, arms = grouped(curves, partial(_values, names)), [arm(names, c) for c in curves]
    for group in groups:  # a table's rows may stand in another order in each
        group.sort(key=lambda curve: arms.index(arm(names, curve)))
    if max(map(len, groups)) < 2:
        raise InputError(
            f"No two curves agree in {', '.join(names)}, so {flag.within} leaves nothing to "
            f"compare. Name what the arms share. In a table, name what tells them apart with "
            f"{flag.by}."
        )
    return groups


def arm(names: Sequence[str], curve: Curve) -> list[str]:
    """Return the cells that tell a table's curve from the others of its group."""
    shared = set(map(_folded, names))
    return [cell for name, cell in curve.fit.data.labels.items() if _folded(name) not in shared]


def _values(names: Sequence[str], curve: Curve) -> tuple[str, ...]:
    known = {_folded(name): spelled(value) for name, value in curve.attributes.items()}
    for name in names:
        if _folded(name) not in known:
            remedy = suggest(name, map(dashed, curve.attributes), "Name another, or drop it.")
            raise InputError(
                f"{flag.within} names {name}, which is no setting or column of {curve.fit.label}. "
                f"{remedy}"
            )
    return tuple(known[_folded(name)] for name in names)


def _folded(name: str) -> str:
    return dashed(name).strip().casefold()


def check_comparable(curves: Sequence[Table], metrics: bool = True) -> None:
    axes = {"a step" if c.axis.step else known_axis(c.axis.name) for c in curves} - {None}
    if len(axes) > 1 or len({curve.axis.step for curve in curves}) > 1:
        names = abridged(dict.fromkeys(curve.axis.name for curve in curves))
        raise InputError(
            f"These curves are measured against different things ({names}), so their exponents do "
            "not compare. Use fit on each."
        )
    if metrics and len({known_metric(curve.metric) for curve in curves} - {None}) > 1:
        names = abridged(dict.fromkeys(curve.metric for curve in curves))
        raise InputError(
            f"These curves have different metrics ({names}), so their exponents do not compare. "
            f"Measure them with one {flag.metric}."
        )
