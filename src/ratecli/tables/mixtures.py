"""Signs that the rows of one curve are really those of several."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ratecli.arrays import Array, Index
from ratecli.errors import InputError
from ratecli.stats.codes import Caution
from ratecli.stats.copies import clash, combined
from ratecli.tables.columns import Columns
from ratecli.tables.names import is_second_size
from ratecli.tables.numbers import is_number, number
from ratecli.tables.sheet import HEADED, Sheet, levels
from ratecli.wording import abridged


class Runs(NamedTuple):
    """The rows of a sheet that have an error, with what each one holds."""

    rows: Index
    group: Index
    size: Array
    seed: Index | None
    error: Array


def second_sizes(sheet: Sheet, columns: Columns, runs: Runs) -> Iterator[Caution]:
    """The unused columns that are another kind of size, and change within a curve."""
    own = sheet.names[columns.size]
    for column in (k for k in columns.unused if is_second_size(sheet.names[k], own)):
        cells, codes = levels(sheet.columns[column][runs.rows])
        if _count(runs.group, codes) == _count(runs.group) or not any(map(str.isdigit, cells[0])):
            continue
        name, tied = sheet.names[column], _count(runs.size, codes) == _count(runs.size)
        ranks = np.array([number(cell, ".", sizes=True) for cell in cells])[codes]
        together = tied and np.all(np.diff(ranks[np.argsort(runs.size)]) >= 0)
        yield Caution(
            "second-size",
            f"{name} {'grows with' if together else 'varies beside'} {own}, so the exponent mixes "
            f"the effects of both. Fit both with --size-column {own},{name}; or measure with "
            f"{name} fixed, and if several rows share it, add --by {name}.",
        )


def check_mixture(sheet: Sheet, columns: Columns, runs: Runs) -> Iterator[Caution]:
    """Refuse the runs if they cannot be one curve for each group, and warn if they may not be."""
    rows, group, size, seed, errors = runs
    cell = combined(group, size) if seed is None else combined(group, size, seed)
    clashing = clash(cell, errors)
    dividers = list(_dividers(sheet, columns, rows, group, size))
    by = [sheet.names[column] for column in columns.by if not columns.own]
    if clashing is not None and seed is not None:
        first, second = sheet.lines[rows[list(clashing)]]
        mending = [name for name, parts, _ in dividers if not clash(combined(cell, parts), errors)]
        names = mending or [name for name, _, _ in dividers][:2] or ["COLUMN"]
        remedy = ",".join([*by, *(names[:1] if mending else names)])
        raise InputError(
            f"{sheet.source}, {sheet.unit}s {first} and {second}: the same size and seed have "
            f"different errors. If they are different curves, add --by {remedy}. If they are "
            "separate runs, give each its own seed."
        )
    titled = [one.line for one in sheet.breaks if one.strength >= HEADED and one.title]
    if titled and seed is None and not columns.by:
        yield Caution(
            "pooled-groups",
            f"The table starts again on line {abridged(map(str, titled))}, and its blocks "
            "were pooled. If they are different curves, add --by block.",
        )
    for name, parts, textual in dividers:
        remedy = f"If they are different curves, add --by {','.join([*by, name])}."
        if clashing is not None and not clash(combined(cell, parts), errors):
            raise InputError(
                f"In {sheet.source}, the column {name} tells apart the rows that share a size. "
                f"{remedy} If they are repeats, add --seed-column {name}."
            )
        renames_seeds = seed is not None and _count(group, seed) == _count(group, parts)
        splits_sizes = clashing is not None and _count(cell, parts) > _count(cell)
        groups_seeds = seed is not None and _count(group, seed) == _count(group, seed, parts)
        if ((textual or groups_seeds) and not renames_seeds) or splits_sizes:
            yield Caution("pooled-groups", f"Rows that differ in {name} were pooled. {remedy}")


def _count(*columns: Index | Array) -> int:
    return int(combined(*columns).max()) + 1


def _dividers(
    sheet: Sheet, columns: Columns, rows: Index, group: Index, size: Array
) -> Iterator[tuple[str, Index, bool]]:
    """The unused columns that divide a curve into parts that mostly have several sizes each."""
    groups = len(np.unique(group))
    for column in columns.unused:
        values, codes = levels(sheet.columns[column][rows])
        if not 1 < len(values) <= len(rows) / 2:
            continue
        parts = combined(group, codes)
        sizes = np.bincount(parts[np.unique(combined(parts, size), return_index=True)[1]])
        if len(sizes) > groups and np.sum(sizes > 1) > groups and np.mean(sizes[parts] > 1) > 0.8:
            yield sheet.names[column], codes, all(values) and not any(map(is_number, values[:20]))
