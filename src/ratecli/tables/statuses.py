"""What a table's columns of status say of its runs."""

import re
from typing import NamedTuple

import numpy as np

from ratecli.arrays import Mask
from ratecli.errors import InputError
from ratecli.tables.columns import Columns
from ratecli.tables.names import folded
from ratecli.tables.sheet import Sheet, levels

_SUCCESS = re.compile(
    r"(returncode|\w*state|\w*status)?(ok(ay)?|success\w*|succeeded|done|finished|completed?|converged\w*"
    r"|pass(ed)?|solved|optimal|good|true|yes|no(errors?|failures?))"
)


class Statuses(NamedTuple):
    diverged: Mask
    unsuccessful: Mask  # in any other way, or for all that we know
    words: list[str]  # which say so


def read_statuses(sheet: Sheet, columns: Columns) -> Statuses:
    diverged, unsuccessful = np.zeros((2, len(sheet.lines)), bool)
    found: list[str] = []
    for column in columns.statuses:
        words, codes = levels(sheet.columns[column])
        zero_is_bad = folded(sheet.names[column]) in ("converged", "success")
        good = [
            bool(_SUCCESS.fullmatch(folded(w))) or w in (("0", "0.0"), ("1", "1.0"))[zero_is_bad]
            for w in words
        ]
        good = good if any(good) else [not word for word in words]  # only failures are marked
        ended = "diverged", *["failed"] * bool(columns.own)  # our own evidence says why
        diverged |= np.isin(np.strings.lower(words), ended)[codes]
        unsuccessful |= ~np.array(good)[codes] & ~diverged
        found += (
            f"{sheet.names[column]} {w!r}" for w, ok in zip(words, good, strict=True) if not ok
        )
        if columns.own and len(odd := np.flatnonzero(unsuccessful)):
            raise InputError(
                f"{sheet.place(odd[0], column)}: {sheet.cell(odd[0], column)} is no status. Write "
                "ok, diverged or failed."
            )
    return Statuses(diverged, unsuccessful, found)
