"""Which rows make which curve."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ratecli.arrays import Index
from ratecli.errors import InputError
from ratecli.stats.codes import Caution
from ratecli.stats.copies import combined
from ratecli.tables.columns import Columns
from ratecli.tables.sheet import Sheet, levels
from ratecli.tables.values import Values
from ratecli.wording import abridged


def filled_down(sheet: Sheet, columns: Columns) -> Sheet:
    """Merged cells, once exported, have their label only where the sizes start again."""
    starts = sheet.columns[columns.size] == sheet.columns[columns.size][0]
    for k in (
        (*columns.by, *columns.seeds, *columns.unused) if 1 < starts.sum() < len(starts) else ()
    ):
        filled = sheet.columns[k] != ""
        if filled[0] and filled.sum() > 1 and starts[filled].all():
            cells = sheet.columns[k][filled][np.cumsum(filled) - 1]
            sheet = replace(sheet.with_column(k, cells), merged=[*sheet.merged, k])
    return sheet


def groups(sheet: Sheet, by: list[int], values: Values) -> tuple[Index, list[Caution]]:
    """Each row's group. Labels that were typed loosely are merged, unless their runs clash."""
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


def _spellings(labels: list[str]) -> Iterator[list[int]]:
    alike: dict[str, list[int]] = {}
    for code, label in enumerate(labels):
        alike.setdefault(re.sub(r"\s|\*\*", "", label).casefold(), []).append(code)
    return (codes for codes in alike.values() if len(codes) > 1)
