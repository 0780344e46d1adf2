"""Levenberg-Marquardt with variable projection, inside a norm ball.

The output layer is always the exact solution for the hidden layers, so a step moves only those.
With r the residual, J its Jacobian in the hidden parameters, and P the projection away from what
the output layer can absorb (Kaufman's approximation), the step d solves

    ((PJ)'(PJ) + penalties + damping * metric) d = -(PJ)' r - the penalties' gradient

PJ is formed before it is squared. It is smaller than J by the many digits that the output layer
cancels, which is why these normal equations lose none of them.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ratecli.nets import readout
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.formulas import formula
from ratecli.nets.losses import Loss, Units
from ratecli.nets.signals import affine, outer, with_ones

_FIRST_DAMPING = 1e-4
_PROBE = 0.1  # the fraction of a step at which its curvature is measured
_RETRIES = 8  # of a step, each with more damping
_STALLED = 1e-4  # a relative gain too small to continue for
_WORTH_HALVING = 192  # columns


class _Model(NamedTuple):
    """The objective near a solution, in the hidden parameters; gradient and Hessian are halved."""

    gradient: Tensor
    hessian: Tensor
    metric: Tensor
    jacobian: Tensor  # PJ


@dataclass(frozen=True)
class Solution:
    theta: Tensor
    penalty: Tensor | float
    features: Tensor  # as rows of the least-squares problem
    residual: Tensor
    readout: readout.Readout

    @cached_property
    def objective(self) -> float:
        """Return the loss plus penalty, or NaN for unusable layers. This waits for the device."""
        return (self.residual @ self.residual + self.penalty).item()


@dataclass(frozen=True)
class Levenberg:
    """A solver that lowers the loss plus weight_decay / 2 times the centred network's squared norm.

    Both terms are measured in standard units, though its networks are in the target's.
    """

    architecture: Architecture
    loss: Loss
    ball: Ball
    weight_decay: float = 0.0
    units: Units = Units()

    def train(self, start: Tensor, iterations: int, worth: float = _STALLED) -> Tensor:
        """Return the best parameters found from `start`; NaN if its hidden layers are unusable.

        It stops early once three steps in a row gain less than the fraction `worth`.
        """
        current = self.complete(start)
        if current is None or not current.objective < math.inf:
            return torch.full_like(start, math.nan)
        damping, stalled = _FIRST_DAMPING, 0
        for _ in range(iterations):
            better, damping = self._improve(current, damping)
            if better is None:
                break
            stalled = stalled + 1 if better.objective > (1 - worth) * current.objective else 0
            current = better
            if stalled == 3:
                break
        if (final := self.loss.final) is not self.loss:
            last = replace(self, loss=final).complete(current.theta)
            current = last if last and last.objective < math.inf else current
        return current.theta

    def refine(self, theta: Tensor, iterations: int) -> Tensor:
        """Lower a loss that is no sum of squares, by the least squares of its Newton steps."""
        x, damping = self.loss.x, _FIRST_DAMPING
        for iteration in range(iterations):
            output = self.architecture.output(theta, x)
            squares, measure = self.loss.newton(output, iteration)
            solver = replace(self, loss=squares)
            if (current := solver.complete(theta)) is None or not current.objective < math.inf:
                break
            moved, damping = solver._improve(current, min(damping, 1.0))
            for trial in filter(None, (moved, current)):
                if measure(self.architecture.output(trial.theta, x)) < measure(output):
                    theta = trial.theta
                    break
                damping *= 10
        return theta

    def complete(self, theta: Tensor) -> Solution | None:
        """Give these hidden layers their best output layer, if they leave room for one."""
        hidden, room = theta[: self._hidden_count], self.ball
        if room.norm == "l2":
            spare = room.bound**2 - hidden.square().sum().item()
            if not spare > 0:
                return None
            room = Ball("l2", math.sqrt(spare))
        else:
            theta = room.project(theta)
        features = self.loss.rows(
            self.loss.seen(self.architecture.feature_signals(theta, self.loss))
        )
        y = self.loss.observed
        shift = self.units.shift if self.weight_decay else 0.0
        solved = readout.solve(features, y, room, self.weight_decay / 2, shift)
        theta = torch.cat([theta[: self._hidden_count], solved.weights])
        residual = features @ solved.weights - y
        standard = self.architecture.to_standard(self.architecture.to_centred(theta), self.units)
        penalty = self._stiffness * standard.square().sum() if self.weight_decay else 0.0
        return Solution(theta, penalty, features, residual, solved)

    @property
    def _stiffness(self) -> float:
        """Return the penalty for each squared weight in standard units."""
        return self.weight_decay / 2 * self.units.scale**2

    @property
    def _hidden_count(self) -> int:
        return sum(rows * columns for rows, columns in self.architecture.shapes[:-1])

    def _improve(self, current: Solution, damping: float) -> tuple[Solution | None, float]:
        """Return a better solution, if more and more damping finds one, and the next damping."""
        model = self._model(current)
        for retry in range(1, _RETRIES + 1):
            factor, failed = torch.linalg.cholesky_ex(model.hessian + damping * model.metric)
            if not failed:
                step = torch.cholesky_solve(-model.gradient[:, None], factor)[:, 0]
                trial = self._move(current, step + self._bend(current, model, factor, step))
                if trial is not None and trial.objective < current.objective:
                    predicted = -(2 * model.gradient + model.hessian @ step) @ step
                    gain = ((current.objective - trial.objective) / predicted).clamp(0, 1).item()
                    return trial, damping * max(0.25, 1 - (2 * gain - 1) ** 3)  # Nielsen's rule
            damping *= 2**retry
        return None, damping

    def _move(self, current: Solution, step: Tensor) -> Solution | None:
        return self.complete(current.theta + pad(step, (0, self.architecture.width + 1)))

    def _bend(self, current: Solution, model: _Model, factor: Tensor, step: Tensor) -> Tensor:
        """Return the geodesic acceleration, a second-order term that follows a curved valley."""
        if (near := self._move(current, _PROBE * step)) is None:
            return torch.zeros_like(step)
        slope = (near.residual - current.residual) / _PROBE
        curvature = (slope - model.jacobian @ step) / _PROBE
        bend = torch.cholesky_solve(-(model.jacobian.T @ curvature)[:, None], factor)[:, 0]
        return bend.where(bend @ model.metric @ bend < step @ model.metric @ step, 0)

    def _model(self, current: Solution) -> _Model:
        solved, hidden = current.readout, current.theta[: self._hidden_count]
        traces = trace(self.architecture, current.theta, self.loss)
        jacobian = self.loss.rows(output_jacobian(traces))
        root = solved.stiffness.sqrt()
        basis = torch.linalg.qr(torch.cat([current.features, root.diag()])).Q
        projected = pad(jacobian, (0, 0, 0, len(root)))
        projected.addmm_(basis, basis[: len(jacobian)].T @ jacobian, alpha=-1)
        gradient = projected.T @ torch.cat([current.residual, solved.force / root])
        hessian = gram(projected)
        gradient += solved.multiplier * hidden
        hessian.diagonal().add_(solved.multiplier)
        if self.weight_decay:
            gradient += self._penalty @ hidden
            hessian += self._penalty
        metric, projected = step_metric(traces, hessian), projected[: len(jacobian)]
        if self.ball.norm == "linf" and (hidden.abs() >= self.ball.bound).any():
            free = (hidden.abs() < self.ball.bound) | (hidden * gradient > 0)
            coupled = (free & free[:, None]).fill_diagonal_(True)  # the rest stay on the box
            return _Model(gradient * free, hessian * coupled, metric * coupled, projected * free)
        return _Model(gradient, hessian, metric, projected)

    @cached_property
    def _penalty(self) -> Tensor:
        """Return the matrix of the L2 penalty as a quadratic form in the hidden parameters."""
        total = self._hidden_count + self.architecture.width + 1
        identity = self.loss.y.new_ones(total).diag()[: self._hidden_count]
        centring = self.architecture.to_centred(identity)
        return self._stiffness * centring @ centring.T


# How a network responds, point by point, to its hidden parameters.


class Trace(NamedTuple):
    """The signals of a hidden layer."""

    inputs: Tensor  # with the constant
    sums: Tensor  # before the activation
    effects: Tensor  # the derivative, in each sum, of what the loss sees of the output


def trace(architecture: Architecture, theta: Tensor, loss: Loss) -> list[Trace]:
    *layers, last = architecture.layers(theta)
    signal = loss.signals.inputs().requires_grad_()
    inputs, sums = [], []
    for layer in layers:
        inputs.append(with_ones(signal.detach()))
        sums.append(affine(layer, signal))
        signal = loss.signals.activated(formula(architecture.activation), sums[-1])
    effects = torch.autograd.grad(loss.seen(affine(last, signal)).sum(), sums)
    return [Trace(a, z.detach(), e) for a, z, e in zip(inputs, sums, effects, strict=True)]


def output_jacobian(traces: list[Trace]) -> Tensor:
    """Return the derivative of what is seen at each point in each hidden parameter."""
    return torch.hstack([outer(layer.inputs, layer.effects) for layer in traces])


def gram(matrix: Tensor) -> Tensor:
    """Return matrix' matrix. Halving the columns in turn computes little more than one triangle."""
    if matrix.shape[1] < _WORTH_HALVING:
        return matrix.T @ matrix
    left, right = matrix.chunk(2, dim=1)
    corner = left.T @ right
    return torch.vstack([torch.hstack([gram(left), corner]), torch.hstack([corner.T, gram(right)])])


def step_metric(traces: list[Trace], hessian: Tensor) -> Tensor:
    """Return the metric of steps: the mean square change of each neuron's sum where it bends.

    In the plain metric, steepening a narrow neuron about its centre looks like a huge step,
    and the solver takes several times the iterations.
    """
    blocks = []
    for (inputs, *_), (sums, *_), _ in traces:  # their values
        nearness = (1 + sums.square().clamp(max=1e12)) ** -2
        nearness = nearness / nearness.sum(0)
        moments = (inputs[:, :, None] * inputs[:, None, :]).permute(1, 2, 0) @ nearness
        block = moments.diag_embed().permute(0, 2, 1, 3).flatten(2).flatten(0, 1)
        block /= block.diagonal().mean()
        block.diagonal().add_(torch.finfo(block.dtype).eps ** 0.5)
        blocks.append(block)
    curvatures = hessian.diagonal().split([len(block) for block in blocks])
    floor = 1e-8 * hessian.diagonal().mean()
    scaled = ((c.mean() + floor) * block for c, block in zip(curvatures, blocks, strict=True))
    return torch.block_diag(*scaled)
