"""Constructed networks as a subject."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, ClassVar, Self

from ratecli.core.subject import Grid, Job, Memory, Result
from ratecli.core.theory import NoPrediction, Prediction
from ratecli.core.values import Given
from ratecli.stats.fit import Fit
from ratecli.stats.options import Options
from ratecli.stats.table import Axis, Row, Table
from ratecli.subjects.common import facts
from ratecli.subjects.common.theory import approximation_rate, most_pieces, usable_smoothness
from ratecli.subjects.construction.resolve import resolve
from ratecli.subjects.construction.settings import Construction
from ratecli.wording import count

_BYTES_TO_BUILD = 40  # for each parameter: signals, layers, and a file's copies


class ConstructedNetworks(Construction, frozen=True):
    kind: ClassVar[str] = "constructed"

    @classmethod
    def _resolve_arms(cls, arms: Sequence[Given]) -> Sequence[Self]:
        return [resolve(cls, cls.own(given)) for given in arms]

    @property
    def is_deterministic(self) -> bool:
        return self.repeats == 1

    def require_sizes(self, options: Options) -> None:
        """A range is one of widths, which are not known before the networks are built."""
        super().require_sizes(replace(options, range=(None, None)))

    def seconds(self, job: Job) -> float:
        """Every parameter meets every point, and on a line the points grow with the cells."""
        if self.folded:
            return 0.01 + 4e-8 * self.depth * job.size**self.depth
        d = min(self.dimension, 8)  # far past any that fits in memory
        width = (2**d if self.depth == 7 else 1) * (5 + 4 * self.degree) * (2.0 * job.size) ** d
        return 0.1 + width**2 * (4e-7 * job.size if d == 1 else 1.2e-6)

    def memory(self, room: float) -> Memory:
        from ratecli.subjects.construction.job import parameters

        least = parameters(self, room / _BYTES_TO_BUILD)  # which may be past any float
        what = f"The network for --cells {self.cells[-1]} has at least {Decimal(least):.3g}"
        remedy = "Lower --cells, --dim or --degree."
        return Memory(least * _BYTES_TO_BUILD, f"{what} parameters, and", remedy)

    def prepared(self) -> Self:
        from ratecli.nets.devices import choose_device

        return self.model_copy(update={"device": choose_device(self.device, self.dtype, False)})

    def accelerator_slots(self) -> int | None:
        return None if self.device.startswith("cpu") else 1

    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        from ratecli.subjects.construction.job import construct

        return construct(self, job)

    def describe(self) -> dict[str, list[str]]:
        draws = count(self.repeats, "draw") if self.repeats > 1 else ""
        theorem = f"built as in Theorem {4.1 if self.depth == 6 else 4.4}"
        how = f"{theorem}, with polynomials of degree {self.degree}"
        how = "folded into K pieces by each layer" if self.folded else how
        return {
            "Target": [*self._target_phrases(), draws, f"seed {self.seed}" * self.random],
            "Network": [self.activation, f"depth {self.depth}", how],
        }

    def theory(self, rows: Sequence[Row]) -> Prediction | NoPrediction:
        if isinstance(s := usable_smoothness(self), NoPrediction):
            return s
        # Polynomials of its degree can use no more smoothness.
        return approximation_rate(self, s if self.folded else min(s, self.degree + 1))

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        if not beside_errors:
            return facts.norms(rows) | facts.pieces(rows, int, self.depth)
        text = "grow as W^{linf:z.2f} in linf, and W^{l2:z.2f} in l2"
        return {"Norms": text.format(**powers)} if (powers := _norm_growth(rows)) else {}

    def grids(self, fit: Fit, rows: Sequence[Row]) -> list[Grid]:
        """Over several targets, the error is the average and the norms are the largest."""
        built = [["K", "depth", "W", "parameters", "linf norm", "l2 norm", f"{self.metric} error"]]
        limits = [["K", "pieces", "(W+1)^(L-1)", "error", "lower bound"]]
        for width, error in zip(fit.sizes, fit.errors, strict=True):
            own = [row for row in rows if row.size == width]
            found, (linf, l2) = own[0].evidence, facts.largest_norms(own)
            counts = found["cells"], found["depth"], width, found["parameters"]
            built.append([*map(str, counts), f"{linf:.2g}", f"{l2:.2g}", f"{error:.3e}"])
            if bound := found["lower_bound"]:
                pieces = found["cells"], found["pieces"], most_pieces(int(width), self.depth)
                limits.append([*map(str, pieces), f"{error:.3e}", f"{bound:.3e}"])
        return [built, limits] if len(limits) > 1 else [built]

    def json_fields(self, fit: Fit, rows: Sequence[Row]) -> dict[str, Any]:
        per_cell = fit.against("cells")
        own = {"alpha_cells": per_cell and per_cell.value, "norm_growth": _norm_growth(rows)}
        return super().json_fields(fit, rows) | own


def _norm_growth(rows: Sequence[Row]) -> dict[str, float] | None:
    """The power of the width with which each norm of the parameters grows."""
    growth = {}
    for norm in "linf", "l2":
        sizes = [replace(row, error=row.evidence[f"norm_{norm}"]) for row in rows]
        if (decay := Fit(Table.of("", Axis("width"), norm, sizes)).alpha) is None:
            return None
        growth[norm] = -decay
    return growth
