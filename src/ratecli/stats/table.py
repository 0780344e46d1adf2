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
RETRAINED = "retrained_error"  # the evidence of the optimizer check
FAILURE = "failure"  # that of a failed run: why it failed
VALUE = "value"  # what was measured, if the error is its distance from --limit
STEP_SIZE = "step-size"  # the name of the one measured axis that is a step

# In CSV, a label that starts like this gets an apostrophe before it.
GUARDED = r"'*\s*(?:[-=+@#%]|//|```)"


@dataclass(frozen=True)
class Row:
    """The error of one curve at one size and seed, with the evidence that the checks need."""

    label: str
    against: str
    metric: str
    size: int
    seed: int
    error: float | None
    status: str = "ok"  # or diverged or failed, with no error
    evidence: dict[str, Any] = field(default_factory=dict)  # numbers, switches and text

    def cells(self) -> dict[str, Any]:
        """As JSON and CSV have it, with the evidence beside the rest."""
        return {name: getattr(self, name) for name in OWN_COLUMNS} | self.evidence

    def failed(self, cause: str) -> "Row":
        return replace(self, error=None, status="failed", evidence=self.evidence | {FAILURE: cause})

    @classmethod
    def of(cls, cells: Mapping[str, Any]) -> "Row":
        evidence = {name: value for name, value in cells.items() if name not in OWN_COLUMNS}
        return cls(**{name: cells[name] for name in OWN_COLUMNS}, evidence=evidence)


@dataclass(frozen=True)
class Axis:
    """What the error is measured against. A step is a size that shrinks, such as a mesh width."""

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
        """A sentence for whoever expects the order in the mesh width."""
        if self.dim or not self.of_unknowns:
            return ""
        return f"This is per unknown, in {self.name}. For the order in h, add --dim D."

    def position(self, sizes: Array) -> Array:
        """The log of a size, or minus the log of a step, so that it rises with refinement."""
        return np.log(sizes) * (-1 if self.step else 1 / (self.dim or 1))

    def at(self, sizes: Array | Sequence[float]) -> str:
        return f"{self.symbol} = {abridged(map(size_text, np.unique(sizes)))}"


class Source(NamedTuple):
    """Where a curve's runs stand in a user's file, and its columns that the curve does not use."""

    rows: Index
    other_columns: Sequence[NDArray[Any]]


class Second(NamedTuple):
    """Another size with which the error falls."""

    axis: Axis
    size: Array


@dataclass(frozen=True, eq=False)
class Table:
    """One curve, as columns with an entry for each run. The error is NaN if the run diverged."""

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
    best_score: float | None = None  # if the values are named like a score, the best there is
    second: Second | None = None  # for the joint law
    metric_label: str | None = None  # the user's name for it
    seed_names: Mapping[int, str] = field(default_factory=dict)  # as a user's file spells them
    notes: tuple[str, ...] = ()  # what was done in reading them, beyond taking the numbers

    @classmethod
    def of(
        cls,
        label: str,
        axis: Axis,
        metric: str,
        rows: Sequence[Row],
        columns: Mapping[str, type] = {},
    ) -> "Table":
        """`columns` names the evidence to keep, with its types. Switches become 0 and 1."""
        evidence = {
            name: np.array([row.evidence.get(name) for row in rows], str if kind is str else float)
            for name, kind in columns.items()
        }
        if any(row.status == "failed" for row in rows):
            evidence[FAILURE] = np.array([row.evidence.get(FAILURE, "") for row in rows])
        size, error = (
            np.array([getattr(r, name) for r in rows], float) for name in ("size", "error")
        )
        seeds = np.array([seed_number(str(row.seed)) for row in rows], np.int64)
        return cls(label, axis, metric, size, error, seeds, evidence)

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
    """A number for a seed's name, the same in every file, so that shared seeds pair up."""
    whole, _, fraction = name.partition(".")
    if whole.isdecimal() and len(whole) < 19 and not fraction.strip("0"):
        return int(whole)
    return -1 - (int.from_bytes(blake2b(ascii(name).encode(), digest_size=8).digest()) >> 1)


def plain_size(size: float) -> float:
    return int(size) if size.is_integer() and size < 1e15 else size


def size_text(size: float) -> str:
    plain = plain_size(float(size))
    return str(plain) if isinstance(plain, int) else f"{plain:.6g}"
