"""Which columns hold the size, the errors, the seed and the groups."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ratecli.errors import InputError, flag
from ratecli.numerals import is_number, number
from ratecli.settings.request import ColumnSettings
from ratecli.stats.table import OWN_COLUMNS
from ratecli.tables.names import (
    Role,
    counts_unknowns,
    folded,
    is_glued,
    is_held_out,
    is_score,
    is_statistic,
    is_status,
    may_be_bar_of,
    role,
)
from ratecli.tables.sheet import TEXT, Sheet, Unnamed, numerators
from ratecli.wording import abridged

_MOST_LISTED = 30
_REPEAT = "repeat column"
_AS_DATA = f"To learn from its rows instead, use {flag.data} FILE {flag.response} COLUMN."


@dataclass(frozen=True)
class Reading(ColumnSettings):
    """All the options that say how to read a table."""

    limit: float | None = None
    dim: int | None = None
    drop_invalid: bool = False
    within: str | None = None  # columns that set curves apart, as those of `by` do

    def __post_init__(self) -> None:
        if self.size_column is not None and self.step_column is not None:
            raise InputError(
                f"{flag.size_column} and {flag.step_column} both name the axis. Drop one."
            )
        if self.error_column is not None and self.repeat_columns is not None:
            raise InputError(
                f"{flag.error_column} and {flag.repeat_columns} both name the errors. Drop one."
            )

    def role_of(self, cell: str) -> Role | None:
        """Return the role of a column with this name, if a flag or the name itself shows one."""
        return (self._named.get(folded(cell)) or role(cell)) if len(cell) < 200 else None

    @cached_property
    def _named(self) -> dict[str, Role]:
        flags: dict[Role, tuple[str | None, ...]] = {
            "size": (self.size_column, self.step_column),
            "error": (self.error_column, self.repeat_columns),
            "label": (self.seed_column, self.by, self.best_of, self.within),
        }
        return {
            folded(name): role
            for role, texts in flags.items()
            for text in filter(None, texts)
            for name in (text, *text.split(","))
        }


@dataclass(frozen=True)
class Columns:
    """The indices of the columns in each role. `own` names those of a table that ratecli wrote."""

    size: int
    step: bool
    errors: list[int]
    seeds: list[int]
    by: list[int]
    tuned: list[int]
    statuses: list[int]
    own: dict[str, int]
    unused: list[int]  # none in ratecli's own table
    second: int | None = None  # a further size, for the joint law


def find_columns(sheet: Sheet, reading: Reading) -> Columns:
    """Find each role's columns: by the flags, or else by names that leave no doubt."""
    own = {name.lower(): i for i, name in enumerate(sheet.names)}
    own = own if own.keys() >= set(OWN_COLUMNS) else {}
    axis_flag = flag.size_column if reading.step_column is None else flag.step_column
    size = named(sheet, axis_flag, reading.size_column or reading.step_column)
    if len(size) > 2 or (len(size) == 2 and reading.dim):
        raise InputError(f"{axis_flag} takes one column, or two without {flag.dim}. Name fewer.")
    errors = named(sheet, flag.error_column, reading.error_column)
    seed = named(sheet, flag.seed_column, reading.seed_column)
    by = named(sheet, flag.within, reading.within)
    by += [k for k in named(sheet, flag.by, reading.by) if k not in by]
    tuned = named(sheet, flag.best_of, reading.best_of)
    if sheet.is_log and not errors:  # whose training loss is seldom meant
        errors = [k for k, name in enumerate(sheet.names) if is_held_out(name)]
        errors = errors if len(errors) == 1 else []
    taken = [*size, *errors, *seed, *by, *tuned]
    if twice := [column for column in taken if taken.count(column) > 1]:
        raise InputError(f"The column {sheet.names[twice[0]]} is named twice. Give it one role.")

    def found(option: str, *roles: Role) -> list[int]:
        if own:
            return [] if own[roles[0]] in taken else [own[roles[0]]]
        return _recognised(sheet, option, roles, taken, errors)

    step = reading.step_column is not None
    if not size:
        asked = f"{flag.size_column}, or {flag.step_column} if it is a step such as h"
        size = found(asked, "size", "step")
        if not (own or any(_varies(sheet, column) for column in size)):
            size = [column for column in found(asked, "count") if _varies(sheet, column)] or size
        step = any(_is_step(sheet, column) for column in size)
    if not size:
        also = "" if errors else f" Name the error with {flag.error_column}."
        if not (errors or "error" in map(role, sheet.names)):
            also += f" {_AS_DATA}"
        raise InputError(
            f"{sheet.source} has the columns {listed(sheet)}. Say which to use with "
            f"{flag.size_column} (or {flag.step_column}), as no name shows a size. If no column "
            f"holds one, add it.{also}"
        )
    if step and reading.dim:
        raise InputError(
            f"{flag.dim} turns a count into a step, and {sheet.names[size[0]]} is one. Drop it."
        )
    errors = errors or found(
        f"{flag.error_column}, which takes a list, or with {flag.repeat_columns}", "error"
    )
    seed = seed or found(flag.seed_column, "seed")
    if not errors:
        raise InputError(
            f"{sheet.source} has the columns {listed(sheet)}. Say which to use with "
            f"{flag.error_column}. {_AS_DATA}"
        )
    if own and own["label"] not in taken:
        by = [own["label"], *by]
    rest = sorted(set(range(len(sheet.names))) - {*size, *errors, *seed, *by, *tuned})
    statuses = [own["status"]] if own else [k for k in rest if is_status(sheet.names[k])]
    unused = [] if own else [k for k in rest if k not in statuses]
    return Columns(size[0], step, errors, seed, by, tuned, statuses, own, unused, *size[1:])


