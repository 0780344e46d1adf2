"""An activation, a target, an optimizer and inputs of your own.

ratecli compare gelu examples/custom.py:serf --activation-smoothness inf
ratecli fit --against width --target examples/custom.py:runge --widths 4..16
ratecli fit --solver examples/custom.py:rmsprop
ratecli fit --inputs examples/custom.py:curve --activation tanh
"""

import numpy as np
import torch


def serf(z: torch.Tensor) -> torch.Tensor:
    """An activation works element by element, in torch operations."""
    return z * torch.erf(torch.nn.functional.softplus(z))


def runge(x: np.ndarray) -> np.ndarray:
    """A target maps n points of [0,1]^d, as an (n, d) array, to n values."""
    return 1 / (1 + 25 * np.sum((2 * x - 1) ** 2, axis=1))


def rmsprop(parameters: list[torch.Tensor], lr: float) -> torch.optim.Optimizer:
    """A solver returns a torch optimizer. ratecli tunes lr, and lowers it along a cosine."""
    return torch.optim.RMSprop(parameters, lr=lr)


def curve(n: int, rng: np.random.Generator) -> np.ndarray:
    """A sampler draws n points of the unit cube with rng. These lie on a curve in 20 dimensions."""
    t, axes = rng.random((n, 1)), np.arange(20)
    return 0.5 + 0.25 * np.cos(np.pi / 2 * (1 + axes % 4) * t + axes)
