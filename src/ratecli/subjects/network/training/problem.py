"""What a solver lowers."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Problem:
    """Weighted least squares at points, and optionally in difference quotients between them.

    Without `steps`, x is (n, dim) and the loss is the sum of weights * (output - y)^2. With them,
    x stacks the n points and then their neighbours `steps[k]` away along each axis k, and the
    squared quotients of the residual join the loss, which becomes the H1 norm. Unlike a derivative,
    a quotient moves smoothly as a ReLU's kink passes, so it tells the solver where to put the kink.
    """

    x: Tensor
    y: Tensor
    weights: Tensor  # (n,), summing to 1
    steps: Tensor | None = None  # (dim, n)
    worst_case: bool = False  # lower the largest residual instead

    @classmethod
    def unweighted(cls, x: Tensor, y: Tensor) -> "Problem":
        return cls(x, y, torch.full_like(y, 1 / len(y)))

    @property
    def is_plain(self) -> bool:
        return self.steps is None and not self.worst_case

    def rows(self, columns: Tensor) -> Tensor:
        """The linear map from values at x, (len(x), k), to the terms whose squares are summed."""
        blocks = columns.unflatten(0, (-1, len(self.weights)))
        if self.steps is not None:
            blocks = torch.cat([blocks[:1], (blocks[1:] - blocks[:1]) / self.steps[..., None]])
        return (blocks * self.weights.sqrt()[:, None]).flatten(0, 1)

    def loss(self, output: Tensor) -> float:
        """The squared error of one network's output at x."""
        residual = output - self.y
        if self.worst_case:
            return residual.abs().max().square().item()
        return self.rows(residual[:, None]).square().sum().item()
