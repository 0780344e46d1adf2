"""A user's Python function as a target."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ratecli.arrays import Array
from ratecli.errors import InputError, describe
from ratecli.targets.base import Target, show_point
from ratecli.usercode import load_function

_STEP = 2.0**-17


class UserFunction(Target):
    """One that maps an (n, dim) array, or else a tensor, to n values."""

    def __init__(self, reference: str, dim: int, smoothness: float | None) -> None:
        self.description, self.dim, self.smoothness = str(reference), dim, smoothness
        self._function = load_function(reference)

    def _values(self, x: Array) -> Array:
        remedy = f"It must map an (n, {self.dim}) array to n real numbers; check --dim too."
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
