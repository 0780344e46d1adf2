"""The paper's two network classes, as balls around zero in parameter space."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ratecli.settings.curve import Model


@dataclass(frozen=True)
class Ball:
    """All weights and biases together, within `bound` in `norm`. No norm has no bound."""

    norm: str = "none"  # or linf, or l2
    bound: float = math.inf

    @classmethod
    def of(cls, model: Model) -> "Ball":
        return cls() if model.norm == "none" else cls(model.norm, model.bound)

    def project(self, theta: Tensor) -> Tensor:
        """The nearest point of the ball to each vector in `theta`, up to rounding."""
        if self.norm == "l2":
            return theta * (self.bound / theta.norm(dim=-1, keepdim=True)).clamp(max=1)
        limit = min(self.bound, torch.finfo(theta.dtype).max)
        return theta.clamp(-limit, limit)

    def enclose(self, theta: Tensor) -> Tensor:
        """Project one vector, then shrink it until no rounding leaves it outside."""
        theta = self.project(theta.cpu().double()).to(theta)  # tiny squares underflow in float32
        while self.size(theta) > self.bound:
            theta = torch.nextafter(theta, torch.zeros_like(theta))
        return theta

    def share(self, fraction: float, parts: int) -> "Ball":
        """The ball for each of several parts that together may take a fraction of this one."""
        if self.norm != "l2":
            return self  # where one weight takes nothing from another
        return Ball("l2", fraction * self.bound / math.sqrt(parts))

    def size(self, theta: Tensor) -> float:
        return norms(theta)["l2" if self.norm == "l2" else "linf"]


def norms(theta: Tensor) -> dict[str, float]:
    exact = theta.cpu().double()
    return {"linf": exact.abs().max().item(), "l2": exact.norm().item()}
