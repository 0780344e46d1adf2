"""Signs that the rows of one curve are really those of several."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ratecli.arrays import Array, Index
from ratecli.errors import InputError
from ratecli.stats.codes import Caution
from ratecli.stats.copies import clash, combined, distinct
from ratecli.tables.columns import Columns
from ratecli.tables.names import is_origin, is_second_size, role
from ratecli.tables.numbers import is_number, number
from ratecli.tables.sheet import Sheet, levels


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
        if distinct(runs.group, codes) == distinct(runs.group) or not any(
            map(str.isdigit, cells[0])
        ):
            continue
        name, tied = sheet.names[column], distinct(runs.size, codes) == distinct(runs.size)
        ranks = np.array([number(cell, ".", sizes=True) for cell in cells])[codes]
        together = tied and np.all(np.diff(ranks[np.argsort(runs.size)]) >= 0)
        yield Caution(
            "second-size",
            f"{name} {'grows with' if together else 'varies beside'} {own}, so the exponent mixes "
            f"the effects of both. Fit both with --size-column {own},{name}; or measure with "
            f"{name} fixed, and if several rows share it, add --by {name}.",
        )


class Divider(NamedTuple):
    """An unused column that divides a curve into parts that mostly have several sizes each."""

    column: int
    parts: Index
    is_text: bool


def dividers(sheet: Sheet, columns: Columns, runs: Runs) -> Iterator[Divider]:
    rows, group, size, *_ = runs
    groups = len(np.unique(group))
    both = (columns.size, columns.second) if columns.second is not None else ()
    sizes_alone = [levels(sheet.columns[column][rows])[1] for column in both]
    for column in columns.unused:
        values, codes = levels(sheet.columns[column][rows])
        if not 1 < len(values) <= len(rows) / 2:
            continue
        parts = combined(group, codes)
        if any(
            distinct(parts) == distinct(parts, one) == distinct(group, one) for one in sizes_alone
        ):
            continue  # it only gives names to one of the sizes
        sizes = np.bincount(parts[np.unique(combined(parts, size), return_index=True)[1]])
        if len(sizes) > groups and np.sum(sizes > 1) > groups and np.mean(sizes[parts] > 1) > 0.8:
            yield Divider(column, codes, all(values) and not any(map(is_number, values[:20])))


def check_mixture(sheet: Sheet, columns: Columns, runs: Runs) -> Iterator[Caution]:
    """Refuse the runs if they cannot be one curve for each group, and warn if they may not be."""
    rows, group, size, seed, errors = runs
    cell = combined(group, size) if seed is None else combined(group, size, seed)
    clashing, found = clash(cell, errors), list(dividers(sheet, columns, runs))
    mending = [one for one in found if clashing and not clash(combined(cell, one.parts), errors)]

    def remedy(culprits: list[Divider]) -> str:
        names = [sheet.names[one.column] for one in culprits] or ["COLUMN"]
        by, tuned = (
            ",".join([*(sheet.names[k] for k in given if not columns.own), *names])
            for given in (columns.by, columns.tuned)
        )
        best = f"If that is a setting that was tuned, add --best-of {tuned}. "
        may_be_tuned = any(
            not one.is_text and role(sheet.names[one.column]) != "seed" for one in culprits
        )
        return f"{best * may_be_tuned}If they are different curves, add --by {by}."

    if clashing and seed is not None:
        first, second = sheet.lines[rows[list(clashing)]]
        apart = "give each its own seed"
        if mending:
            seeds = (sheet.names[k] for k in (*columns.seeds, mending[0].column))
            apart = f"add --seed-column {','.join(seeds)}"
        raise InputError(
            f"{sheet.source}, {sheet.unit}s {first} and {second}: the same size and seed have "
            f"different errors. {remedy(mending[:1] or found[:2])} If they are separate runs, "
            f"{apart}."
        )
    if mending:
        name = sheet.names[mending[0].column]
        raise InputError(
            f"In {sheet.source}, the column {name} tells apart the rows that share a size. "
            f"{remedy(mending[:1])} If they are repeats, add --seed-column {name}."
        )
    for one in found:
        name, parts = sheet.names[one.column], one.parts
        renames_seeds = seed is not None and distinct(group, seed) == distinct(group, parts)
        splits_sizes = clashing and distinct(cell, parts) > distinct(cell)
        groups_seeds = seed is not None and distinct(group, seed) == distinct(group, seed, parts)
        if ((one.is_text or groups_seeds) and not renames_seeds) or splits_sizes:
            message = f"Rows that differ in {name} were pooled. {remedy([one])}"
            yield Caution("pooled-groups", message, "note" if is_origin(name) else None)
