"""A long cosine series in one variable, as a table of polynomials that is exact to rounding.

A million points of 2,047 cosines would take half a minute. The table takes 16 products a point.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import factorial

from ratecli.arrays import Array

_TERMS = 16  # of Taylor's series. Within an eighth of the shortest wave, the next is under 1e-15


@dataclass(frozen=True)
class Tabulated:
    """The sum of amplitudes * cos(frequencies * t + phases), for t from `low` to `high`."""

    low: float
    step: float
    coefficients: Array  # (terms, cells), about each cell's centre, in units of the step

    @classmethod
    def of(
        cls, frequencies: Array, amplitudes: Array, phases: Array, low: float, high: float
    ) -> Self:
        """Tabulate the series as a product of matrices.

        The cells form a square, so that a wave's phase is a row's plus a column's.
        """
        side = math.ceil(math.sqrt(1 + (high - low) * abs(frequencies).max() * 2 / math.pi))
        step, places, powers = (high - low) / side**2, np.arange(side), np.arange(_TERMS)[:, None]
        rows = np.exp(1j * (np.outer(low + side * step * places, frequencies) + phases))
        columns = np.exp(1j * np.outer(frequencies, step * (places + 0.5)))
        taylor = amplitudes * (1j * step * frequencies) ** powers / factorial(powers)
        return cls(low, step, np.array([((rows * term) @ columns).real.ravel() for term in taylor]))

    def __call__(self, t: Array) -> Array:
        place = (t - self.low) / self.step
        cells = place.astype(np.intp).clip(0, self.coefficients.shape[1] - 1)
        offsets, values = place - cells - 0.5, np.zeros_like(t)
        for coefficients in self.coefficients[::-1]:
            values *= offsets
            values += coefficients[cells]
        return values
