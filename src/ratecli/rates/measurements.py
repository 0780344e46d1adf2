"""The table that every source of errors becomes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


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


def by_label(rows: Iterable[Measurement]) -> dict[str, list[Measurement]]:
    """The curves, in order of first appearance."""
    curves: dict[str, list[Measurement]] = {}
    for row in rows:
        curves.setdefault(row.label, []).append(row)
    return curves


def by_size(rows: Iterable[Measurement]) -> dict[int, list[Measurement]]:
    """The rows that have an error, by ascending size."""
    sizes: dict[int, list[Measurement]] = {}
    for row in sorted(rows, key=lambda row: (row.size, row.seed)):
        if row.error is not None:
            sizes.setdefault(row.size, []).append(row)
    return sizes
