"""The paper's two network classes, as balls around zero in parameter space."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ratecli.settings.curve import Model


@dataclass(frozen=True)
class Ball:
    """The networks whose weights and biases together are within `bound` in `norm`, if any."""

    norm: str = "none"  # or linf, or l2
    bound: float = math.inf

    @classmethod
    def of(cls, model: Model) -> "Ball":
        return cls() if model.norm == "none" else cls(model.norm, model.bound)

    def project(self, theta: Tensor) -> Tensor:
        """Return the nearest point of the ball to each vector in `theta`, up to rounding."""
        if self.norm == "l2":
            return theta * (self.bound / theta.norm(dim=-1, keepdim=True)).clamp(max=1)
        limit = min(self.bound, torch.finfo(theta.dtype).max)
        return theta.clamp(-limit, limit)

    def enclose(self, theta: Tensor) -> Tensor:
        """Project one vector, then shrink it until no rounding leaves it outside."""
        theta = self.project(in_float64(theta)).to(theta)  # tiny squares underflow in float32
        while self.size(theta) > self.bound:
            theta = torch.nextafter(theta, torch.zeros_like(theta))
        return theta

    def share(self, fraction: float, parts: int) -> "Ball":
        """Return the ball for each of several parts that together take a fraction of this one."""
        if self.norm != "l2":
            return self  # where one weight takes nothing from another
        return Ball("l2", fraction * self.bound / math.sqrt(parts))

    def size(self, theta: Tensor) -> float:
        order = 2 if self.norm == "l2" else math.inf
        return torch.linalg.vector_norm(in_float64(theta), order).item()


def norms(theta: Tensor) -> dict[str, float]:
    return {norm: Ball(norm).size(theta) for norm in ("linf", "l2")}


def in_float64(tensor: Tensor) -> Tensor:
    """Convert a tensor on its own device, unless that is MPS, which has no float64."""
    return (tensor.cpu() if tensor.is_mps else tensor).double()