def named(sheet: Sheet, option: str, text: str | None) -> list[int]:
    if text is None:
        return []
    name = " ".join(text.split())
    for same in str, str.casefold, folded:
        if matches := [i for i, other in enumerate(sheet.names) if same(other) == same(name)]:
            break
    if "," in name and name.casefold() not in map(str.casefold, sheet.names):
        return [column for part in name.split(",") for column in named(sheet, option, part)]
    if not matches and name.isdecimal() and len(name) < 5 and 0 < int(name) <= len(sheet.names):
        return [int(name) - 1]
    if len(matches) > 1:
        raise InputError(f"{sheet.source} has {len(matches)} columns named {name}. Give a number.")
    if not matches:
        raise InputError(
            f"{sheet.source} has no column {name!r}. Give {option} one of {listed(sheet)}."
        )
    return matches


def _recognised(
    sheet: Sheet, option: str, roles: tuple[Role, ...], taken: list[int], errors: list[int]
) -> list[int]:
    free = {i: name for i, name in enumerate(sheet.names) if i not in taken}
    matches = [i for i, name in free.items() if role(name) in roles]
    matches = [i for i in matches if not is_glued(free[i])] or matches
    if roles != ("error",):  # it must stand beside the errors
        rows = sheet.columns[errors[0]] != "" if len(errors) == 1 else slice(None)
        beside = [i for i in matches if (sheet.columns[i][rows] != "").any()]
        matches = beside if beside or roles == ("seed",) else matches
        varying = [i for i in matches if _varies(sheet, i)]  # a constant is a setting
        of_mesh = [i for i in varying if counts_unknowns(free[i]) and "count" in roles]
        matches = of_mesh or varying or matches[:1]  # a solver's steps only follow from its mesh
    elif len(matches) == 1:
        _refuse_error_bar(sheet, matches[0], free)
    if len(matches) > 1:
        raise InputError(
            f"In {sheet.source}, the {roles[0]} could be any of "
            f"{abridged(sheet.names[i] for i in matches)}. Choose with {option}. "
            f"The columns are {listed(sheet)}."
        )
    return matches


def _refuse_error_bar(sheet: Sheet, column: int, free: dict[int, str]) -> None:
    name = sheet.names[column]
    for i, other in free.items():
        value, error = (number(str(sheet.columns[k][-1]), ".") for k in (i, column))
        complement = is_score(other) and round(value + error, 3) in (1, 100)
        if may_be_bar_of(name, other) and is_number(sheet.columns[i][-1]) and not complement:
            raise InputError(
                f"In {sheet.source}, {name} may be the error bar of {other}. Choose one with "
                f"{flag.error_column}; for a score that rises, also give its best value with "
                f"{flag.limit}."
            )


