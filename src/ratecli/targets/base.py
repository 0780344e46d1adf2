"""What every target offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ratecli.arrays import Array
from ratecli.errors import InputError

MAX_DIM = 10_000
_PARABOLA_POINTS = 512
_LARGEST = 1e100  # its square must not overflow


class Recipe(NamedTuple):
    """What the user said of a target, beside its name. None leaves it to the target."""

    dim: int | None = None
    smoothness: float | None = None
    frequency_scale: float = 1.0
    intrinsic_dim: int | None = None


class Target(ABC):
    """A real function on [0,1]^dim. Its `smoothness` is inf if analytic and None if unknown."""

    dim: int
    smoothness: float | None
    description: str
    intrinsic_dim: int | None = None  # if it is known to vary in only so many directions

    def __call__(self, x: Array) -> Array:
        """The values, (n,), at points x, (n, dim)."""
        with np.errstate(all="ignore"):
            return self._finite("The target", self._values(x), x)

    def gradient(self, x: Array) -> Array:
        """The gradients, (n, dim)."""
        with np.errstate(all="ignore"):
            return self._finite("The gradient of the target", self._gradient(x), x)

    def square_term(self) -> float:
        """The coefficient of x^2 if this is a parabola on a line, to rounding; otherwise 0."""
        if self.dim > 1:
            return 0.0
        x = (np.arange(_PARABOLA_POINTS) + 0.5) / _PARABOLA_POINTS
        values = self(x[:, None])
        coefficients, rounding = np.polyfit(x, values, 2), 1e-14 * abs(values).max()
        exact = abs(np.polyval(coefficients, x) - values).max() <= rounding
        return (
            float(f"{coefficients[0]:.12g}") if exact and abs(coefficients[0]) > rounding else 0.0
        )

    @abstractmethod
    def _values(self, x: Array) -> Array: ...

    @abstractmethod
    def _gradient(self, x: Array) -> Array: ...

    def _finite(self, what: str, results: Array, x: Array) -> Array:
        if len(broken := np.argwhere(~(np.abs(results) <= _LARGEST))):
            raise InputError(
                f"{what} {self.description} is {results[tuple(broken[0])]:.3g} at "
                f"{show_point(x[broken[0][0]])}. "
                f"It must be finite and below {_LARGEST:g} on all of [0,1]^{self.dim}."
            )
        return results


def show_point(point: Array) -> str:
    return f"x = ({', '.join(f'{coordinate:.6g}' for coordinate in point)})"
