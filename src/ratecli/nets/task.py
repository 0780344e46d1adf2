"""A task is a setup on its device: where it will run, and its tensors there."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from ratecli import console
from ratecli.arrays import Array
from ratecli.errors import InputError, describe, flag
from ratecli.nets.balls import Ball
from ratecli.nets.cost import cost
from ratecli.nets.dense import Architecture, Network
from ratecli.nets.devices import DTYPES, choose_device
from ratecli.nets.formulas import check_formula
from ratecli.nets.losses import Loss, Units
from ratecli.nets.setup import Setup
from ratecli.nets.solvers import solver_of


@dataclass(frozen=True)
class Task(Setup):
    @classmethod
    def of(cls, setup: Setup) -> Self:
        return cls(setup.points, setup.model, setup.training, setup.seed)

    def at_depth(self, depth: int) -> "Task":
        if depth == self.model.depth:
            return self
        return self._other_depths.setdefault(depth, self.changed(depth=depth))

    @cached_property
    def _other_depths(self) -> dict[int, "Task"]:
        return {}

    @cached_property
    def architecture(self) -> Architecture:
        model = self.model
        shape = self.points.dim, model.width, model.depth
        return Architecture(*shape, model.activation, model.truncate, classes=self.points.classes)

    @cached_property
    def ball(self) -> Ball:
        return Ball.of(self.model)

    @cached_property
    def units(self) -> Units:
        """`--init torch` reproduces a plain set-up, which takes a target's values as they are."""
        plain = self.training.init == "torch" and not self.points.has_arbitrary_units
        return Units() if plain else self._stated_loss.units()

    @cached_property
    def loss(self) -> Loss:
        return self._stated_loss.converted(self.tensor, Units())

    @cached_property
    def standard_loss(self) -> Loss:
        return self._stated_loss.converted(self.tensor, self.units)

    @cached_property
    def _stated_loss(self) -> Loss:
        if self.training.batch_size:
            return self.points.for_batches()
        return self.points.condensed(self.coefficients) if self.is_condensed else self.points.loss()

    def tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, dtype=DTYPES[self.training.dtype], device=self.training.device)

    def in_target_units(self, theta: Tensor) -> Tensor:
        return self.architecture.to_target(theta, self.units)

    def network(self, theta: Tensor) -> Network:
        return Network(self.architecture, self.ball.enclose(theta))

    def score(self, theta: Tensor) -> float:
        """Score a candidate: lower is better, and inf has diverged."""
        return self.points.score(self.network(theta)) if theta.isfinite().all() else math.inf


def device_and_engine(setup: Setup) -> dict[str, str]:
    """Return each with `auto` resolved, and refuse now what would fail later."""
    solver, training = solver_of(setup), setup.training
    device, dtype = training.device, DTYPES[training.dtype]
    if device == "auto" and cost(setup).is_small:
        device = "cpu"
    device = choose_device(device, training.dtype, solver.factorises)
    obstacle = solver.fused_obstacle(setup.changed(device=device))
    if obstacle and (training.device, training.engine) == ("auto", "fused"):
        return device_and_engine(setup.changed(device="cpu"))
    check_formula(setup.model.activation, dtype, torch.device(device))
    if training.engine == "torch":
        return {"device": device, "engine": "torch"}
    failure = None if obstacle else _loading_failure(setup, torch.device(device))
    if (obstacle or failure) and training.engine == "fused":
        raise InputError(f"{flag.engine} fused {obstacle or failure}. Use {flag.engine} torch.")
    if failure:
        console.note(f"warning: The fused engine {failure}, so torch's will train.", quiet=False)
    return {"device": device, "engine": "torch" if obstacle or failure else "fused"}


def _loading_failure(setup: Setup, device: torch.device) -> str | None:
    try:
        if device.type == "cpu":
            import ratecli.nets.simd.engine  # noqa: F401
        else:
            from ratecli.nets.cuda.engine import check

            check(setup.points.dim, setup.model.activation, DTYPES[setup.training.dtype], device)
    except Exception as error:  # a compiler fails in many ways
        library = "llvmlite" if device.type == "cpu" else "Triton"
        return f"needs {library}, which failed here ({describe(error)})"
    return None
