"""The few directions in which a target varies, found from its samples.

A function g(Ux) is as easy to learn as g, once U is known, and U has so few numbers that learning
them costs no rate. A first fit in all the inputs gives the directions of its largest gradients.
Gauss-Newton steps then move them, with g fitted anew at each. Every activation gets the same ones.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from numpy.random import Generator
from torch import Tensor

from ratecli.nets import readout
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, affine, join, with_ones
from ratecli.nets.losses import Loss
from ratecli.nets.starts import hyperplanes

MOST_DIRECTIONS = 2
_FIRST_WIDTH = 96  # of the fit in all the inputs
_FIRST_SAMPLES = 4096  # of that fit, and of most steps too
_WIDTHS = 6, 6, 6, 12, 12, 24  # of g in each step, for one direction; for two, 4 times these
_SAMPLES_PER_NEURON = 8
_OUTSIDE = 8  # samples, beyond each end of a projection's range. The tails are too thin to resolve


@dataclass(frozen=True)
class Projection:
    """An affine map of the inputs to fewer, with nearly all the samples in the unit cube."""

    layer: Tensor  # (dim + 1, directions)

    @classmethod
    def along(cls, directions: Tensor, x: Tensor) -> Self:
        ordered, outside = (x @ directions).sort(0).values, min(_OUTSIDE, len(x) // 20)
        low, high = ordered[outside], ordered[-1 - outside]
        return cls(torch.vstack([directions, -low]) / (high - low).clamp(min=1e-9))

    @property
    def dim(self) -> int:
        return self.layer.shape[1]

    def of(self, loss: Loss) -> Loss:
        return replace(loss, x=affine(self.layer, loss.x))

    def before(self, architecture: Architecture, theta: Tensor) -> Tensor:
        """Turn a network of the projected inputs into the equal network of all the inputs."""
        first, *rest = architecture.layers(theta)
        whole = self.layer @ first[:-1]
        whole[-1] += first[-1]
        return join([whole, *rest])


def projections(loss: Loss, rng: Generator) -> list[Projection]:
    """Find projections to one direction and to two, where those are fewer than the inputs."""
    if (dim := loss.x.shape[1]) == 1:
        return []
    _, gradients = _pilot(few := next(loss.parts(_FIRST_SAMPLES)), _FIRST_WIDTH, rng)
    ranked = torch.linalg.eigh(gradients.T @ gradients).eigenvectors.flip(1)
    found = []
    for count in range(1, min(MOST_DIRECTIONS + 1, dim)):
        directions = ranked[:, :count]
        for width in _WIDTHS:
            directions = _turned(few, directions, width, rng)
        directions = _turned(loss, directions, _WIDTHS[-1], rng)  # from so near, one step will do
        found.append(Projection.along(directions, loss.x))
    return found


def _turned(loss: Loss, directions: Tensor, width: int, rng: Generator) -> Tensor:
    """Improve the directions U by one Gauss-Newton step.

    Turning U by V changes g(Ux) by grad g . Vx, so V is part of one linear fit with g.
    """
    count, projection = directions.shape[1], Projection.along(directions, loss.x)
    features, gradients = _pilot(projection.of(loss), width * count**2, rng)
    gradients *= projection.layer[:-1].norm(dim=0)
    others = torch.linalg.qr(directions, mode="complete").Q[:, count:]
    turns = (((loss.x - 0.5) @ others)[:, :, None] * gradients[:, None, :]).flatten(1)
    turn = _fit(loss, torch.hstack([turns, features]))[: turns.shape[1]].view(-1, count)
    return torch.linalg.qr(directions + others @ turn).Q


def _pilot(loss: Loss, width: int, rng: Generator) -> tuple[Tensor, Tensor]:
    """Fit a small tanh network, and return its features and its gradients at the samples."""
    dim, width = loss.x.shape[1], max(1, min(width, len(loss.y) // _SAMPLES_PER_NEURON))
    layer = loss.x.new_tensor(hyperplanes(dim, width, rng)) * max(1.5, 0.5 * width ** (1 / dim))
    features = with_ones(torch.tanh(affine(layer, loss.x)))
    weights = _fit(loss, features)[:-1]
    return features, ((1 - features[:, :-1] ** 2) * weights) @ layer[:-1].T


def _fit(loss: Loss, columns: Tensor) -> Tensor:
    """Fit the columns with just enough ridge to keep gradients tame where samples are sparse."""
    ridge = math.sqrt(torch.finfo(columns.dtype).eps) * loss.weights.sum().item()
    return readout.solve(
        loss.rows(columns), loss.observed, Ball(), ridge, loss.y.mean().item()
    ).weights
