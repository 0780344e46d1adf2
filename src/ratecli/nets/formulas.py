"""The activations as torch functions."""

import math
from collections.abc import Callable
from functools import cache, partial
from pkgutil import resolve_name
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ratecli.activations import ACTIVATIONS, LEAK, Activation
from ratecli.arrays import Array
from ratecli.errors import InputError, describe
from ratecli.usercode import cached, load_function

Formula = Callable[[Tensor], Tensor]
# How far apart, in their argument, shifted copies of these lie in the best fits found. Any other
# activation takes the spacing of the one whose bend it most resembles, in proportion to its width.
_SPACINGS = {"tanh": 0.8, "sigmoid": 1.6, "gelu": 1.6, "silu": 2.4, "softplus": 2.0}
_GRID = np.linspace(-24, 24, 4800)  # in widths of the bend; it misses 0, where a kink may be
_FAR = np.array([1e2, 1e3, 1e4])


def gelu(z: Tensor) -> Tensor:
    """Apply torch's GELU, but by erf in float64 on a CPU, where its own kernel is half as fast."""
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
    """Return the torch function for a built-in name, or load a user's own."""
    known = ACTIVATIONS.get(activation)
    return _named(known.formula) if known else load_function(activation)


def values_at(activation: str, points: Array, dtype: str = "float64") -> list[float]:
    z = torch.tensor(points.astype(dtype), device="cpu")
    check_formula(activation, z.dtype, z.device)
    return formula(activation)(z).tolist()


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


# Find an activation's scale, kink and shape from its values. Training knows it only by these.


class Scale(NamedTuple):
    spacing: float = 1.0  # the least-squares solver starts with its bends this far apart
    stretch: float = 1.0  # of its argument, beside the activation that it resembles


class _Bend(NamedTuple):
    width: float
    profile: Array  # the size of the second derivative around its centre, with norm 1


@cached(64)
def probe(activation: str) -> Activation:
    """Find an activation's traits from its values. Without a kink, its smoothness stays unknown.

    No probe can show that a function is smooth.
    """
    if not _can_probe(activation):
        return Activation(activation)
    degree = _piecewise_degree(activation)
    return Activation(
        activation,
        smoothness=degree or _kink_order(activation),
        lipschitz=_steepest_slope(activation),
        shape=_shape(activation),
        piecewise_degree=degree,
    )


@cached(64)
def natural_scale(activation: str) -> Scale:
    """Find the scale of an activation's bend. A kink has no width, so it gets the default."""
    if not _can_probe(activation) or probe(activation).smoothness or not (own := _bend(activation)):
        return Scale()

    def unlikeness(name: str) -> tuple[float, float]:
        other = _bend(name) or own
        distance = round(float(np.linalg.norm(own.profile - other.profile)), 2)
        return distance, abs(math.log(own.width / other.width))

    nearest = min(_SPACINGS, key=unlikeness)
    stretch = float(f"{own.width / (_bend(nearest) or own).width:.3g}")
    return Scale(_SPACINGS[nearest] * stretch, stretch)


def is_ramp(activation: str) -> bool:
    """Say whether the activation is z above 0, and another multiple of z below."""
    return probe(activation).piecewise_degree == 1 and bool(_values(activation, np.ones(1)) == 1)


def straightest_point(activation: str) -> float:
    """Return an input near 0 around which the activation is most like a sloping line."""
    points = natural_scale(activation).stretch * np.add.outer([0, 1, -1, 2, -2], [-0.5, 0, 0.5])
    slopes = _slopes(activation, points)
    with np.errstate(all="ignore"):
        bends = abs(np.diff(slopes)).sum(1) / abs(slopes[:, 1])
    return float(points[np.nan_to_num(bends, nan=np.inf).argmin(), 1])


@torch.inference_mode(False)
def _can_probe(activation: str) -> bool:
    """Say whether probes work. A user's function may need float32, a GPU, or inputs near 0."""
    try:
        check_formula(activation, torch.float64, torch.device("cpu"))
        _slopes(activation, np.append(-_FAR, _FAR))
    except (InputError, ValueError, RuntimeError):
        return False
    return True


def _piecewise_degree(activation: str) -> int | None:
    """Return k if the activation is one multiple of |z|^k on each side of 0, and no polynomial."""
    z = np.logspace(-3, 4, 50)
    for degree in range(1, 9):
        right, left = (_values(activation, side) / side**degree for side in (z, -z))
        if all(np.allclose(ratios, ratios[0], 1e-12, 0) for ratios in (right, left)):
            return degree if not math.isclose(right[0], left[0]) else None
    return None


def _kink_order(activation: str) -> int | None:
    """Return which derivative, first or second, jumps. A jump does not shrink with the grid."""
    for order in 1, 2:
        z = _GRID / 3
        for _ in range(2):  # close in on the largest change
            changes = abs(np.diff(_slopes(activation, z), order)) / (z[1] - z[0]) ** (order - 1)
            coarse = changes.max()
            z = z[changes.argmax()] + (z[1] - z[0]) * np.linspace(-2.9, 4.1, 7 * 16 + 1)
        changes = abs(np.diff(_slopes(activation, z), order)) / (z[1] - z[0]) ** (order - 1)
        if changes.max() > 0.4 * coarse > 1e-6:
            return order
    return None


def _steepest_slope(activation: str) -> float | None:
    z = np.sinh(np.linspace(-10, 10, 20_000))
    slopes = abs(_slopes(activation, z))
    if np.isnan(slopes).any():
        return None
    near, steepest = slopes[abs(z) < 1000].max(), slopes.max()
    return math.inf if steepest > 1.1 * near else math.ceil(round(1000 * steepest, 6)) / 1000


def _shape(activation: str) -> Literal["heaviside-like", "relu-like", "neither"] | None:
    """Classify an activation's tails, up to an affine map, which the next layer absorbs."""
    ends = np.array([_values(activation, side * _FAR) for side in (-1, 1)])
    if not np.isfinite(ends).all():
        return None
    steps = np.diff(ends)  # on each side, from one distance to the next
    if abs(steps).max() < 0.05 * abs(ends[1, -1] - ends[0, -1]):
        return "heaviside-like"
    slope = steps[1, 1] / np.diff(_FAR)[1]
    beyond_ramp = steps - slope * np.outer([0, 1], np.diff(_FAR))
    return "relu-like" if abs(beyond_ramp).max() < 0.1 * abs(slope) else "neither"


@cached(64)
def _bend(activation: str) -> _Bend | None:
    """Measure an activation's bend. Its width is the second derivative's norm over the third's."""
    width, centre = 1.0, 0.0
    for _ in range(4):  # each grid fits the bend better
        z = centre + width * _GRID
        second = np.gradient(_slopes(activation, z), z)
        energy, roughness = second @ second, np.square(np.gradient(second, z)).sum()
        if not (0 < energy < math.inf and 1e-12 * energy < roughness < math.inf):
            return None
        width, centre = math.sqrt(energy / roughness), float(z @ second**2 / energy)
    return _Bend(width, abs(second) / math.sqrt(energy))


def _values(activation: str, z: Array) -> Array:
    return formula(activation)(torch.tensor(z, device="cpu")).detach().numpy()


@torch.inference_mode(False)
@torch.enable_grad()
def _slopes(activation: str, z: Array) -> Array:
    points = torch.tensor(z, device="cpu", requires_grad=True)
    return torch.autograd.grad(formula(activation)(points.clone()).sum(), points)[0].numpy()
