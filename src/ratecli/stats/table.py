"""The table that every source of errors becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratecli.arrays import Array, Index, Mask
from ratecli.stats.codes import Caution
from ratecli.wording import abridged

OWN_COLUMNS = "label", "against", "metric", "size", "seed", "error", "status"
FAILURE = "failure"  # the evidence of a failed run: why it failed
VALUE = "value"  # what was measured, if the error is its distance from --limit
BEST = "best_score"  # of a scorer, whose score is then the `VALUE`
STEP_SIZE = "step-size"  # the name of the one measured axis that is a step

# In CSV, a label that starts like this gets an apostrophe before it.
GUARDED = r"'*\s*(?:[-=+@#%]|//|```)"
_FEWEST_SIZES = 3  # at which two seeds must agree for one to look like a copy
_SIX_DIGITS, _UNLIKELY = 5e-6, 1e-3


@dataclass(frozen=True)
class Row:
    """A row holds one curve's error at one size and seed, with the evidence for the checks."""

    label: str
    against: str
    metric: str
    size: int
    seed: int
    error: float | None
    status: str = "ok"  # or diverged or failed, with no error
    evidence: dict[str, Any] = field(default_factory=dict)  # numbers, switches and text

    def cells(self) -> dict[str, Any]:
        """Return the row as JSON and CSV have it, with the evidence beside the rest."""
        return {name: getattr(self, name) for name in OWN_COLUMNS} | self.evidence

    def failed(self, cause: str) -> "Row":
        return replace(self, error=None, status="failed", evidence=self.evidence | {FAILURE: cause})

    @classmethod
    def of(cls, cells: Mapping[str, Any]) -> "Row":
        evidence = {name: value for name, value in cells.items() if name not in OWN_COLUMNS}
        return cls(**{name: cells[name] for name in OWN_COLUMNS}, evidence=evidence)


@dataclass(frozen=True)
class Axis:
    """An axis is what the error is measured against. A step, such as a mesh width, shrinks."""

    name: str
    step: bool = False
    dim: int | None = None  # if set, exponents are orders in h = size^(-1/dim)
    of_unknowns: bool = False  # whether it counts those of a mesh, or its cells
    label: str | None = None  # the user's name for it

    @property
    def symbol(self) -> str:
        return self.label or {"samples": "n", "width": "W", STEP_SIZE: "h"}.get(
            self.name, self.name
        )

    @property
    def hint(self) -> str:
        """Return a sentence for whoever expects the order in the mesh width."""
        if self.dim or not self.of_unknowns:
            return ""
        return f"This is per unknown, in {self.name}. For the order in h, add --dim D."

    def position(self, sizes: Array) -> Array:
        """Return the log of a size, or minus that of a step, so that it rises with refinement."""
        return np.log(sizes) * (-1 if self.step else 1 / (self.dim or 1))

    def at(self, sizes: Array | Sequence[float]) -> str:
        return f"{self.symbol} = {abridged(map(size_text, np.unique(sizes)))}"


class Source(NamedTuple):
    """A source locates a curve's runs in a user's file, and holds the columns that it leaves."""

    rows: Index
    other_columns: Sequence[NDArray[Any]]


class Second(NamedTuple):
    axis: Axis
    size: Array


@dataclass(frozen=True, eq=False)
class Table:
    """A table has one curve's runs as columns. The error is NaN if a run diverged or failed."""

    label: str
    axis: Axis
    metric: str
    size: Array
    error: Array
    seed: Index | None = None  # from `seed_number`
    evidence: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    cautions: tuple[Caution, ...] = ()  # about how they were read
    source: Source | None = None
    limit: float | None = None  # from which the errors are the distances of the user's values
    side: int = 0  # of the limit on which those values lie: -1, 1, or 0 for both
    best_score: float | None = None  # if the values are named like a score, the best there is
    second: Second | None = None  # for the joint law
    metric_label: str | None = None  # the user's name for it
    seed_names: Mapping[int, str] = field(default_factory=dict)  # as a user's file spells them
    notes: tuple[str, ...] = ()  # what was done in reading them, beyond taking the numbers
    settings: Mapping[str, Any] = field(default_factory=dict)  # with which it was measured here
    labels: Mapping[str, str] = field(default_factory=dict)  # as `groups.loosely`, by their columns

    @classmethod
    def of(
        cls,
        label: str,
        axis: Axis,
        metric: str,
        rows: Sequence[Row],
        columns: Mapping[str, type] = {},
    ) -> "Table":
        """Make a table of rows, with the evidence that `columns` names. Switches become 0 and 1."""
        evidence = {
            name: np.array([row.evidence.get(name) or "" for row in rows], str)
            if kind is str
            else np.array([row.evidence.get(name) for row in rows], float)
            for name, kind in columns.items()
        }
        size, error = (
            np.array([getattr(r, name) for r in rows], float) for name in ("size", "error")
        )
        seeds = np.array([seed_number(str(row.seed)) for row in rows], np.int64)
        return cls(label, axis, metric, size, error, seeds, evidence)

    def as_value(self, error: float) -> float:
        """Return an error in the units of the user's values. A score lies below its limit."""
        if self.is_of_score:
            return 1 - error
        return error if self.limit is None else self.limit + (self.side or -1) * error

    @property
    def is_of_score(self) -> bool:
        """Say whether its errors are a scorer's distances from the best score, 1."""
        return bool(np.any(self.evidence.get(BEST, 0) == 1))

    @property
    def is_of_shares(self) -> bool:
        """Say whether a repeat may well have no error at all."""
        return self.metric == "error-rate" or self.is_of_score

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, rows: Mask | Index) -> "Table":
        return replace(
            self,
            size=self.size[rows],
            error=self.error[rows],
            seed=None if self.seed is None else self.seed[rows],
            evidence={name: column[rows] for name, column in self.evidence.items()},
            source=self.source and self.source._replace(rows=self.source.rows[rows]),
            second=self.second and self.second._replace(size=self.second.size[rows]),
        )


