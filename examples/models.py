"""Models of your own, for --model. Each function is told the settings that it has arguments for.

ratecli compare examples/models.py:Residual examples/models.py:Neighbours kernel
ratecli compare --model examples/models.py:Residual --activation tanh --vary blocks=1,3
"""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import nn


def plain(dim: int, width: int) -> nn.Module:
    """The network that --init torch trains."""
    return nn.Sequential(nn.Linear(dim, width), nn.GELU(), nn.Linear(width, 1))


class Residual(nn.Module):
    def __init__(
        self, dim: int, width: int = 32, activation: str = "gelu", blocks: int = 1
    ) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(dim, width), nn.Linear(width, 1)
        self.blocks = nn.ModuleList(nn.Linear(width, width) for _ in range(blocks))
        self.activate = getattr(nn.functional, activation)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden = self.first(2 * x - 1)
        for block in self.blocks:
            hidden = hidden + self.activate(block(self.activate(hidden)))
        return self.last(hidden)


class Neighbours:
    """The mean of the nearest sqrt(n) points. Any scikit-learn regressor would do as well."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> None:
        self.tree, self.y = KDTree(x), y

    def predict(self, x: np.ndarray) -> np.ndarray:
        _, nearest = self.tree.query(x, k=round(len(self.y) ** 0.5))
        return self.y[nearest].reshape(len(x), -1).mean(axis=1)
