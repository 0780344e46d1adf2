"""Train a user's torch module, with the tuning and the checks of our own networks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import Array
from ratecli.errors import InputError
from ratecli.nets.adam import Candidate
from ratecli.nets.balls import Ball, norms
from ratecli.nets.devices import DTYPES
from ratecli.nets.losses import Loss, Units
from ratecli.nets.optimizers import descend
from ratecli.nets.search import TOUCHING
from ratecli.nets.setup import Setup
from ratecli.nets.signals import hessians
from ratecli.nets.solvers.adam import AdamSolver
from ratecli.nets.tuning import BLOWN_UP, Train, Tuner, Winner
from ratecli.problems.base import Split
from ratecli.subjects.learner import Fitted
from ratecli.subjects.maker import Maker

_ROUNDINGS = 100
_POINTS_AT_ONCE = 8192


def _cast(part: Tensor, dtype: torch.dtype) -> Tensor:
    """`Module.to` would drop the imaginary parts."""
    if part.is_complex():
        return part.to(dtype.to_complex())
    return part.to(dtype) if part.is_floating_point() else part


def _flattened(parts: Sequence[Tensor]) -> Tensor:
    reals = (torch.view_as_real(p.resolve_conj()) if p.is_complex() else p for p in parts)
    return torch.cat([part.flatten() for part in reals])


def standard_output(y: Tensor, classes: int, limit: float | None, units: Units) -> Tensor:
    """Shape a module's output. For two classes, one number is the log odds of the second."""
    y = y.reshape(len(y), -1)
    if classes:
        return y if y.shape[1] > 1 else torch.cat([torch.zeros_like(y), y], dim=1)
    if limit:
        y = y.clamp(*((end - units.shift) / units.scale for end in (-limit, limit)))
    return y[:, 0]


class Trainable:
    """A module's numbers are views of one vector, `state`: its parameters, then its buffers."""

    def __init__(self, module: torch.nn.Module, setup: Setup, maker: Maker) -> None:
        self.maker, self.limit, self.units = maker, setup.model.truncate, Units()
        self.classes, dtype = setup.points.classes, DTYPES[setup.training.dtype]
        self._kind: dict[str, Any] = {"dtype": dtype, "device": setup.training.device}
        self.module = module._apply(lambda part: _cast(part, dtype)).to(setup.training.device)
        example, self._input = setup.points.example, dtype
        try:
            self.predict(example)  # which also shapes a lazy module
        except InputError:
            if example.dtype.kind not in "iu":
                raise
            self._input = torch.long  # as an embedding takes them
            self.predict(example)
        trained = (p for p in module.parameters() if p.requires_grad)
        self.parameters = sorted(trained, key=lambda p: not p.is_complex())  # to keep pairs aligned
        if not self.parameters:
            raise InputError(f"The model {maker.reference} has nothing to train. Give it a layer.")
        parts = [*self.parameters, *(b for b in module.buffers() if b.is_floating_point())]
        self.state = _flattened([part.detach() for part in parts])
        lengths = [part.numel() * (1 + part.is_complex()) for part in parts]
        for part, view in zip(parts, self.state.split(lengths), strict=True):
            own = torch.view_as_complex(view.view(-1, 2)) if part.is_complex() else view
            part.data = own.view(part.shape)
        self.count = sum(lengths[: len(self.parameters)])
        self.theta = self.state[: self.count]

    def at(self, state: Tensor) -> "Trainable":
        self.state.copy_(state)
        return self

    def tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, **self._kind)

    def output(self, x: Tensor) -> Tensor:
        """Return it in standard units. The module gets a copy of x, which it may alter."""
        wanted = f"(n, {self.classes}) log odds" if self.classes else "n numbers"
        shape = f"It must map a tensor of shape (n, {', '.join(map(str, x.shape[1:]))}) to {wanted}"
        with self.maker.blamed(f"on {len(x):,} points", shape):
            y = self.module(x.to(self._input, copy=True))
        shapes: list[tuple[int, ...]] = [(len(x), self.classes)] if self.classes else []
        shapes += [(len(x),), (len(x), 1)] if self.classes <= 2 else []
        if getattr(y, "shape", None) not in shapes or y.is_complex():
            found = (
                f"{y.dtype} of the shape {tuple(y.shape)}"
                if isinstance(y, Tensor)
                else type(y).__name__
            )
            raise InputError(
                f"The model {self.maker.reference} gave {found} for {len(x):,} points. {shape}."
            )
        return standard_output(y, self.classes, self.limit, self.units)

    def predict(self, x: Array) -> Array:
        self.module.eval()
        with torch.no_grad():
            y = torch.cat([self.output(part) for part in self.tensor(x).split(_POINTS_AT_ONCE)])
        return y.cpu().double().numpy() * self.units.scale + self.units.shift

    def slopes(self, x: Array) -> Array:
        self.module.eval()
        points = self.tensor(x).requires_grad_()
        (slopes,) = torch.autograd.grad(self.output(points).sum(), points)
        return slopes.cpu().double().numpy() * self.units.scale

    def curvatures(self, x: Array) -> Array:
        self.module.eval()
        parts = (hessians(self.output, part) for part in self.tensor(x).split(_POINTS_AT_ONCE))
        return torch.cat(list(parts)).cpu().double().numpy() * self.units.scale

    def fitted(self, **fields: Any) -> Fitted:
        return Fitted(
            self.module.eval(),
            self.predict,
            gradient=self.slopes,
            hessian=self.curvatures,
            **fields,
        )


