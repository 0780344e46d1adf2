"""Which rows make which curve."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from shlex import quote
from typing import NamedTuple

import numpy as np

from ratecli.arrays import Array, Index
from ratecli.errors import InputError, filled_in, flag
from ratecli.numerals import is_number, number
from ratecli.stats.codes import Caution
from ratecli.stats.equal_sizes import EqualSizes
from ratecli.stats.table import clash, combined, distinct
from ratecli.tables.columns import Columns
from ratecli.tables.names import is_origin, is_outcome, is_second_size, role
from ratecli.tables.sheet import HEADED, TEXT, Sheet, levels
from ratecli.tables.values import Values
from ratecli.wording import abridged

BLOCK = "block"  # the name of the column that tells them apart
_MOST_TRIED = 3  # kinds of break


def filled_down(sheet: Sheet, columns: Columns) -> Sheet:
    """Fill in merged cells, which once exported have their label only where the sizes restart."""
    starts = sheet.columns[columns.size] == sheet.columns[columns.size][0]
    if not 1 < starts.sum() < len(starts):
        return sheet
    for k in (*columns.by, *columns.seeds, *columns.unused):
        filled = sheet.columns[k] != ""
        if filled[0] and filled.sum() > 1 and starts[filled].all():
            cells = sheet.columns[k][filled][np.cumsum(filled) - 1]
            sheet = replace(sheet.with_column(k, cells), merged=[*sheet.merged, k])
    return sheet


def by_columns(sheet: Sheet, by: list[int], values: Values) -> tuple[Index, list[Caution]]:
    """Return each row's group. Labels typed loosely are merged, unless their runs clash."""
    for column in by:
        if len(empty := np.flatnonzero(sheet.columns[column] == "")):
            raise InputError(
                f"{sheet.place(empty[0], column)}: the cell is empty, so its row belongs to no "
                "curve. Fill it in."
            )
    found = [levels(sheet.columns[column]) for column in by]
    keys, cautions = [codes for _, codes in found], []
    for k, (labels, codes) in enumerate(() if values.columns.own else found):
        for spellings in _spellings(labels):
            rows = np.isin(codes, spellings)
            place = combined(values.cell[rows], *(key[rows] for key in keys[:k] + keys[k + 1 :]))
            if combined(place, codes[rows]).max() == place.max():  # no two compete for a run
                keys[k] = np.where(rows, spellings[0], keys[k])
            else:
                names = abridged(repr(labels[code]) for code in spellings)
                message = (
                    f"The labels {names} differ only in case or spacing, and were kept apart. If "
                    "they name one curve, spell them alike."
                )
                cautions.append(Caution("similar-labels", message))
    return combined(*keys) if keys else np.zeros(len(sheet.lines), np.int64), cautions


def loosely(label: str) -> str:
    """Return a key that is the same for all the ways in which one label may have been typed."""
    return re.sub(r"\s|\*\*", "", unicodedata.normalize("NFC", label)).casefold()


def _spellings(labels: list[str]) -> Iterator[list[int]]:
    alike: dict[str, list[int]] = {}
    for code, label in enumerate(labels):
        alike.setdefault(loosely(label), []).append(code)
    return (codes for codes in alike.values() if len(codes) > 1)


# Signs that the rows of one curve are really those of several.


class Runs(NamedTuple):
    """The rows of a sheet that have an error, with what each one holds."""

    rows: Index
    group: Index
    size: Array
    seed: Index | None
    error: Array


def second_sizes(sheet: Sheet, columns: Columns, runs: Runs) -> Iterator[Caution]:
    """Warn of unused columns that are another kind of size, and change within a curve."""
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
            f"the effects of both. Fit both with --size-column {quote(f'{own},{name}')}; or "
            f"measure with {name} fixed, and if several rows share it, add --by {quote(name)}.",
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


def _moving_columns(sheet: Sheet, columns: Columns, runs: Runs, sizes: Array) -> Iterator[int]:
    """Yield the unused columns with which the error changes, other than errors and scores."""
    tried = [k for k in columns.unused if not is_outcome(sheet.names[k])]
    if columns.second is None:  # where `second_sizes` tells of some
        tried = [k for k in tried if not is_second_size(sheet.names[k], sheet.names[columns.size])]
    test = EqualSizes(runs.group, sizes, runs.seed, runs.error)
    for column in tried:
        cells, codes = levels(sheet.columns[column][runs.rows])
        values = np.array([number(cell, ",."[not cell.count(",")], True) for cell in cells])
        if test.is_moved_by(codes, values[codes], len(tried)):
            yield column