def seed_number(name: str) -> int:
    """Number a seed by its name, alike in every file, so that shared seeds pair up."""
    whole, _, fraction = name.partition(".")
    if whole.isdecimal() and len(whole) < 19 and not fraction.strip("0"):
        return int(whole)
    return -1 - (int.from_bytes(blake2b(ascii(name).encode(), digest_size=8).digest()) >> 1)


def side_of(values: Array, limit: float | None) -> int:
    return int(np.any(values > (limit or 0))) - int(np.any(values < (limit or 0)))


def plain_size(size: float) -> float:
    return int(size) if size.is_integer() and size < 1e15 else size


def size_text(size: float) -> str:
    plain = plain_size(float(size))
    return str(plain) if isinstance(plain, int) else f"{plain:.6g}"


# Rows that repeat others add no information, so they must not narrow an interval.


def combined(*columns: Index | Array) -> Index:
    """Return an index that is equal exactly where all the columns are."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        key = np.unique(key * len(values) + codes, return_inverse=True)[1]
    return key


def distinct(*columns: Index | Array) -> int:
    """Count the different rows that the columns make."""
    return int(combined(*columns).max()) + 1


def clash(cell: Index, errors: Array) -> tuple[int, int] | None:
    """Find two rows of one cell that have different errors."""
    first = np.unique(cell, return_index=True)[1][cell]
    differing = np.flatnonzero(errors != errors[first])
    return (int(first[differing[0]]), int(differing[0])) if len(differing) else None


def without_copies(runs: Table) -> Table:
    """Keep one of the rows that are equal in every column, in an order that is not the file's."""
    runs = runs[np.lexsort(_keys(runs))]
    keep = _starts(*_keys(runs))
    if runs.source and not keep.all():
        tied = np.flatnonzero(~keep | np.append(~keep[1:], False))
        cells = (column[runs.source.rows[tied]] for column in runs.source.other_columns)
        whole_rows = combined(np.cumsum(keep, dtype=np.int64)[tied], *cells)
        keep[tied[np.unique(whole_rows, return_index=True)[1]]] = True
    return runs[keep]


def suspects(runs: Table) -> int:
    """Count the rows that `without_copies` kept and that look like copies all the same."""
    if not runs.error.all():  # counts often agree
        return 0
    y = np.log(runs.error)
    if runs.seed is None:
        # A copy may have lost digits, so a gap counts as a tie if it is far too small for chance.
        edges = np.append(np.flatnonzero(first := _starts(runs.size)), len(runs))
        counts = np.diff(edges)
        near = np.minimum(_SIX_DIGITS, _UNLIKELY * (y[edges[1:] - 1] - y[edges[:-1]]) / counts**2)
        return int(np.sum(~first[1:] & (np.diff(y) <= np.repeat(near, counts)[1:])))
    seed = np.cumsum(_starts(runs.seed)) - 1
    mixed = np.sin(1e6 * (y + np.pi * np.log(runs.size)))
    curves = np.bincount(seed, y) + 1j * np.bincount(seed, mixed)  # equal only for equal curves
    original = np.bincount(seed) < _FEWEST_SIZES
    original[np.unique(curves, return_index=True)[1]] = True
    return int(np.sum(~(original[seed] & _starts(*_keys(runs)))))


def _keys(runs: Table) -> list[Array | Index]:
    return [runs.error, runs.size] if runs.seed is None else [runs.error, runs.size, runs.seed]


def _starts(*columns: Array | Index) -> Mask:
    """Mark the rows that differ from the one before."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return starts


# The best of the settings that were tried at each size.


def winners(place: Index, setting: Index, errors: Array) -> Mask:
    """Mark the runs of the setting with the least mean log error in its place.

    A setting with a run that diverged, whose error is NaN, loses to any other.
    """
    trial = combined(place, setting)
    logs = np.nan_to_num(np.log(errors + 1e-300), nan=np.inf)
    means = np.bincount(trial, logs) / np.bincount(trial)
    order = np.lexsort((trial, means[trial], place))
    return np.isin(trial, trial[order[np.unique(place[order], return_index=True)[1]]])