class _Training:
    def __init__(self, setup: Setup, maker: Maker) -> None:
        self.points, self.ball = setup.points, Ball.of(setup.model)
        self.model = model = Trainable(maker.make(setup), setup, maker)
        self.first, batch = model.state.clone(), setup.training.batch_size
        stated = self.points.for_batches() if batch else self.points.loss(plain=True)
        if setup.points.has_arbitrary_units:  # a target's stay as they are, as under --init torch
            model.units = stated.units()
        loss = stated.converted(model.tensor, model.units)
        self.loss = loss.in_batches(batch)
        first = self._objective(self.loss.batch(0), 1).item()
        self.most_loss = BLOWN_UP * max(first, loss.of_zero, 1e-12)

    def by(self, solver: str) -> Train:
        return lambda candidates, steps, start: [
            self._descend(solver, one, steps, self.first if start is None else start)
            for one in candidates
        ]

    def score(self, state: Tensor) -> float:
        return self.points.score(self.model.at(state)) if state.isfinite().all() else math.inf

    def _objective(self, loss: Loss, progress: float) -> Tensor:
        return loss.objective(lambda x: self.model.output(x)[..., None], progress).sum()

    @torch.enable_grad()
    def _gradient(self, loss: Loss, progress: float) -> tuple[Tensor, Tensor]:
        """Return the loss and its gradient. Plain squares are quicker to differentiate by hand."""
        with self.model.maker.blamed("to give its gradient"):
            if loss.is_plain:
                output = self.model.output(loss.x)
                pull = (misfit := output.detach() - loss.y) * (2 * loss.weights)
                value = misfit @ pull / 2
            else:
                value, pull = (output := self._objective(loss, progress)).detach(), None
            parts = torch.autograd.grad(output, self.model.parameters, pull, materialize_grads=True)
        return value, _flattened(parts)

    def _descend(self, solver: str, candidate: Candidate, steps: int, start: Tensor) -> Tensor:
        """A run that diverges gives a state that is not finite."""
        model, theta, project = self.model.at(start), self.model.theta, self.ball.project
        shapes = [(*p.shape, 2) if p.is_complex() else p.shape for p in model.parameters]

        def objective(step: int) -> tuple[Tensor, Tensor]:
            return self._gradient(self.loss.batch(step), step / steps)

        model.module.train()
        theta.copy_(project(theta))
        descend(solver, theta, shapes, objective, project, candidate, steps)
        state, last = model.state.clone(), self._objective(self.loss.batch(0), 1).item()
        return state if last <= self.most_loss else state * math.nan


def train_module(setup: Setup, split: Split, maker: Maker, checked: bool) -> Fitted | None:
    training = _Training(setup, maker)
    model, tuner = training.model, Tuner(setup, training.by(setup.training.solver), training.score)
    if (winner := tuner.tune()) is None:
        return None

    def error_of_best(others: list[Tensor]) -> float | None:
        error = split.error(model.at(min([winner.theta, *others], key=training.score)))
        return error if 0 < error < math.inf else None

    evidence = _evidence(setup, split, winner, model.count)
    if checked:
        further = tuner.further(winner, AdamSolver().check_steps(setup), training.by)
        evidence["retrained_error"] = error_of_best(further)
    if training.ball.size(winner.theta[: model.count]) >= TOUCHING * training.ball.bound:
        training.ball, again = Ball(), [Candidate(winner.lr or 0, winner.weight_decay)]
        evidence["unbounded_error"] = error_of_best(tuner.train(again, setup.training.steps, None))
    state = winner.theta.cpu().numpy().astype("<f8").tobytes()
    return model.at(winner.theta).fitted(evidence=evidence, state=state)


def restore_module(setup: Setup, maker: Maker, state: bytes) -> Fitted:
    model = _Training(setup, maker).model
    model.at(model.tensor(np.frombuffer(state, "<f8")))
    for part in *model.module.parameters(), *model.module.buffers():
        part.data = part.data.clone()  # or each would be saved with the whole of `state`
    saved = dict(model.module.state_dict())
    return model.fitted(saved=saved.copy, units=model.units)


def _evidence(setup: Setup, split: Split, winner: Winner, count: int) -> dict[str, Any]:
    values = split.probe("test").values
    least = _ROUNDINGS * torch.finfo(winner.theta.dtype).eps * (float(np.std(values)) or 1)
    return {f"norm_{name}": norm for name, norm in norms(winner.theta[:count]).items()} | {
        "parameters": count,
        "lr": winner.lr,
        "weight_decay": winner.weight_decay,
        "selection": split.problem.selection,
        "edges": " ".join(winner.edges),
        "resolution": least**2 if split.problem.metric == "mse" else least,
        "target_clipped": bool(abs(values).max() > (setup.model.truncate or math.inf)),
    }
