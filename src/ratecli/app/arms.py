"""Which curves of some tables and runs are compared with which."""

from collections.abc import Sequence

from ratecli.errors import InputError
from ratecli.stats.table import Table
from ratecli.tables.names import known_axis, known_metric
from ratecli.wording import abridged

Family = list[tuple[str, Table]]  # curves to compare, each under a label of its own


def arrange(
    sources: Sequence[str], tables: list[list[Table]], side_by_side: bool, gated: bool = False
) -> list[Family]:
    """All the curves together; or, if several tables have the same ones, each with its namesakes.

    Columns that were listed `side_by_side` are compared whatever their names. If a gate will judge
    the differences from each family's first curve, there must be no doubt which was meant.
    """
    if len(tables) > 1:
        families = _across(_distinct(sources), tables, gated)
    elif len(tables[0]) > 1:
        families = [[(curve.label, curve) for curve in tables[0]]]
    else:
        raise InputError(
            f"A comparison needs two curves, and {sources[0]} holds one. Name another source; or "
            "for a table, add --by COLUMN or give --error-column a list."
        )
    for family in families:
        check_comparable([curve for _, curve in family], len(tables) > 1 or not side_by_side)
    return families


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
            "Measure them with one --metric."
        )


def _across(sources: list[str], tables: list[list[Table]], gated: bool) -> list[Family]:
    if all(len(table) == 1 for table in tables):
        labels = [table[0].label for table in tables]
        labels = labels if len(set(labels)) == len(labels) else sources
        return [[(name, curve) for name, (curve,) in zip(labels, tables, strict=True)]]
    families: dict[str, Family] = {}
    for source, table in zip(sources, tables, strict=True):
        for curve in table:
            families.setdefault(curve.label, []).append((f"{source}: {curve.label}", curve))
    if not (unmatched := [name for name, own in families.items() if len(own) != len(tables)]):
        return list(families.values())
    shared = {name for name, own in families.items() if len(own) > 1}
    if gated and (shared or sum(len(table) > 1 for table in tables) > 1):
        raise InputError(
            f"A gate compares sources curve by curve, but not all have {abridged(unmatched)}. Give "
            "them the same curves, or name one baseline for all with --versus."
        )

    def label(source: str, curve: Table) -> str:
        plain = curve.label not in shared or curve.label == source
        return curve.label if plain else f"{source}: {curve.label}"

    pairs = zip(sources, tables, strict=True)
    return [[(label(source, curve), curve) for source, table in pairs for curve in table]]


def _distinct(names: Sequence[str]) -> list[str]:
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]
