"""A table with a column for each repeat, rewritten with a row for each."""

import re
from dataclasses import replace

import numpy as np

from ratecli.errors import InputError
from ratecli.tables.columns import Reading, listed, named
from ratecli.tables.names import is_statistic, role
from ratecli.tables.sheet import TEXT, Sheet

_REPEAT = "repeat column"


def lengthened(sheet: Sheet, reading: Reading) -> tuple[Sheet, Reading]:
    repeats = _repeat_columns(sheet, reading)
    kept, names = [i for i in range(len(sheet.names)) if i not in repeats], sheet.names
    headings = np.repeat(np.array([names[i] for i in repeats], TEXT), len(sheet.lines))
    endings = {re.split(r"\d[\W_]+", names[i])[-1] for i in repeats}  # as loss in seed0/loss
    metric = endings.pop() if len(endings) == 1 and all(endings) else "error"
    metric += " of the repeats" * (metric in (names[i] for i in kept))
    seeds = [names[i] for i in kept if role(names[i]) == "seed"]
    longer = replace(
        sheet,
        names=[*(names[i] for i in kept), _REPEAT, metric],
        columns=[
            *(np.tile(sheet.columns[i], len(repeats)) for i in kept),
            headings,
            np.concatenate([sheet.columns[i] for i in repeats]),
        ],
        lines=np.tile(sheet.lines, len(repeats)),
        headings={len(kept) + 1: headings},
    )
    seed = ",".join([*([reading.seed_column] if reading.seed_column else seeds), _REPEAT])
    return longer, replace(reading, error_column=metric, seed_column=seed, repeat_columns=None)


def _repeat_columns(sheet: Sheet, reading: Reading) -> list[int]:
    """A * passes over the size, the groups, and statistics such as loss__MAX."""
    assert reading.repeat_columns is not None
    flags = reading.size_column, reading.step_column, reading.seed_column, reading.by
    taken = {i for text in flags for i in named(sheet, "it", text, several=True)}
    found: list[int] = []
    for part in reading.repeat_columns.split(","):
        if "*" not in part:
            found += named(sheet, "--repeat-columns", part)
            continue
        pattern = re.compile(".*".join(map(re.escape, part.strip().split("*"))), re.IGNORECASE)
        found += (
            i
            for i, name in enumerate(sheet.names)
            if pattern.fullmatch(name) and i not in taken and not is_statistic(name)
            if part.strip("* ") or role(name) not in ("size", "step", "count")
        )
    if len(found := list(dict.fromkeys(found))) < 2:
        raise InputError(
            f"--repeat-columns must name two columns or more, and names {len(found)}. "
            f"{sheet.source} has {listed(sheet)}."
        )
    return found
