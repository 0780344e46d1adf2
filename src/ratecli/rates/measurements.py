"""The table that every source of errors becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ratecli.arrays import Array, Index, Mask
from ratecli.rates.codes import Caution
from ratecli.wording import abridged

# The fields of a Measurement that the checks read.
NUMERIC_EVIDENCE = (
    *("parameters", "lr", "retrained_error", "unbounded_error", "fitting_error", "resolution"),
    *("series_resolved", "target_clipped", "cells", "depth", "lower_bound"),
    *("shallow_error", "depth_unused"),
)
TEXT_EVIDENCE = "selection", "edges"

# In CSV, a label that starts like this gets an apostrophe before it.
GUARDED = r"'*\s*(?:[-=+@#%]|//|```)"


@dataclass(frozen=True)
class Measurement:
    """The error of one curve at one size and seed, with the evidence that the checks need."""

    label: str
    against: str
    metric: str
    size: int
    seed: int
    error: float | None
    status: Literal["ok", "diverged"] = "ok"
    parameters: int | None = None
    norm_linf: float | None = None
    norm_l2: float | None = None
    lr: float | None = None
    weight_decay: float | None = None
    selection: str | None = None  # the data that chose among the candidates
    edges: str = ""  # the ends of the grid that held the winner back, as in "lr:high lr:low"
    retrained_error: float | None = None  # after more optimization
    unbounded_error: float | None = None  # without the norm bound, if the network felt it
    fitting_error: float | None = None  # on the points that it was fitted to, against width
    resolution: float | None = None  # the least error that the arithmetic resolves
    series_resolved: bool = False  # whether this size could resolve the end of the target's series
    target_clipped: bool = False  # whether the target exceeds the network's truncation
    depth: int | None = None
    pieces: int | None = None  # of a piecewise linear network on a line
    cells: int | None = None  # the K of a construction
    lower_bound: float | None = None  # on the error of any network of this shape, if one is known
    shallow_error: float | None = None  # of depth 2, at the same width or number of parameters
    depth_unused: bool = False  # whether it is no better than depth 3, whose rate is lower


@dataclass(frozen=True)
class Axis:
    """What the error is measured against. A step is a size that shrinks, such as a mesh width."""

    name: str
    step: bool = False

    @property
    def symbol(self) -> str:
        return {"samples": "n", "width": "W"}.get(self.name, self.name)

    def position(self, sizes: Array) -> Array:
        """The log of a size, or minus the log of a step, so that it rises with refinement."""
        return np.log(sizes) * (-1 if self.step else 1)

    def at(self, sizes: Array | Sequence[float]) -> str:
        return f"{self.symbol} = {abridged(map(size_text, np.unique(sizes)))}"


@dataclass(frozen=True, eq=False)
class Measurements:
    """One curve, as columns with an entry for each run. The error is NaN if the run diverged."""

    label: str
    axis: Axis
    metric: str
    size: Array
    error: Array
    seed: Index | None = None  # from `seed_number`
    evidence: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    cautions: tuple[Caution, ...] = ()  # about how they were read

    @classmethod
    def of(cls, rows: Sequence[Measurement], like: Measurement | None = None) -> "Measurements":
        """`like` names the curve, if there may be no rows."""

        def column(name: str, dtype: type = float) -> NDArray[Any]:
            return np.array([getattr(row, name) for row in rows], dtype)

        evidence = {name: column(name) for name in NUMERIC_EVIDENCE}
        evidence |= {name: column(name, str) for name in TEXT_EVIDENCE}
        seeds = np.array([seed_number(str(row.seed)) for row in rows], np.int64)
        first, size, error = like or rows[0], column("size"), column("error")
        return cls(first.label, Axis(first.against), first.metric, size, error, seeds, evidence)

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, rows: Mask | Index) -> "Measurements":
        return replace(
            self,
            size=self.size[rows],
            error=self.error[rows],
            seed=None if self.seed is None else self.seed[rows],
            evidence={name: column[rows] for name, column in self.evidence.items()},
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
