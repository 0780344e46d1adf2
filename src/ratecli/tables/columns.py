"""Which columns hold the size, the errors, the seed and the groups."""

from dataclasses import dataclass
from functools import cached_property

from ratecli.errors import InputError
from ratecli.stats.table import OWN_COLUMNS
from ratecli.tables.names import Role, folded, role
from ratecli.tables.sheet import Sheet
from ratecli.wording import abridged

_MOST_LISTED = 30


@dataclass(frozen=True)
class Reading:
    """The flags that say how to read a table."""

    size_column: str | None = None
    step_column: str | None = None
    error_column: str | None = None
    seed_column: str | None = None
    by: str | None = None
    drop_invalid: bool = False

    def __post_init__(self) -> None:
        if self.size_column is not None and self.step_column is not None:
            raise InputError("--size-column and --step-column both name the axis. Drop one.")

    def is_name(self, cell: str) -> bool:
        """Whether a header might hold this."""
        return len(cell) < 200 and (folded(cell) in self._named or role(cell) is not None)

    @cached_property
    def _named(self) -> set[str]:
        flags = self.size_column, self.step_column, self.error_column, self.seed_column, self.by
        return {folded(name) for flag in flags if flag for name in (flag, *flag.split(","))}


@dataclass(frozen=True)
class Columns:
    """By index. `own` has those of a table that ratecli wrote, by name."""

    size: int
    step: bool
    errors: list[int]
    seed: int | None
    by: list[int]
    own: dict[str, int]
    unused: list[int]  # none in ratecli's own table


def find_columns(sheet: Sheet, reading: Reading) -> Columns:
    """Those that flags name, and for the rest those whose names leave no doubt."""
    own = {name.lower(): i for i, name in enumerate(sheet.names)}
    own = own if own.keys() >= set(OWN_COLUMNS) else {}
    axis_flag = "--size-column" if reading.step_column is None else "--step-column"
    size = _named(sheet, axis_flag, reading.size_column or reading.step_column)
    errors = _named(sheet, "--error-column", reading.error_column, several=True)
    seed = _named(sheet, "--seed-column", reading.seed_column)
    by = _named(sheet, "--by", reading.by, several=True)
    taken = [*size, *errors, *seed, *by]
    if twice := [column for column in taken if taken.count(column) > 1]:
        raise InputError(f"The column {sheet.names[twice[0]]} is named twice. Give it one role.")

    def found(flag: str, *roles: Role) -> list[int]:
        if own:
            return [] if own[roles[0]] in taken else [own[roles[0]]]
        return _recognised(sheet, flag, roles, taken)

    step = reading.step_column is not None
    if not size:
        size = found("--size-column, or --step-column if it is a step such as h", "size", "step")
        step = any(role(sheet.names[column]) == "step" for column in size)
    errors = errors or found("--error-column, which takes a list", "error")
    seed = seed or found("--seed-column", "seed")
    if not size or not errors:
        needs = {"--size-column (or --step-column)": size, "--error-column": errors}
        flags = [flag for flag, columns in needs.items() if not columns]
        raise InputError(
            f"{sheet.source} has the columns {_listed(sheet)}. Say which to use with "
            f"{' and '.join(flags)}."
        )
    if own and own["label"] not in taken:
        by = [own["label"], *by]
    unused = [] if own else sorted(set(range(len(sheet.names))) - {*size, *errors, *seed, *by})
    return Columns(size[0], step, errors, seed[0] if seed else None, by, own, unused)


def _named(sheet: Sheet, flag: str, text: str | None, several: bool = False) -> list[int]:
    if text is None:
        return []
    name = " ".join(text.split())
    for same in str, str.casefold, folded:
        if matches := [i for i, other in enumerate(sheet.names) if same(other) == same(name)]:
            break
    if several and "," in name and name.casefold() not in map(str.casefold, sheet.names):
        return [column for part in name.split(",") for column in _named(sheet, flag, part)]
    if len(matches) > 1:
        raise InputError(f"{sheet.source} has {len(matches)} columns named {name}. Rename one.")
    if not matches:
        raise InputError(
            f"{sheet.source} has no column {name!r}. Give {flag} one of {_listed(sheet)}."
        )
    return matches


def _recognised(sheet: Sheet, flag: str, roles: tuple[Role, ...], taken: list[int]) -> list[int]:
    free = {i: name for i, name in enumerate(sheet.names) if i not in taken}
    matches = [i for i, name in free.items() if role(name) in roles]
    if roles == ("seed",):
        matches = [i for i in matches if (sheet.columns[i] != "").any()]
    if roles != ("error",):  # a constant is a setting
        varying = [i for i in matches if (sheet.columns[i] != sheet.columns[i][0]).any()]
        matches = varying or matches[:1]
    elif matches:  # beside a mean, an error may be its error bar
        matches += [i for i, name in free.items() if folded(name) in ("mean", "avg")]
    if len(matches) > 1:
        raise InputError(
            f"In {sheet.source}, the {roles[0]} could be any of "
            f"{abridged(sheet.names[i] for i in matches)}. Choose with {flag}. "
            f"The columns are {_listed(sheet)}."
        )
    return matches


def _listed(sheet: Sheet) -> str:
    names = [name[:40] for name in sheet.names[:_MOST_LISTED]]
    return ", ".join(names) + (", ..." if len(sheet.names) > _MOST_LISTED else "")
