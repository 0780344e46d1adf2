"""An activation and a target of your own.

ratecli compare gelu examples/custom.py:serf --activation-smoothness inf
ratecli fit --against width --target examples/custom.py:runge --widths 4..16
"""

import numpy as np
import torch


def serf(z: torch.Tensor) -> torch.Tensor:
    """An activation works element by element, in torch operations."""
    return z * torch.erf(torch.nn.functional.softplus(z))


def runge(x: np.ndarray) -> np.ndarray:
    """A target maps n points of [0,1]^d, as an (n, d) array, to n values."""
    return 1 / (1 + 25 * np.sum((2 * x - 1) ** 2, axis=1))
