"""What every target offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ratecli.arrays import Array, subnormals
from ratecli.errors import InputError, describe, flag
from ratecli.usercode import load_function

_PARABOLA_POINTS = 512
_LARGEST = 1e100  # its square must not overflow
_STEP = 2.0**-17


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


# A user's Python function as a target.


class UserFunction(Target):
    """One that maps an (n, dim) array, or else a tensor, to n values."""

    def __init__(self, reference: str, dim: int, smoothness: float | None) -> None:
        self.description, self.dim, self.smoothness = str(reference), dim, smoothness
        self._function = load_function(reference)

    def _values(self, x: Array) -> Array:
        remedy = f"It must map an (n, {self.dim}) array to n real numbers; check {flag.dim} too."
        try:
            values = np.ma.asarray(self._call(x))
        except (Exception, SystemExit) as error:
            raise InputError(
                f"The target {self.description} failed on {len(x)} points from "
                f"{show_point(x[0])} on ({describe(error)}). {remedy}"
            ) from error
        if values.shape not in ((len(x),), (len(x), 1)) or values.dtype.kind not in "biuf":
            raise InputError(
                f"The target {self.description} returned {values.dtype} of shape {values.shape} "
                f"for {len(x)} points from {show_point(x[0])} on. {remedy}"
            )
        if np.ma.is_masked(values):
            raise InputError(
                f"The target {self.description} returned a masked value at "
                f"{show_point(x[values.mask.argmax()])}. It must have a value at every point; "
                "fill the gaps, as with .filled(0)."
            )
        return np.asarray(values).astype(np.float64).reshape(len(x))

    @subnormals(kept=True)
    def _call(self, x: Array) -> Any:
        try:
            return self._function(x.copy())
        except (TypeError, AttributeError):  # written for torch, perhaps
            import torch

            return torch.as_tensor(self._function(torch.tensor(x, device="cpu"))).detach()

    def _gradient(self, x: Array) -> Array:
        return differences(self, x)


def differences(function: Callable[[Array], Array], x: Array) -> Array:
    """Its gradients, by second-order differences that step toward the centre of the cube."""
    here, slopes = function(x), []
    for axis in np.eye(x.shape[1]):
        step = np.where(x @ axis < 0.5, _STEP, -_STEP)
        near, far = (function(x + np.outer(count * step, axis)) for count in (1, 2))
        slopes.append((4 * near - 3 * here - far) / (2 * step))
    return np.stack(slopes, axis=1)
