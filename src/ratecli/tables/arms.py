"""Which curves of some tables are compared with which."""

from collections.abc import Sequence
from dataclasses import replace

from ratecli.errors import InputError
from ratecli.rates.measurements import Measurements, some
from ratecli.tables.columns import Reading
from ratecli.tables.curves import read_curves
from ratecli.tables.files import source_name
from ratecli.tables.names import known_axis, known_metric


def read_families(paths: Sequence[str], reading: Reading) -> list[list[Measurements]]:
    """The curves of one table; or of several, each with its namesakes in the other tables."""
    if paths.count("-") > 1:
        raise InputError("Standard input can be read only once. Save one table to a file.")
    tables = [read_curves(path, reading) for path in paths]
    if len(tables) > 1:
        families = _across(_distinct(list(map(source_name, paths))), tables)
    elif len(tables[0]) > 1:
        families = tables
    else:
        raise InputError(
            f"A comparison needs two curves, and {paths[0]} holds one. Name another table, add "
            "--by COLUMN, or give --error-column a list."
        )
    for family in families:
        # Columns that were listed side by side are compared whatever their names.
        _check_comparable(
            family, metrics=len(tables) > 1 or "," not in (reading.error_column or "")
        )
    return families


def _check_comparable(curves: Sequence[Measurements], metrics: bool) -> None:
    axes = {"a step" if c.axis.step else known_axis(c.axis.name) for c in curves} - {None}
    if len(axes) > 1 or len({curve.axis.step for curve in curves}) > 1:
        names = some(dict.fromkeys(curve.axis.name for curve in curves))
        raise InputError(
            f"These curves are measured against different things ({names}), so their exponents do "
            "not compare. Use fit on each."
        )
    if metrics and len({known_metric(curve.metric) for curve in curves} - {None}) > 1:
        names = some(dict.fromkeys(curve.metric for curve in curves))
        raise InputError(
            f"These curves have different metrics ({names}), so their exponents do not compare. "
            "Measure them with one --metric."
        )


def _across(sources: list[str], tables: list[list[Measurements]]) -> list[list[Measurements]]:
    if all(len(table) == 1 for table in tables):
        labels = [table[0].label for table in tables]
        labels = labels if len(set(labels)) == len(labels) else sources
        return [[replace(t[0], label=label) for t, label in zip(tables, labels, strict=True)]]
    families: dict[str, list[Measurements]] = {}
    for source, table in zip(sources, tables, strict=True):
        for curve in table:
            named = replace(curve, label=f"{source}: {curve.label}")
            families.setdefault(curve.label, []).append(named)
    if unmatched := [label for label, family in families.items() if len(family) != len(tables)]:
        raise InputError(
            f"Tables with several curves are compared curve by curve, but not all have "
            f"{some(unmatched)}. Give them the same curves, or join them into one table."
        )
    return list(families.values())


def _distinct(names: list[str]) -> list[str]:
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]
