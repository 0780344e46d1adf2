"""Linear least squares inside a norm ball: how the output layer is solved.

The features of smooth neurons are nearly dependent, so an exact fit forms no normal equations.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ratecli.nets.balls import Ball

_GAP = 1e-4  # the box solution's loss is within this fraction of the least
_INTERIOR_STEPS = 50


@dataclass(frozen=True)
class Readout:
    """The weights a that solve A'(A a - b) + force = 0.

    `force` is the pull of the penalty and the bound on each weight, and `stiffness` is its
    derivative, which says how a would respond to a change in A.
    """

    weights: Tensor
    force: Tensor
    stiffness: Tensor
    multiplier: float = 0.0  # of the Euclidean bound


def solve(
    features: Tensor, y: Tensor, ball: Ball, ridge: float = 0.0, shift: float = 0.0
) -> Readout:
    """Minimise |features a - y|^2 + ridge |a - (0, ..., 0, shift)|^2 over the ball, or give NaN."""
    count = features.shape[1]
    # A weight costs its rounding error, whatever else it costs.
    limits = torch.finfo(y.dtype)
    penalty = (ridge + (limits.eps * features.norm()).square().clamp(min=limits.tiny)).expand(count)
    pull = pad(penalty[:1] * shift, (count - 1, 0))
    reduced = _triangle(features, y, penalty, pull)
    r, c, unreachable = reduced[:count, :count], reduced[:count, count], reduced[count, count] ** 2
    weights = _back_substitute(reduced)
    if ball.norm == "none" or not ball.size(weights) > ball.bound:
        return Readout(weights, penalty * weights - pull, penalty)
    if ball.norm == "l2":
        weights, multiplier = _shrink(r, c, ball.bound, order=2)
        force = (penalty + multiplier) * weights - pull
        return Readout(weights, force, penalty + multiplier, multiplier)
    weights, force, stiffness = _box(r, c, unreachable, ball.bound)
    return Readout(weights, force + penalty * weights - pull, stiffness + penalty)


def solve_each(features: Tensor, columns: Tensor, ball: Ball, ridge: float) -> list[Tensor]:
    """Return the weights of `solve` for each column of values, factorising the features once."""
    count = features.shape[1]
    reduced = torch.linalg.qr(torch.hstack([features, columns]), mode="r").R
    return [solve(reduced[:, :count], y, ball, ridge).weights for y in reduced[:, count:].T]


def cross_validated(features: Tensor, y: Tensor) -> Tensor:
    """Fit y's columns by ridge regression, with the ridge of generalised cross-validation.

    No ridge is light, for Adam's sake, so the normal equations lose nothing in float64. They are
    formed on the device, and are small enough to be solved fastest on the host.
    """
    count, both = features.shape[1], torch.hstack([features, y])
    products = (both.T @ both).cpu().numpy()
    if not np.isfinite(products).all():
        return y.new_zeros(count, y.shape[1])
    squares, basis = np.linalg.eigh(products[:count, :count])
    squares, parts = squares.clip(0), basis.T @ products[:count, count:]
    inverses = 1 / (squares + np.logspace(0, 6, 13)[:, None])
    explained = (inverses * (2 - squares * inverses)) @ np.square(parts).sum(1)
    spare = (len(y) - 1.4 * inverses @ squares).clip(1)  # 1.4 curbs its habit of overfitting
    best = np.argmin((products[count:, count:].trace() - explained) / spare**2)
    return y.new_tensor(basis @ (inverses[best, :, None] * parts))


def _triangle(matrix: Tensor, y: Tensor, stiffness: Tensor, pull: Tensor) -> Tensor:
    """Return R from the QR of [matrix, y; sqrt(stiffness), pull / sqrt(stiffness)]."""
    root = stiffness.sqrt()
    blocks = torch.column_stack([matrix, y]), torch.column_stack([root.diag(), pull / root])
    return torch.linalg.qr(torch.cat(blocks), mode="r").R


def _back_substitute(reduced: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(reduced[:-1, :-1], reduced[:-1, -1:], upper=True)[:, 0]


def _shrink(r: Tensor, c: Tensor, bound: float, order: float) -> tuple[Tensor, float]:
    """Return the ridge solution within the bound that has the least ridge, and that ridge."""
    u, s, vt = torch.linalg.svd(r)
    pull = (s * (u.T @ c))[:, None]
    high = math.log(2 * pull.norm().item() / bound)
    low = high - 1.5 * -math.log(torch.finfo(r.dtype).eps ** 2)
    for _ in range(5 if order == 2 else 1):
        logs = torch.linspace(low, high, 64, dtype=r.dtype, device=r.device)
        solutions = vt.T @ (pull / (s[:, None] ** 2 + logs.exp()))
        outside = ~(torch.linalg.vector_norm(solutions, order, dim=0) <= bound)
        first = min(63, int((outside * torch.arange(1, 65, device=r.device)).max()))
        low, high = logs[max(first - 1, 0)].item(), logs[first].item()
    return solutions[:, first], math.exp(high)


def _box(r: Tensor, c: Tensor, unreachable: Tensor, bound: float) -> tuple[Tensor, Tensor, Tensor]:
    """Minimise |r a - c|^2 with every |a_j| <= bound, by a primal-dual interior-point method."""
    weights, _ = _shrink(r, c, 0.9 * bound, order=math.inf)
    sides = r.new_tensor([[1.0], [-1.0]])  # the lower face, then the upper
    slack = bound + sides * weights
    dual = ((r @ weights - c).square().sum() / slack.numel()) / slack
    infeasibility = 1.0
    for _ in range(_INTERIOR_STEPS):
        residual, gap = c - r @ weights, (dual * slack).sum()
        if 2 * gap <= _GAP * (residual @ residual + unreachable) and infeasibility < 1e-2:
            break
        aim = 0.1 * gap / slack.numel() / slack
        step = _back_substitute(_triangle(r, residual, (dual / slack).sum(0), (sides * aim).sum(0)))
        slack_step = sides * step
        dual_step = aim - dual - dual * slack_step / slack
        reach = torch.cat([-slack_step / slack, -dual_step / dual]).max().item()
        if not math.isfinite(reach):
            break
        length = 0.99 / max(reach, 0.99)
        weights, slack = weights + length * step, slack + length * slack_step
        dual = dual + length * dual_step
        infeasibility *= 1 - length
    return weights.clamp(-bound, bound), -(sides * dual).sum(0), (dual / slack).sum(0)
