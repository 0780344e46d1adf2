"""The built-in activations: all that is known of each, in one record."""

from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Literal


@dataclass(frozen=True)
class Activation:
    """What is known of an activation; None means unknown.

    `formula` names its torch function as module:name, so that reading this loads no torch.
    `fused` says that nets/simd/formulas.py has it too.
    `smoothness` is the largest k for which the k-th weak derivative is locally bounded.
    `lipschitz` is its steepest slope, rounded up.
    `shape` is the case of the paper's Assumption 3.3 that holds. (tanh is Heaviside-like as
    (1 + tanh) / 2, which the next layer absorbs.)
    A user's own gets the same record from `nets/formulas.py`.
    """

    name: str
    formula: str = ""
    smoothness: float | None = None
    lipschitz: float | None = None
    shape: Literal["heaviside-like", "relu-like", "neither"] | None = None
    piecewise_degree: int | None = None
    fused: bool = False

    @property
    def assumptions(self) -> dict[str, bool | None]:
        """Say which of the paper's assumptions hold: smooth, Lipschitz, and of either shape."""
        return {
            "3.1": None if self.smoothness is None else self.smoothness == inf,
            "3.2": None if self.lipschitz is None else self.lipschitz < inf,
            "3.3": None if self.shape is None else self.shape != "neither",
        }


_TORCH, _OWN = "torch.nn.functional", "ratecli.nets.formulas"
_Fused = partial(Activation, fused=True)

ACTIVATIONS = {
    activation.name: activation
    for activation in (
        _Fused("relu", "torch:relu", 1, 1, "relu-like", piecewise_degree=1),
        _Fused("leaky_relu", f"{_OWN}:leaky_relu", 1, 1, "neither", piecewise_degree=1),
        _Fused("relu2", f"{_OWN}:relu2", 2, inf, "neither", piecewise_degree=2),
        _Fused("elu", f"{_TORCH}:elu", 2, 1, "relu-like"),
        _Fused("gelu", f"{_OWN}:gelu", inf, 1.129, "relu-like"),
        _Fused("silu", f"{_TORCH}:silu", inf, 1.1, "relu-like"),
        _Fused("softplus", f"{_OWN}:softplus", inf, 1, "relu-like"),
        _Fused("tanh", "torch:tanh", inf, 1, "heaviside-like"),
        _Fused("sigmoid", "torch:sigmoid", inf, 0.25, "heaviside-like"),
        _Fused("mish", f"{_TORCH}:mish", inf, 1.089, "relu-like"),
        _Fused("sin", "torch:sin", inf, 1, "neither"),
        _Fused("gaussian", f"{_OWN}:gaussian", inf, 0.858, "neither"),
    )
}
LEAK = 0.01  # the slope of leaky_relu below zero


def properties(name: str) -> Activation:
    """Return what is known of a built-in activation. A user's own gets an empty record."""
    return ACTIVATIONS.get(name, Activation(name))
