"""Train a user's torch module with the Adam, the tuning and the check of our own networks."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import Array
from ratecli.core.subject import Job
from ratecli.errors import InputError
from ratecli.nets.adam import BETA1, BETA2, Candidate, schedule
from ratecli.nets.balls import Ball, norms
from ratecli.nets.dense import as_file
from ratecli.nets.devices import DTYPES
from ratecli.nets.losses import Units
from ratecli.subjects.common.fitted import Fitted
from ratecli.subjects.common.split import Split
from ratecli.subjects.model.maker import Maker
from ratecli.subjects.network.search.trials import Winner
from ratecli.subjects.network.search.tuning import BLOWN_UP, Tuner
from ratecli.subjects.network.tuned import TOUCHING, Tuned

_ROUNDINGS = 100
_POINTS_AT_ONCE = 8192


class Trainable:
    """A module whose numbers are views of one vector, `state`: its parameters, then its buffers."""

    def __init__(self, module: torch.nn.Module, settings: Tuned, maker: Maker) -> None:
        self.maker, self.limit, self.units = maker, settings.truncate, Units()
        self._kind: dict[str, Any] = {"dtype": DTYPES[settings.dtype], "device": settings.device}
        self.module = module.to(**self._kind)
        self.predict(np.full((3, settings.dimension), 0.5))  # which also shapes a lazy module
        self.parameters = [p for p in module.parameters() if p.requires_grad]
        if not self.parameters:
            raise InputError(f"The model {maker.reference} has nothing to train. Give it a layer.")
        parts = [*self.parameters, *(b for b in module.buffers() if b.is_floating_point())]
        self.state = torch.cat([part.detach().flatten() for part in parts])
        for part, view in zip(parts, self.state.split([p.numel() for p in parts]), strict=True):
            part.data = view.view(part.shape)
        self.count = sum(p.numel() for p in self.parameters)
        self.theta = self.state[: self.count]

    def at(self, state: Tensor) -> "Trainable":
        self.state.copy_(state)
        return self

    def tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, **self._kind)

    def output(self, x: Tensor) -> Tensor:
        """In standard units."""
        shape = f"It must map a tensor of shape (n, {x.shape[1]}) to n numbers"
        with self.maker.blamed(f"on {len(x):,} points", shape):
            y = self.module(x)
        if getattr(y, "shape", None) not in ((len(x),), (len(x), 1)):
            found = f"the shape {tuple(y.shape)}" if isinstance(y, Tensor) else type(y).__name__
            raise InputError(
                f"The model {self.maker.reference} gave {found} for {len(x):,} points. {shape}."
            )
        if self.limit:
            y = y.clamp(
                *((end - self.units.shift) / self.units.scale for end in (-self.limit, self.limit))
            )
        return y.reshape(len(x))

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


class _Training:
    def __init__(self, settings: Tuned, job: Job, maker: Maker) -> None:
        self.split = Split(settings, job.seed, job.size)
        made = maker.make(settings.dimension, settings.width_at(job.size), job.seed)
        self.model = model = Trainable(made, settings, maker)
        self.ball, self.first = (
            Ball(settings.norm, settings.bound_at(job.size)),
            model.state.clone(),
        )
        x, y = self.split.training
        if settings.data:  # a target's values stay as they are, as under --init torch
            model.units = Units.of(y)
        standard = (y - model.units.shift) / model.units.scale
        self.x, self.y, self.weights = map(model.tensor, (x, standard, self.split.weights))
        at_start = max(self._loss().item(), (self.weights @ self.y.square()).item(), 1e-12)
        self.most_loss = BLOWN_UP * at_start

    def train(self, candidates: list[Candidate], steps: int, start: Tensor | None) -> list[Tensor]:
        return [
            self._descend(one, steps, self.first if start is None else start) for one in candidates
        ]

    def score(self, state: Tensor) -> float:
        return self.split.score(self.model.at(state)) if state.isfinite().all() else math.inf

    def error_of_best(self, states: list[Tensor]) -> float | None:
        error = self.split.test_error(self.model.at(min(states, key=self.score)))
        return error if 0 < error < math.inf else None

    def _loss(self) -> Tensor:
        return self.weights @ (self.model.output(self.x) - self.y).square()

    def _descend(self, candidate: Candidate, steps: int, start: Tensor) -> Tensor:
        """As training/adam.py sets out. A run that diverges gives a state that is not finite."""
        model, theta = self.model.at(start), self.model.theta
        mean, square = torch.zeros_like(theta), torch.zeros_like(theta)
        model.module.train()
        theta.copy_(self.ball.project(theta))
        for size, epsilon in schedule(steps).tolist():
            with model.maker.blamed("to give its gradient"):
                parts = torch.autograd.grad(self._loss(), model.parameters, materialize_grads=True)
            gradient = torch.cat([part.flatten() for part in parts])
            gradient.add_(theta, alpha=candidate.weight_decay)
            mean.lerp_(gradient, 1 - BETA1)
            square.lerp_(gradient.square_(), 1 - BETA2)
            theta.addcdiv_(mean, square.sqrt().add_(epsilon), value=-size * candidate.lr)
            if self.ball.norm != "none":
                theta.copy_(self.ball.project(theta))
        state = model.state.clone()
        return state if self._loss().item() <= self.most_loss else state * math.nan


def fit(settings: Tuned, job: Job, maker: Maker) -> Fitted | None:
    training = _Training(settings, job, maker)
    tuner = Tuner(settings, job.size, training.train, training.score)
    if (winner := tuner.tune()) is None:
        return None
    evidence = _evidence(settings, training, winner)
    if job.check:
        further = tuner.further(winner, settings.adam_check_steps)
        evidence["retrained_error"] = training.error_of_best([winner.theta, *further])
    if training.ball.size(winner.theta[: training.model.count]) >= TOUCHING * training.ball.bound:
        training.ball = Ball()
        free = training.train(
            [Candidate(winner.lr or 0, winner.weight_decay)], settings.steps, None
        )
        evidence["unbounded_error"] = training.error_of_best([winner.theta, *free])
    state = winner.theta.cpu().numpy().astype("<f8").tobytes()
    model = training.model.at(winner.theta)
    return Fitted(model.predict, evidence, model.slopes, state)


def restore(settings: Tuned, job: Job, maker: Maker, state: bytes) -> Fitted:
    model = _Training(settings.model_copy(update={"device": "cpu"}), job, maker).model
    model.at(model.tensor(np.frombuffer(state, "<f8")))
    saved = {name: tensor.clone() for name, tensor in model.module.state_dict().items()}
    return Fitted(model.predict, gradient=model.slopes, file=partial(as_file, saved))


def _evidence(settings: Tuned, training: _Training, winner: Winner) -> dict[str, Any]:
    count, values = training.model.count, training.split.probe("test").values
    least = _ROUNDINGS * torch.finfo(winner.theta.dtype).eps * (float(np.std(values)) or 1)
    return {f"norm_{name}": norm for name, norm in norms(winner.theta[:count]).items()} | {
        "parameters": count,
        "lr": winner.lr,
        "weight_decay": winner.weight_decay,
        "selection": settings.select,
        "edges": " ".join(winner.edges),
        "resolution": least**2 if settings.metric == "mse" else least,
        "target_clipped": bool(abs(values).max() > (settings.truncate or math.inf)),
    }
