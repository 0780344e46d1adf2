"""One curve's exponent: error ~ constant * size^-alpha."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ratecli.rates.intervals import Estimate, decay_rate
from ratecli.rates.measurements import Measurement, by_size

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Fit:
    """The rows of one label, and what follows from them at confidence `level`."""

    rows: Sequence[Measurement]
    level: float = 0.95

    @property
    def label(self) -> str:
        return self.rows[0].label

    @property
    def against(self) -> str:
        return self.rows[0].against

    @property
    def metric(self) -> str:
        return self.rows[0].metric

    @cached_property
    def measured(self) -> dict[int, list[Measurement]]:
        return by_size(self.rows)

    @property
    def sizes(self) -> list[int]:
        return list(self.measured)

    @cached_property
    def table(self) -> dict[int, dict[float, float]]:
        return self._logs("size")

    @cached_property
    def estimate(self) -> Estimate | None:
        return decay_rate(self.table)

    @property
    def alpha(self) -> float | None:
        return self.estimate.value if self.estimate else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.estimate.interval(self.level) if self.estimate else None

    @cached_property
    def per_parameter(self) -> Estimate | None:
        """The exponent with the number of parameters as the size."""
        return decay_rate(self._logs("parameters"))

    @cached_property
    def errors(self) -> list[float]:
        """The geometric mean at each size."""
        logs = ([math.log(r.error) for r in rows if r.error] for rows in self.measured.values())
        return [math.exp(np.mean(values)) for values in logs]

    @property
    def local_orders(self) -> list[float]:
        """The exponent between each size and the next."""
        return list(map(float, -np.diff(np.log(self.errors)) / np.diff(np.log(self.sizes))))

    @property
    def log_constant(self) -> float | None:
        if self.alpha is None:
            return None
        return float(np.mean(np.log(self.errors) + self.alpha * np.log(self.sizes)))

    def band(self, sizes: Array) -> Array:
        """The fitted line between its pointwise confidence limits, as three rows."""
        x = np.log(sizes)
        line = (self.log_constant or 0.0) - (self.alpha or 0.0) * x
        curves = [curve for curve in self.table.values() if len(curve) > 1]
        half = np.zeros_like(x)
        if self.interval:
            lines = [np.polyval(np.polyfit(list(c), list(c.values()), 1), x) for c in curves]
            _, quantile = Estimate(0.0, 1.0, len(curves) - 1).interval(self.level) or (0, 0)
            half = quantile * np.std(lines, axis=0, ddof=1) / math.sqrt(len(curves))
        return np.exp([line - half, line, line + half])

    def _logs(self, column: str) -> dict[int, dict[float, float]]:
        table: dict[int, dict[float, float]] = {}
        for row in self.rows:
            if row.error and (size := getattr(row, column)):
                table.setdefault(row.seed, {})[math.log(size)] = math.log(row.error)
        return table
