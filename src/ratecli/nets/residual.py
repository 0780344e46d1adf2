"""The loss of a solver of Poisson's equation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import Array
from ratecli.nets.losses import Function, Loss, Units

_FOR_ADAM = 0.01  # times the weight of the boundary


@dataclass(frozen=True)
class Residual(Loss):
    """The squared residual of Poisson's equation and of its boundary values.

    The points on the boundary come first, and their y is u. Inside, y is f = -Δu.

    But on a line, y is the integral of f, which is set against minus the slope, and a term is
    their change from the point before.
    """

    is_inside: Any  # 1 or 0 for each point
    waves: Any = None  # (k, points), which take the terms to weighted Fourier coefficients
    counts_waves: bool = False

    @property
    def derivatives(self) -> int:
        return min(2, int(self.x.shape[1]))

    @property
    def of_values(self) -> Loss:
        count = int(len(self.y) - self.is_inside.sum())
        return Loss(self.x[:count], self.y[:count], self.weights[:count])

    @property
    def final(self) -> Self:
        """Return a loss that counts waves too: a slow one may be small here, yet large in u."""
        return replace(self, counts_waves=True)

    def units(self) -> Units:
        """Estimate u's units. Inside, it strays from its boundary values by about f / 20."""
        outside, inside = np.split(self.y, [len(self.of_values.y)])
        source = np.ptp(inside) if self.derivatives == 1 else np.sqrt(np.mean(inside**2))
        return Units.of(outside.mean(), np.hypot(outside.std(), source / 20))

    def converted(self, tensor: Callable[[Array], Tensor], units: Units) -> Self:
        """Convert to tensors. Only the boundary is shifted, as a shift of u leaves f as it is."""
        shifted = replace(self, y=self.y - units.shift * (1 - self.is_inside))
        return Loss.converted(shifted, tensor, Units(units.scale))

    def parts(self, size: int) -> Iterator[Loss]:
        """Yield parts of the loss, each also with the point before its own, which has no weight."""
        for first in range(0, len(self.y), size):
            part = slice(max(0, first - 1), first + size)
            weights = self.weights[part].clone()
            weights[: min(first, 1)] = 0
            yield Residual(self.x[part], self.y[part], weights, self.is_inside[part])

    def objective(self, function: Function, progress: Tensor | float) -> Tensor:
        """Sum the squares with a lighter boundary, or Adam would fit that and not the equation."""
        squares = (self.terms(function) - self.observed[:, None]).square()
        return self.is_inside.clamp(min=_FOR_ADAM) @ squares

    def seen(self, signal: Tensor) -> Tensor:
        return signal[0].where(self.is_inside[:, None] == 0, -signal[-1])

    def rows(self, columns: Tensor) -> Tensor:
        if self.derivatives == 1:
            columns = columns.addcmul(columns.roll(1, 0), self.is_inside[:, None], value=-1)
        terms = super().rows(columns)
        return torch.cat([terms, self.waves @ terms]) if self.counts_waves else terms
