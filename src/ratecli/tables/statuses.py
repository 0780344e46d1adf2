"""What a table's columns of status say of its runs."""

import re
from typing import NamedTuple

import numpy as np

from ratecli.arrays import Mask
from ratecli.errors import InputError
from ratecli.tables.columns import Columns
from ratecli.tables.names import folded
from ratecli.tables.sheet import Sheet, levels
from ratecli.wording import abridged

_SUCCESS = re.compile(
    r"(returncode|\w*state|\w*status)?(ok(ay)?|success\w*|succeeded|done|finished|completed?"
    r"|converged\w*|pass(ed)?|solved|optimal|good|true|yes|no(errors?|failures?))"
)


class Statuses(NamedTuple):
    diverged: Mask
    failed: Mask  # in any other way, or for all that we know
    words: str  # which say so


def read_statuses(sheet: Sheet, columns: Columns) -> Statuses:
    (diverged, failed), bad = np.zeros((2, len(sheet.lines)), bool), list[str]()
    for column in columns.errors if columns.tuned else ():  # a setting that was tried may blow up
        diverged |= np.isin(np.strings.lower(sheet.columns[column]), ["nan", "inf"])
    for column in columns.statuses:
        name, (words, codes) = sheet.names[column], levels(sheet.columns[column])
        code = "1" if folded(name) in ("converged", "success") else "0"
        good = [w.removesuffix(".0") == code or bool(_SUCCESS.fullmatch(folded(w))) for w in words]
        good = good if any(good) else [not word for word in words]  # only failures are marked
        ended = ["diverged", "failed"] if columns.own else ["diverged"]  # our evidence says why
        diverged |= np.isin(np.strings.lower(words), ended)[codes]
        failed |= ~np.array(good)[codes] & ~diverged
        bad += (f"{name} {word!r}" for word, ok in zip(words, good, strict=True) if not ok)
        if columns.own and len(odd := np.flatnonzero(failed)):
            raise InputError(
                f"{sheet.place(odd[0], column)}: {sheet.cell(odd[0], column)} is no status. Write "
                "ok, diverged or failed."
            )
    return Statuses(diverged, failed, abridged(bad))
