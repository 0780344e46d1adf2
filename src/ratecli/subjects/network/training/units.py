"""Standard units for a target, in which its own units and offset have no part in training."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ratecli.arrays import Array
from ratecli.networks.dense import Architecture

_DEVIATION = 0.5  # in standard units; the default rates and penalties suit it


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
