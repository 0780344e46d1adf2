"""The activations as torch functions."""

from collections.abc import Callable
from functools import cache, partial
from pkgutil import resolve_name

import torch
from torch import Tensor
from torch.nn import functional

from ratecli.activations import ACTIVATIONS, LEAK
from ratecli.arrays import Array
from ratecli.errors import InputError, describe
from ratecli.usercode import load_function

Formula = Callable[[Tensor], Tensor]


def gelu(z: Tensor) -> Tensor:
    """torch's formula. In float64 on a CPU, its own kernel for it is half as fast as its erf."""
    if z.dtype == torch.float64 and z.device.type == "cpu":
        return torch.erf(z * 0.5**0.5).add_(1).mul_(0.5) * z
    return functional.gelu(z)


def relu2(z: Tensor) -> Tensor:
    return torch.relu(z).square()


def gaussian(z: Tensor) -> Tensor:
    return torch.exp(-z.square())


leaky_relu = partial(functional.leaky_relu, negative_slope=LEAK)
# torch's default switches to z at 20, a jump of 2e-9 that float64 would see.
softplus = partial(functional.softplus, threshold=40)
_named = cache(resolve_name)


def formula(activation: str) -> Formula:
    """The function for a built-in name, or a user's own."""
    known = ACTIVATIONS.get(activation)
    return _named(known.formula) if known else load_function(activation)


def values_at(activation: str, points: Array, dtype: str = "float64") -> list[float]:
    z = torch.tensor(points.astype(dtype), device="cpu")
    check_formula(activation, z.dtype, z.device)
    return formula(activation)(z).tolist()


def derivative(activation: str, z: Tensor) -> Tensor:
    z = z.detach().requires_grad_()
    return torch.autograd.grad(formula(activation)(z.clone()).sum(), z)[0]


@torch.enable_grad()
def check_formula(activation: str, dtype: torch.dtype, device: torch.device) -> None:
    """Refuse an activation that is not a finite, differentiable, elementwise torch function."""
    function = formula(activation)
    z = torch.linspace(-6, 6, 24, dtype=dtype, device=device).reshape(2, 3, 4).requires_grad_()
    remedy = "It must map a torch tensor to one like it, element by element, in torch operations."
    try:
        values = function(z.clone())
        if (values.shape, values.dtype) != (z.shape, z.dtype):
            raise TypeError(f"it returned {values.dtype} of shape {tuple(values.shape)}")
        (slopes,) = torch.autograd.grad(values.sum(), z)
        alone = torch.cat([function(one.clone()) for one in z.reshape(-1, 1)]).reshape(z.shape)
    except (Exception, SystemExit) as error:
        raise InputError(f"{activation} failed ({describe(error)}). {remedy}") from error
    if (broken := ~(values.isfinite() & slopes.isfinite())).any():
        point = z[broken][0].item()
        raise InputError(f"{activation} or its slope is not finite at {point:.3g}. Make it so.")
    if function(z.detach().clone()).requires_grad:
        raise InputError(f"{activation} has trainable parameters. Freeze them, or use a function.")
    if not torch.allclose(values, alone, rtol=1e-4, atol=1e-5):
        raise InputError(f"{activation} mixes its elements or is random. {remedy}")
