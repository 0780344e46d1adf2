"""What every target offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ratecli.arrays import Array, subnormals
from ratecli.errors import InputError, describe, flag
from ratecli.targets.differences import CURVATURE_ERROR, derivative, differences
from ratecli.usercode import load_function

_PARABOLA_POINTS = 512
_LARGEST = 1e100  # its square must not overflow
_TINY = 2.0**-100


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
    is_stated = False  # whether a user wrote it, so that it may have kinks that nobody declared
    curvature_error = 0.0  # of its second derivatives, as a share of its size

    def __call__(self, x: Array) -> Array:
        """Return the values, (n,), at points x, (n, dim)."""
        return self._finite("The target", self._values, x)

    def gradient(self, x: Array) -> Array:
        """Return the gradients, (n, dim), at points x, (n, dim)."""
        return self._finite("The gradient of the target", self._gradient, x)

    def hessian(self, x: Array) -> Array:
        """Return the second derivatives, (n, dim, dim), at points x, (n, dim)."""
        return self._finite("The curvature of the target", self._hessian, x)

    def laplacian(self, x: Array) -> Array:
        return self._finite("The Laplacian of the target", self._laplacian, x)

    def square_term(self) -> float:
        """Return the coefficient of x^2 if this is a parabola on a line, to rounding; else 0."""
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

    def _hessian(self, x: Array) -> Array:
        """Differentiate `_gradient` by an imaginary step, losing no digits. It gets complex x."""
        steps = 1j * _TINY * np.eye(self.dim)
        return np.stack([self._gradient(x + step).imag / _TINY for step in steps], axis=1)

    def _laplacian(self, x: Array) -> Array:
        return np.asarray(self._hessian(x).trace(axis1=1, axis2=2))

    def _finite(self, what: str, compute: Callable[[Array], Array], x: Array) -> Array:
        with np.errstate(all="ignore"):
            results = compute(x)
        if len(broken := np.argwhere(~(np.abs(results) <= _LARGEST))):
            raise InputError(
                f"{what} {self.description} is {results[tuple(broken[0])]:.3g} at "
                f"{show_point(x[broken[0][0]])}. "
                f"It must be finite and below {_LARGEST:g} on all of [0,1]^{self.dim}."
            )
        return results


def show_point(point: Array) -> str:
    return f"x = ({', '.join(f'{coordinate:.6g}' for coordinate in point)})"


class UserFunction(Target):
    """A user's function that maps an (n, dim) array, or else a tensor, to n values."""

    is_stated, curvature_error = True, CURVATURE_ERROR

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

    def _hessian(self, x: Array) -> Array:
        def entry(i: int, j: int) -> Array:
            if i == j:
                return derivative(self, i, 2, x)
            return derivative(partial(derivative, self, i, 1), j, 1, x)

        return np.array([[entry(i, j) for i in range(self.dim)] for j in range(self.dim)]).T

    def _laplacian(self, x: Array) -> Array:
        return np.asarray(sum(derivative(self, axis, 2, x) for axis in range(self.dim)))
