"""The one loop in which torch's optimizers train our networks and users' modules."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, optim
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ratecli.errors import InputError, describe, is_out_of_memory
from ratecli.nets.adam import Adam, Candidate, whole_gradient
from ratecli.nets.losses import Loss
from ratecli.usercode import is_function, load_function

Objective = Callable[[int], tuple[Tensor, Tensor]]  # from a step to the loss and its gradient
Projection = Callable[[Tensor], Tensor]


def descend(
    solver: str,
    theta: Tensor,
    shapes: Sequence[Sequence[int]],
    objective: Objective,
    project: Projection,
    candidate: Candidate,
    steps: int,
    warm_up: int = 1,
) -> None:
    """Train the vector `theta` in place, under a cosine schedule. Its parts have these shapes."""
    if solver == "lbfgs":
        _search_lines(theta, objective, project, candidate, steps)
        return
    is_whole = solver != "muon" and not is_function(solver)  # which is quicker
    shapes = [theta.shape] if is_whole else shapes
    sizes = [math.prod(shape) for shape in shapes]
    parameters = [theta.new_empty(shape).requires_grad_() for shape in shapes]
    vector_to_parameters(theta, parameters)
    first, *others = optimizers = _made(solver, parameters, *candidate)
    groups = [(group, group["lr"]) for one in optimizers for group in one.param_groups]
    decay = candidate.weight_decay if is_function(solver) else 0.0  # torch's own apply it
    closure = inspect.signature(first.step).parameters.get("closure")

    def evaluate() -> Any:
        loss, gradient = _penalised(objective(step), theta, decay)
        for parameter, part in zip(parameters, gradient.split(sizes), strict=True):
            parameter.grad = part.view_as(parameter)
        return loss

    for step in range(steps):
        share = min(1, (step + 1) / warm_up) * (1 + math.cos(math.pi * step / steps)) / 2
        for group, rate in groups:
            group["lr"] = rate * share
        if closure is not None and closure.default is closure.empty:
            first.step(evaluate)
        else:
            evaluate()
            first.step()
        for optimizer in others:
            optimizer.step()
        theta.copy_(project(parameters_to_vector(parameters).detach()))
        vector_to_parameters(theta, parameters)  # in case the optimizer has replaced their data


def _search_lines(
    theta: Tensor, objective: Objective, project: Projection, candidate: Candidate, steps: int
) -> None:
    """Run L-BFGS on the loss of the projected weights, as projecting afterwards would undo it."""
    free = theta.clone().requires_grad_()
    limits = {"max_iter": 1, "max_eval": 25, "tolerance_grad": 0, "tolerance_change": 0}
    optimizer = optim.LBFGS([free], candidate.lr, line_search_fn="strong_wolfe", **limits)
    # It ignores any curvature below 1e-10, so it would stall on a small loss.
    magnified = torch.finfo(theta.dtype).eps ** -0.75

    def evaluate() -> Any:
        theta.copy_((inside := project(free)).detach())
        loss, gradient = _penalised(objective(step), theta, candidate.weight_decay)
        (free.grad,) = torch.autograd.grad(inside, free, magnified * gradient)
        return magnified * loss

    for step in range(steps):  # noqa: B007 (which `evaluate` reads)
        optimizer.step(evaluate)
    theta.copy_(project(free.detach()))


def _penalised(found: tuple[Tensor, Tensor], theta: Tensor, decay: float) -> tuple[Tensor, Tensor]:
    loss, gradient = found
    return (loss + decay / 2 * theta @ theta, gradient + decay * theta) if decay else found


def _made(solver: str, parameters: list[Tensor], lr: float, decay: float) -> list[optim.Optimizer]:
    match solver:
        case "adam" | "adamw":
            kind = optim.Adam if solver == "adam" else optim.AdamW
            return [kind(parameters, lr, weight_decay=decay, fused=True)]
        case "sgd":
            return [optim.SGD(parameters, lr, momentum=0.9, weight_decay=decay)]
        case "muon":  # which is for matrices, so AdamW takes the rest at the same rate
            matrices = [one for one in parameters if one.ndim == 2 and min(one.shape) > 1]
            rest = [one for one in parameters if not any(one is other for other in matrices)]
            like_adam = "match_rms_adamw"
            muon = [optim.Muon(matrices, lr, decay, adjust_lr_fn=like_adam)] if matrices else []
            return [*muon, *(_made("adamw", rest, lr, decay) if rest else [])]
    return [_users_own(solver, parameters, lr)]


def _users_own(solver: str, parameters: list[Tensor], lr: float) -> optim.Optimizer:
    function = load_function(solver)
    remedy = "It is given parameters and lr, and must return a torch optimizer."
    try:
        by_name = "parameters" in inspect.signature(function).parameters  # torch's own say params
        made = function(parameters=parameters, lr=lr) if by_name else function(parameters, lr=lr)
    except (Exception, SystemExit) as error:
        if is_out_of_memory(error):
            raise
        raise InputError(f"{solver} failed ({describe(error)}). {remedy}", "solver") from error
    if not isinstance(made, optim.Optimizer):
        raise InputError(f"{solver} returned {type(made).__name__}. {remedy}", "solver")
    return made


def train(
    solver: str, adam: Adam, start: Tensor, loss: Loss, candidates: Sequence[Candidate]
) -> Tensor:
    """Train our network as an `Engine` does, but with this solver in Adam's place."""

    def trained(candidate: Candidate) -> Tensor:
        theta, steps = adam.from_raw(start).clone(), adam.steps

        def objective(step: int) -> tuple[Tensor, Tensor]:
            value, gradient = whole_gradient(adam, theta[None], loss.batch(step), step / steps)
            return value, gradient[0]

        def project(theta: Tensor) -> Tensor:
            is_inside = adam.ball.norm == "none"
            return theta if is_inside else theta + adam.pull_inside(theta)

        shapes = adam.architecture.shapes
        descend(solver, theta, shapes, objective, project, candidate, steps, adam.warm_up)
        return adam.to_raw(theta)

    return torch.stack(list(map(trained, candidates)))
