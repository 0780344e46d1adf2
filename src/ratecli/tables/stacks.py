"""Tables that stand under one another in one file."""

import re
from dataclasses import replace

import numpy as np

from ratecli.arrays import Array, Index
from ratecli.stats.copies import clash, combined, distinct
from ratecli.tables.mixtures import Runs
from ratecli.tables.sheet import HEADED, TEXT, Sheet

BLOCK = "block"  # the name of the column that tells them apart
_MOST_TRIED = 3  # kinds of break


def with_blocks(sheet: Sheet, least: int | None = None) -> Sheet:
    """With a column that changes at each break of `least` strength, by default the strongest."""
    least = least or max((one.strength for one in sheet.breaks), default=1)
    starts = [one for one in sheet.breaks if one.strength >= min(least, HEADED)]
    titles = [sheet.title, *(one.title for one in starts)]
    if not all(titles) or len(set(titles)) < len(titles):
        titles = [f"{BLOCK} {k}" for k in range(1, len(titles) + 1)]
    column = np.array(titles, TEXT)[_blocks(sheet, least)]
    return replace(sheet, names=[*sheet.names, BLOCK], columns=[*sheet.columns, column])


def dividing_strength(sheet: Sheet, runs: Runs, grid: bool) -> int | None:
    """That of the breaks which part these rows into different curves, if any do.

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
    """Without a header each, the titles must begin alike, or they may be mere remarks."""
    titles = [sheet.title, *(one.title for one in sheet.breaks if one.strength >= least)]
    beginnings = {re.split(r"[\W\d_]", title)[0] for title in titles}
    return len(set(titles)) > 1 and (least == HEADED or (all(titles) and len(beginnings) == 1))


def are_curves(runs: Runs, block: Index) -> bool:
    """As opposed to the groups themselves, or the sizes or the seeds of one curve."""
    _, group, size, seed, _ = runs
    if not distinct(group) < distinct(group, block) < distinct(group, block, size):
        return False
    return seed is None or not distinct(block, seed) == distinct(block) == distinct(seed)


def _blocks(sheet: Sheet, least: int) -> Index:
    lines = [one.line for one in sheet.breaks if one.strength >= min(least, HEADED)]
    return np.searchsorted(lines, sheet.lines, side="right")


def _cover_the_same_sizes(group: Index, block: Index, size: Array, ordered: bool) -> bool:
    """Whether each block has a range of sizes, if `ordered` in order, and two ranges overlap."""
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
