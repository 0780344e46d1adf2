"""ratecli's Levenberg-Marquardt beside those of nlls-gram and optimistix, in float64 on one core.

All lower the same sum of squares from the same network, and what counts is the time to an error.
Each solver is a generator. It compiles, yields the start, and then yields after every step.
"""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import equinox
import jax
import lineax
import nlls_gram
import numpy as np
import optimistix
import torch
from jax import numpy as jnp
from torch import Tensor

from ratecli.arrays import stream
from ratecli.nets import levenberg, starts
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture
from ratecli.nets.devices import pinned_arithmetic
from ratecli.nets.losses import Loss
from ratecli.targets.base import Recipe
from ratecli.targets.catalog import make_target

jax.config.update("jax_enable_x64", True)

# Depth, W, the peers' first damping (the best of a few), and the seconds that a solver is given
SHAPES = (2, 64, 1e-13, 5), (3, 24, 1e-6, 15)
GAINS = 10, 100, 1000  # by which the start's error is to be divided
SEEDS = 0, 1, 2
POINTS = 3  # for each parameter
MARGINS = 1.5, 1.5

Steps = Iterator[Tensor | jax.Array]


class Fit:
    """A tanh network on a line. It starts with evenly spread bends and the best output layer."""

    def __init__(self, depth: int, width: int, damping: float, seed: int) -> None:
        self.architecture, self.damping = Architecture(1, width, depth, "tanh"), damping
        n = POINTS * self.architecture.parameters
        self.x = (np.arange(n)[:, None] + 0.5) / n
        self.y = make_target("sobolev", Recipe(), stream(seed, "target"))(self.x)
        loss = Loss(*map(torch.tensor, (self.x, self.y, np.full(n, 1 / n))))
        self.solver = levenberg.Levenberg(self.architecture, loss, Ball())
        hidden = starts.lattice(self.architecture, loss.x, stream(seed, "start"), MARGINS)
        self.start = self.solver.complete(hidden)
        self.first = jnp.asarray(self.start.theta.numpy())

    def output(self, theta: jax.Array, signal: jax.Array) -> jax.Array:
        for rows, columns in self.architecture.shapes:
            layer, theta = theta[: rows * columns].reshape(rows, columns), theta[rows * columns :]
            signal = jnp.tanh(sums := signal @ layer[:-1] + layer[-1])
        return sums[..., 0]

    def residual(self) -> Callable[[jax.Array], jax.Array]:
        """Scaled so that a peer's damping of 1 is `damping` on the mean square.

        Its Jacobian is a gradient at each point, which is much faster than the peers' forward mode.
        """
        scale = 1 / math.sqrt(self.damping * len(self.y))
        residual = jax.custom_jvp(lambda theta: scale * (self.output(theta, self.x) - self.y))
        jacobian = jax.vmap(jax.grad(self.output), (None, 0))
        residual.defjvps(lambda tangent, _, theta: scale * (jacobian(theta, self.x) @ tangent))
        return lambda theta: residual(theta)  # nlls-gram counts its arguments

    def error(self, theta: Tensor | jax.Array) -> float:
        """The root mean square on the fitting points, by the same code for every solver."""
        loss = self.solver.loss
        output = self.architecture.output(torch.tensor(np.asarray(theta)), loss.x)
        return (output - loss.y).square().mean().sqrt().item()


def ours(fit: Fit) -> Steps:
    """The loop of `Levenberg.train`, without its stop for small gains."""
    current, damping = fit.start, levenberg._FIRST_DAMPING
    while current is not None:
        yield current.theta
        current, damping = fit.solver._improve(current, damping)


def nlls(fit: Fit, linear_solver: object) -> Steps:
    """With its geodesic acceleration. These factors did a little better than its own 1/2 and 4."""
    damping = {"init_damping": 1.0, "damping_decrease": 1 / 3, "damping_increase": 2.0}
    solver = nlls_gram.LevenbergMarquardt(fit.residual(), linear_solver=linear_solver, **damping)
    step = jax.jit(lambda theta, state: solver.update(theta, state)[:2])
    return _stepped(step, fit.first, solver.init(fit.first))


def optx(fit: Fit, linear_solver: object) -> Steps:
    solver, residual = (
        optimistix.LevenbergMarquardt(0, 0, linear_solver=linear_solver),
        fit.residual(),
    )
    given = {
        "fn": lambda y, _: (residual(y), None),
        "args": None,
        "options": {},
        "tags": frozenset(),
    }
    state = solver.init(
        y=fit.first, f_struct=jax.eval_shape(residual, fit.first), aux_struct=None, **given
    )
    step = equinox.filter_jit(lambda theta, state: solver.step(y=theta, state=state, **given)[:2])
    return _stepped(step, fit.first, state)


def _stepped(step: Callable, theta: jax.Array, state: object) -> Steps:
    jax.block_until_ready(
        step(*step(theta, state))
    )  # twice, as a step may change the state's types
    while True:
        yield theta
        theta, state = jax.block_until_ready(step(theta, state))


SOLVERS = {
    "ratecli": ours,
    "nlls-gram, Cholesky": partial(nlls, linear_solver=nlls_gram.Cholesky()),
    "nlls-gram, QR": partial(nlls, linear_solver=nlls_gram.QR()),
    "optimistix, Cholesky": partial(optx, linear_solver=lineax.Normal(lineax.Cholesky())),
    "optimistix, QR": partial(optx, linear_solver=lineax.QR()),
}


def progress(fit: Fit, steps: Steps, limit: float) -> list[tuple[float, float]]:
    """The seconds and the error after each step. Neither compiling nor scoring is timed."""
    found = [(0.0, fit.error(next(steps)))]
    while True:
        started = time.perf_counter()
        theta = next(steps, None)
        seconds = found[-1][0] + time.perf_counter() - started
        if theta is None or seconds > limit:
            return found
        found.append((seconds, fit.error(theta)))


def seconds_to(gain: float, run: list[tuple[float, float]]) -> float:
    return next((seconds for seconds, error in run if error <= run[0][1] / gain), math.inf)


@pinned_arithmetic()
def main() -> None:
    for depth, width, damping, limit in SHAPES:
        fits = [Fit(depth, width, damping, seed) for seed in SEEDS]
        first = median(fit.error(fit.start.theta) for fit in fits)
        print(f"Depth {depth}, W = {width}, from an error of {first:.1e}. Medians over seeds.\n")
        columns = "Solver", *(f"Error / {gain}" for gain in GAINS), f"Error at {limit} s", "Steps"
        print(f"| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|")
        for name, solver in SOLVERS.items():
            runs = [progress(fit, solver(fit), limit) for fit in fits]
            times = (median(seconds_to(gain, run) for run in runs) for gain in GAINS)
            cells = (f"{t:.2g} s" if t < math.inf else "not reached" for t in times)
            error, count = median(run[-1][1] for run in runs), median(map(len, runs)) - 1
            print(f"| {name} | {' | '.join(cells)} | {error:.1e} | {count} |", flush=True)
        print()


if __name__ == "__main__":
    main()
