"""What is particular to a log of training: how it counts, and its lines of several kinds."""

import numpy as np

from ratecli.arrays import Array, Mask
from ratecli.tables.columns import Columns
from ratecli.tables.names import counts_training, folded, is_score, role
from ratecli.tables.numbers import is_number, numerators, read_numbers
from ratecli.tables.sheet import Sheet, levels


def is_training(sheet: Sheet, columns: Columns) -> bool:
    name = sheet.names[columns.size]
    return not columns.step and (counts_training(name) or (sheet.is_log and not role(name)))


def progress(sheet: Sheet, columns: Columns) -> tuple[Array, list[str]]:
    """The steps or epochs done at each row, with a note if they are not as printed."""
    name, cells = sheet.names[columns.size], numerators(sheet.columns[columns.size])
    done = read_numbers(sheet.with_column(columns.size, cells), columns.size, columns.errors, True)
    if "epoch" not in folded(name) or not np.any(done == 0) or np.any(done % 1 > 0):
        return done, []
    curve = sheet.keys(columns.by)
    note = f"{name} counts from 0, so 1 was added: epoch 0 is after one epoch."
    return done + np.isin(curve, curve[done == 0]), [note]


def of_another_kind(sheet: Sheet, columns: Columns, column: int, sizes: Array) -> Mask:
    """The rows that log something other than this error, as training rows do among validation rows.

    They hold numbers, one of them an error or a score, in columns that this error's rows leave
    empty; or in a log of training, any that change. Those well past their run's last value of this
    error may mean that it stopped, and do not count. Nor does a NaN.
    """
    filled, any_will_do = sheet.columns[column] != "", sheet.is_log and is_training(sheet, columns)
    other, is_mixed = np.zeros(len(filled), bool), False
    for k, cells in enumerate(sheet.columns if not filled.all() else ()):
        if not (own := cells != "").any() or not is_number(cells[own][0]):
            continue
        changes = any_will_do and k in columns.unused and len(levels(cells[own])[0]) > 1
        if changes or not (own & filled).any():
            other |= own & ~filled & (np.strings.lower(cells) != "nan")
            is_mixed |= changes or role(sheet.names[k]) == "error" or is_score(sheet.names[k])
    filled &= sizes > 0
    if not is_mixed or not filled.any():
        return np.zeros_like(other)
    run, last = sheet.keys([*columns.by, *columns.seeds]), np.zeros(len(filled))
    np.maximum.at(last, run[filled], sizes[filled])
    gap = np.diff(np.unique(sizes[filled])).max(initial=0)
    return other & ~(sizes > last[run] + gap)