def _varies(sheet: Sheet, column: int) -> bool:
    return bool((sheet.columns[column] != sheet.columns[column][0]).any())


def _is_step(sheet: Sheet, column: int) -> bool:
    """Say whether a column is a step like h. One named step counts training, unless fractional."""
    name, cells = sheet.names[column], sheet.columns[column][:50]
    if folded(name) == "step":
        return any(0 < number(cell, mark) < 1 for cell in numerators(cells) for mark in ".,")
    return role(name) == "step" or folded(name) == "stepsize"


def listed(sheet: Sheet) -> str:
    """List the columns for a message. One that has no name is shown with its last cell."""
    names = [
        f"{name} (ending in {sheet.cell(-1, i)})" if isinstance(name, Unnamed) else name
        for i, name in enumerate(sheet.names[:_MOST_LISTED])
    ]
    return ", ".join(names) + (", ..." if len(sheet.names) > _MOST_LISTED else "")


# A table with a column for each repeat or size, rewritten with a row for each.


def lengthened(sheet: Sheet, reading: Reading) -> tuple[Sheet, Reading]:
    """Rewrite a table that has a column for each repeat or size, with a row for each.

    Sizes head the columns if numbers follow one name, which may be like "depth / width".
    """
    names = sheet.names.copy()
    corner, *wide = [i for i, cells in enumerate(sheet.columns) if (cells != "").any()] or [0]
    numbered = [is_number(names[i]) and not isinstance(names[i], Unnamed) for i in wide]
    if reading.repeat_columns:
        wide, across = _repeat_columns(sheet, reading), _REPEAT
        others = [name for i, name in enumerate(names) if i not in wide]
        endings = {re.split(r"\d[\W_]+", names[i])[-1] for i in wide}  # as loss in seed0/loss
        metric = endings.pop() if len(endings) == 1 and all(endings) else "error"
        metric += " of the repeats" * (metric in others)
        seeds = [reading.seed_column] if reading.seed_column else []
        seed = ",".join([*(seeds or (name for name in others if role(name) == "seed")), _REPEAT])
        reading = replace(reading, error_column=metric, seed_column=seed, repeat_columns=None)
    elif len(wide) > 2 and all(numbered) and not reading.error_column:
        down, across, *_ = *re.split(r" ?[\\/] ?", names[corner]), "size"
        names[corner], across = (
            ("curve", down) if role(down) == "size" == across else (down, across)
        )
        by = reading.by or (None if role(down) == "seed" else names[corner])
        metric, reading = "error", replace(reading, by=by)
    else:
        return sheet, reading
    kept = [i for i in range(len(sheet.names)) if i not in wide]
    headings = np.repeat(np.array([sheet.names[i] for i in wide], TEXT), len(sheet.lines))
    longer = replace(
        sheet,
        names=[*(names[i] for i in kept), across, metric],
        columns=[
            *(np.tile(sheet.columns[i], len(wide)) for i in kept),
            headings,
            np.concatenate([sheet.columns[i] for i in wide]),
        ],
        lines=np.tile(sheet.lines, len(wide)),
        headings={len(kept) + 1: headings},
    )
    return longer, reading


def _repeat_columns(sheet: Sheet, reading: Reading) -> list[int]:
    """Find the --repeat-columns. A * skips the size, groups, and statistics such as loss__MAX."""
    assert reading.repeat_columns is not None
    flags = reading.size_column, reading.step_column, reading.seed_column, reading.by
    taken = {i for text in flags for i in named(sheet, "it", text)}
    found: list[int] = []
    for part in reading.repeat_columns.split(","):
        if "*" not in part:
            found += named(sheet, flag.repeat_columns, part)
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
            f"{flag.repeat_columns} must name two columns or more, and names {len(found)}. "
            f"{sheet.source} has {listed(sheet)}."
        )
    return found