def check_mixture(sheet: Sheet, columns: Columns, runs: Runs, sizes: Array) -> Iterator[Caution]:
    """Refuse the runs if they cannot be one curve for each group, and warn if they may not be."""
    rows, group, size, seed, errors = runs
    cell = combined(group, size) if seed is None else combined(group, size, seed)
    clashing, found = clash(cell, errors), list(dividers(sheet, columns, runs))
    mending = [one for one in found if clashing and not clash(combined(cell, one.parts), errors)]

    def remedy(culprits: list[Divider]) -> str:
        names = [sheet.names[one.column] for one in culprits] or ["COLUMN"]
        by, tuned = (
            quote(",".join([*(sheet.names[k] for k in given if not columns.own), *names]))
            for given in (columns.by, columns.tuned)
        )
        best = f"If that is a setting that was tuned, add {flag.best_of} {tuned}. "
        may_be_tuned = any(
            not one.is_text and role(sheet.names[one.column]) != "seed" for one in culprits
        )
        apart = f"If they are different curves, add {flag.by} {by}."
        return best + apart if may_be_tuned else apart

    if clashing and seed is not None:
        first, second = sheet.lines[rows[list(clashing)]]
        apart = "give each its own seed"
        if mending:
            seeds = (sheet.names[k] for k in (*columns.seeds, mending[0].column))
            apart = f"add {flag.seed_column} {quote(','.join(seeds))}"
        raise InputError(
            f"{sheet.source}, {sheet.unit}s {first} and {second}: the same size and seed have "
            f"different errors. {remedy(mending[:1] or found[:2])} If they are separate runs, "
            f"{apart}."
        )
    if mending:
        name = sheet.names[mending[0].column]
        raise InputError(
            f"In {sheet.source}, the column {name} tells apart the rows that share a size. "
            f"{remedy(mending[:1])} If they are repeats, add {flag.seed_column} {quote(name)}."
        )
    moving = list(_moving_columns(sheet, columns, runs, sizes))
    for column in moving:
        yield Caution(
            "pooled-groups",
            f"At equal sizes, the error changes with {sheet.names[column]}, so the exponent mixes "
            f"in its effect. Keep the rows in which it is fixed. "
            f"{filled_in(remedy([Divider(column, rows, False)]))} If it is an outcome of the "
            "runs, let a gate --allow pooled-groups.",
        )
    for one in (one for one in found if one.column not in moving):
        name, parts = sheet.names[one.column], one.parts
        renames_seeds = seed is not None and distinct(group, seed) == distinct(group, parts)
        splits_sizes = clashing and distinct(cell, parts) > distinct(cell)
        groups_seeds = seed is not None and distinct(group, seed) == distinct(group, seed, parts)
        if ((one.is_text or groups_seeds) and not renames_seeds) or splits_sizes:
            message = f"Rows that differ in {name} were pooled. {filled_in(remedy([one]))}"
            yield Caution("pooled-groups", message, "note" if is_origin(name) else None)


# Tables that stand under one another in one file.


def with_blocks(sheet: Sheet, least: int | None = None) -> Sheet:
    """Add a column that changes at each break of `least` strength, by default the strongest."""
    least = least or max((one.strength for one in sheet.breaks), default=1)
    starts = [one for one in sheet.breaks if one.strength >= min(least, HEADED)]
    titles = [sheet.title, *(one.title for one in starts)]
    if not all(titles) or len(set(titles)) < len(titles):
        titles = [f"{BLOCK} {k}" for k in range(1, len(titles) + 1)]
    column = np.array(titles, TEXT)[_blocks(sheet, least)]
    return replace(sheet, names=[*sheet.names, BLOCK], columns=[*sheet.columns, column])


def dividing_strength(sheet: Sheet, runs: Runs, grid: bool) -> int | None:
    """Return the strength of the breaks that part these rows into different curves, if any do.

    Most breaks part nothing: files are joined, and blank lines set off sizes or seeds, or the
    rows of a `grid` in two sizes.
    """
    rows, group, size, seed, error = runs
    strengths = sorted({min(one.strength, HEADED) for one in sheet.breaks}, reverse=True)
    for strength in strengths[:_MOST_TRIED]:
        block = _blocks(sheet, strength)[rows]
        if not grid and _are_titled(sheet, strength) and are_curves(runs, block):
            return strength
        if seed is not None or grid:
            cell = combined(group, size) if seed is None else combined(group, size, seed)
            if clash(cell, error) and not clash(combined(cell, block), error):
                return strength
        elif _cover_the_same_sizes(group, block, size, ordered=strength < HEADED):
            copies = np.bincount(combined(group, size, error)).min() > 1
            return None if copies else strength
    return None


def _are_titled(sheet: Sheet, least: int) -> bool:
    """Say whether the blocks have different titles.

    Without a header each, the titles must begin alike, or they may be mere remarks.
    """
    titles = [sheet.title, *(one.title for one in sheet.breaks if one.strength >= least)]
    beginnings = {re.split(r"[\W\d_]", title)[0] for title in titles}
    return len(set(titles)) > 1 and (least == HEADED or (all(titles) and len(beginnings) == 1))


def are_curves(runs: Runs, block: Index) -> bool:
    """Say whether the blocks are curves, and not just the groups, or one curve's sizes or seeds."""
    _, group, size, seed, _ = runs
    if not distinct(group) < distinct(group, block) < distinct(group, block, size):
        return False
    return seed is None or not distinct(block, seed) == distinct(block) == distinct(seed)


def _blocks(sheet: Sheet, least: int) -> Index:
    lines = [one.line for one in sheet.breaks if one.strength >= min(least, HEADED)]
    return np.searchsorted(lines, sheet.lines, side="right")


def _cover_the_same_sizes(group: Index, block: Index, size: Array, ordered: bool) -> bool:
    """Say whether each block has a range of sizes, in order if `ordered`, and two overlap."""
    order = np.lexsort((block, group))
    size, part = size[order], combined(group, block)[order]
    starts = np.flatnonzero(np.diff(part, prepend=-1))
    low, high = np.minimum.reduceat(size, starts), np.maximum.reduceat(size, starts)
    steps = np.where(np.diff(part, append=-1) == 0, np.diff(size, append=0), 0)
    turns = (np.minimum.reduceat(steps, starts) < 0) & (np.maximum.reduceat(steps, starts) > 0)
    if np.any(low == high) or (ordered and turns.any()):
        return False
    owner = group[order][starts]
    k = np.lexsort((low, owner))
    return bool(np.any((owner[k][1:] == owner[k][:-1]) & (low[k][1:] < high[k][:-1])))
