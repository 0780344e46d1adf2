"""What a solver lowers."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ratecli.arrays import Array
from ratecli.nets.dense import Architecture

_DEVIATION = 0.5  # in standard units; the default rates and penalties suit it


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


# Standard units for a target, in which its own units and offset have no part in training.


@dataclass(frozen=True)
class Units:
    """A value in the target's units is `scale` times the standard one, plus `shift`."""

    scale: float = 1.0
    shift: float = 0.0

    @classmethod
    def of(cls, y: Array) -> "Units":
        return cls(float(y.std() / _DEVIATION or abs(y.mean()) or 1), float(y.mean()))

    def to_target(self, architecture: Architecture, theta: Tensor) -> Tensor:
        """The same networks, with their outputs in the target's units."""
        hidden, weights, bias = _split(architecture, theta)
        return torch.cat([hidden, self.scale * weights, self.scale * bias + self.shift], dim=-1)

    def to_standard(self, architecture: Architecture, theta: Tensor) -> Tensor:
        hidden, weights, bias = _split(architecture, theta)
        return torch.cat([hidden, weights / self.scale, (bias - self.shift) / self.scale], dim=-1)


def _split(architecture: Architecture, theta: Tensor) -> tuple[Tensor, ...]:
    return theta.tensor_split([-architecture.width - 1, -1], dim=-1)
