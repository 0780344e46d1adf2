"""Try a user's model out, and fit it, with the same chance in every run."""

import math
import random
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ratecli.arrays import Array, stream
from ratecli.errors import InputError
from ratecli.nets.adam import Candidate
from ratecli.nets.balls import Ball, norms
from ratecli.nets.dense import as_file
from ratecli.nets.devices import DTYPES
from ratecli.nets.losses import Units
from ratecli.nets.setup import Setup
from ratecli.nets.solvers import AdamSolver
from ratecli.nets.tuning import BLOWN_UP, Tuner, Winner
from ratecli.problems.base import Split
from ratecli.subjects.learner import TOUCHING, Fitted
from ratecli.subjects.maker import Form, Maker
from ratecli.usercode import hash_values, short_hash

_GENERATORS = threading.RLock()  # they are the whole process's, so its threads take turns

_POINTS = 16

_ROUNDINGS = 100

_POINTS_AT_ONCE = 8192


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, for a model that draws from them, and put them back after."""
    number = int(stream(seed, "model").integers(2**32))
    with _GENERATORS, torch.random.fork_rng(devices=[]):
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(number)
        np.random.seed(number)  # noqa: NPY002
        torch.manual_seed(number)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002


def try_out(setup: Setup, maker: Maker) -> Form:
    with seeded(0):
        made = maker.make(replace(setup, seed=0))
        if isinstance(made, torch.nn.Module) and not hasattr(made, "fit"):
            count = Trainable(made, setup.changed(device="cpu"), maker).count
            return Form(type(made).__name__, True, maker.takes_width, count)
    if not (hasattr(made, "fit") and hasattr(made, "predict")):
        raise InputError(
            f"The model {maker.reference} returned {type(made).__name__}. It must return a torch "
            "module, or an object with fit and predict."
        )
    return Form(type(made).__name__, False, maker.takes_width)


def fingerprint(setup: Setup, maker: Maker) -> str:
    """Of a model that has no file: how it describes itself, and what it makes of a small sample."""
    x = stream(0, "fingerprint").random((4 * _POINTS, setup.points.dim))
    with seeded(0), maker.blamed("on a small sample"):
        made = maker.make(replace(setup, seed=0))
        plain = {k: v for k, v in vars(made).items() if isinstance(v, int | float | str | tuple)}
        text = re.sub("0x[0-9a-f]+", "", f"{made!r} {plain}")
        if hasattr(made, "fit"):
            made.fit(x, np.sin(5 * x.sum(axis=1)))
            values = np.ravel(made.predict(x[:_POINTS] ** 2))
        else:
            values = Trainable(made, setup.changed(device="cpu"), maker).predict(x)
    return short_hash(f"{text} {hash_values(values.tolist())}".encode())


def fit_estimator(setup: Setup, maker: Maker) -> Fitted:
    """It gets copies of the points, which other jobs share."""
    x, y = (loss := setup.points.loss(plain=True)).x, loss.y
    estimator = maker.make(setup)
    with maker.blamed(f"to fit {len(y):,} points", "Mend it, or choose other sizes"):
        estimator.fit(x.copy(), y.copy())

    def predict(x: Array) -> Array:
        with maker.blamed(f"to predict from {len(y):,} points", "Mend it, or choose other sizes"):
            values = np.asarray(estimator.predict(x.copy()), np.float64)
        if values.shape not in ((len(x),), (len(x), 1)):
            raise InputError(
                f"The model {maker.reference} predicted the shape {values.shape} for {len(x):,} "
                "points. It must give one number for each."
            )
        return values.reshape(len(x))

    return Fitted(estimator, predict)


# A torch module gets the tuning and the checks of our own networks.


class Trainable:
    """A module whose numbers are views of one vector, `state`: its parameters, then its buffers."""

    def __init__(self, module: torch.nn.Module, setup: Setup, maker: Maker) -> None:
        self.maker, self.limit, self.units = maker, setup.model.truncate, Units()
        self._kind: dict[str, Any] = {
            "dtype": DTYPES[setup.training.dtype],
            "device": setup.training.device,
        }
        self.module = module.to(**self._kind)
        self.predict(np.full((3, setup.points.dim), 0.5))  # which also shapes a lazy module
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
    def __init__(self, setup: Setup, maker: Maker) -> None:
        self.points, self.ball = setup.points, Ball.of(setup.model)
        self.model = model = Trainable(maker.make(setup), setup, maker)
        self.first, stated = model.state.clone(), setup.points.loss(plain=True)
        if (
            setup.points.has_arbitrary_units
        ):  # a target's values stay as they are, as under --init torch
            model.units = stated.units()
        self.loss = stated.converted(model.tensor, model.units)
        self.most_loss = BLOWN_UP * max(self._objective(1).item(), self.loss.of_zero, 1e-12)

    def train(self, candidates: list[Candidate], steps: int, start: Tensor | None) -> list[Tensor]:
        return [
            self._descend(one, steps, self.first if start is None else start) for one in candidates
        ]

    def score(self, state: Tensor) -> float:
        return self.points.score(self.model.at(state)) if state.isfinite().all() else math.inf

    def _objective(self, progress: float) -> Tensor:
        return self.loss.objective(lambda x: self.model.output(x)[:, None], progress).sum()

    def _descend(self, candidate: Candidate, steps: int, start: Tensor) -> Tensor:
        """A run that diverges gives a state that is not finite."""
        model, theta = self.model.at(start), self.model.theta
        optimizer = torch.optim.Adam([theta], candidate.lr, weight_decay=candidate.weight_decay)
        cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        model.module.train()
        theta.copy_(self.ball.project(theta))
        for step in range(steps):
            with model.maker.blamed("to give its gradient"):
                loss = self._objective(step / steps)
                parts = torch.autograd.grad(loss, model.parameters, materialize_grads=True)
            theta.grad = torch.cat([part.flatten() for part in parts])
            optimizer.step()
            cosine.step()
            if self.ball.norm != "none":
                theta.copy_(self.ball.project(theta))
        state = model.state.clone()
        return state if self._objective(1).item() <= self.most_loss else state * math.nan


def train_module(setup: Setup, split: Split, maker: Maker, checked: bool) -> Fitted | None:
    training = _Training(setup, maker)
    model, tuner = training.model, Tuner(setup.training, training.train, training.score)
    if (winner := tuner.tune()) is None:
        return None

    def error_of_best(others: list[Tensor]) -> float | None:
        error = split.error(model.at(min([winner.theta, *others], key=training.score)))
        return error if 0 < error < math.inf else None

    evidence = _evidence(setup, split, winner, model.count)
    if checked:
        further = tuner.further(winner, AdamSolver().check_steps(setup))
        evidence["retrained_error"] = error_of_best(further)
    if training.ball.size(winner.theta[: model.count]) >= TOUCHING * training.ball.bound:
        training.ball, again = Ball(), [Candidate(winner.lr or 0, winner.weight_decay)]
        evidence["unbounded_error"] = error_of_best(
            training.train(again, setup.training.steps, None)
        )
    state = winner.theta.cpu().numpy().astype("<f8").tobytes()
    return Fitted(model.at(winner.theta).module, model.predict, evidence, model.slopes, state)


def restore_module(setup: Setup, maker: Maker, state: bytes) -> Fitted:
    model = _Training(setup, maker).model
    model.at(model.tensor(np.frombuffer(state, "<f8")))
    saved = {name: tensor.clone() for name, tensor in model.module.state_dict().items()}
    return Fitted(model.module, model.predict, gradient=model.slopes, file=partial(as_file, saved))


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
