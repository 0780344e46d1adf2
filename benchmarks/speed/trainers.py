"""One training, by ratecli's engines and by their peers.

Each function takes a cell and returns a function that trains all its candidates, whose result is
their parameters in ratecli's layout. Whatever needs compiling is compiled by the first call.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import cycle, islice, product

import numpy as np
import torch
from torch import Tensor, nn

from ratecli.nets import starts
from ratecli.nets.adam import BETA1, BETA2, EPSILON, Adam, Candidate, Order, train_batch
from ratecli.nets.balls import Ball
from ratecli.nets.dense import Architecture, join
from ratecli.nets.losses import Loss

GRID = [Candidate(*pair) for pair in product((0.001, 0.004), (1e-4, 3e-4, 1e-3, 3e-3))]

Train = Callable[[], Tensor]


@dataclass(frozen=True)
class Cell:
    n: int
    dim: int
    width: int
    depth: int
    activation: str
    steps: int
    device: str = "cpu"
    networks: int = len(GRID)

    @property
    def grid(self) -> list[Candidate]:
        return list(islice(cycle(GRID), self.networks))

    @cached_property
    def adam(self) -> Adam:
        """ratecli also pays for its projection, onto a ball that is never reached."""
        architecture = Architecture(self.dim, self.width, self.depth, self.activation)
        return Adam(architecture, Ball("linf", 1000), self.steps, centred=True)

    @cached_property
    def problem(self) -> Loss:
        rng = np.random.default_rng(0)
        x = torch.tensor(rng.random((self.n, self.dim)), dtype=torch.float32, device=self.device)
        y = torch.sin(2 * x.sum(1)) + x.new_tensor(rng.normal(0, 0.1, self.n))
        return Loss(x, y, torch.full_like(y, 1 / self.n))

    @cached_property
    def start(self) -> Tensor:
        """A network of 2x - 1."""
        return starts.torch_default(
            self.adam.architecture, self.problem.x, np.random.default_rng(1)
        )

    @property
    def flops(self) -> float:
        """Of the matrix products, forward and backward, in all steps of all candidates."""
        inner = 3 * (self.depth - 2) * self.width**2
        return 2.0 * (2 * (self.dim + 1) * self.width + inner) * self.n * self.steps * self.networks

    def losses(self, thetas: Tensor) -> Tensor:
        x, y = self.adam.inputs(self.problem.x), self.problem.y
        outputs = (self.adam.architecture.output(theta.to(x), x) for theta in thetas)
        return torch.stack([(output - y).square().mean() for output in outputs])


def fused(cell: Cell) -> Train:
    from ratecli.nets.simd import engine

    return partial(_ratecli, engine.train, cell)


def fused_on_cuda(cell: Cell) -> Train:
    from ratecli.nets.cuda.engine import train_all

    return partial(_ratecli, lambda *order: train_all([Order(*order)])[0], cell)


def torch_engine(cell: Cell) -> Train:
    return partial(_ratecli, train_batch, cell)


def _ratecli(engine: Callable, cell: Cell) -> Tensor:
    adam = cell.adam
    return adam.from_raw(engine(adam, adam.to_raw(cell.start), cell.problem, cell.grid)).cpu()


def plain_loop(cell: Cell) -> Train:
    activation = {"relu": nn.ReLU, "tanh": nn.Tanh, "gelu": nn.GELU}[cell.activation]
    x, y = cell.adam.inputs(cell.problem.x), cell.problem.y

    def one(candidate: Candidate) -> Tensor:
        linears = []
        for layer in cell.adam.architecture.layers(cell.start):
            linears.append(nn.Linear(len(layer) - 1, layer.shape[1], device=cell.device))
            linears[-1].load_state_dict({"weight": layer[:-1].T, "bias": layer[-1]})
        model = nn.Sequential(*(module for each in linears for module in (each, activation())))[:-1]
        adam = torch.optim.Adam(
            model.parameters(), candidate.lr, weight_decay=candidate.weight_decay
        )
        scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(adam, cell.steps)
        for _ in range(cell.steps):
            adam.zero_grad()
            nn.functional.mse_loss(model(x)[:, 0], y).backward()
            adam.step()
            scheduler.step()
        return join([torch.vstack([each.weight.T, each.bias]) for each in linears]).detach()

    return lambda: torch.stack([one(candidate) for candidate in cell.grid]).cpu()


def jax_scan(cell: Cell, vectorised: bool) -> Train:
    import jax
    from jax import numpy as jnp

    jax.config.update("jax_default_matmul_precision", "highest")
    gelu = partial(jax.nn.gelu, approximate=False)
    activate = {"relu": jax.nn.relu, "tanh": jnp.tanh, "gelu": gelu}[cell.activation]
    layers = [layer.cpu().numpy() for layer in cell.adam.architecture.layers(cell.start)]
    start = [(jnp.asarray(layer[:-1]), jnp.asarray(layer[-1])) for layer in layers]
    data = [
        jnp.asarray(t.cpu().numpy()) for t in (cell.adam.inputs(cell.problem.x), cell.problem.y)
    ]

    def loss(theta: list, x: jax.Array, y: jax.Array) -> jax.Array:
        for weights, bias in theta[:-1]:
            x = activate(x @ weights + bias)
        return jnp.mean(((x @ theta[-1][0] + theta[-1][1])[:, 0] - y) ** 2)

    def one(candidate: jax.Array, theta: list, x: jax.Array, y: jax.Array) -> jax.Array:
        (lr, decay), each = candidate, jax.tree.map

        def step(state: tuple, t: jax.Array) -> tuple:
            theta, mean, square = state
            gradient = each(lambda g, p: g + decay * p, jax.grad(loss)(theta, x, y), theta)
            mean = each(lambda m, g: BETA1 * m + (1 - BETA1) * g, mean, gradient)
            square = each(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, square, gradient)
            size = lr * (1 + jnp.cos(jnp.pi * (t - 1) / cell.steps)) / 2 / (1 - BETA1**t)
            root = jnp.sqrt(1 - BETA2**t)
            theta = each(
                lambda p, m, v: p - size * m / (jnp.sqrt(v) / root + EPSILON), theta, mean, square
            )
            return (theta, mean, square), None

        zeros = each(jnp.zeros_like, theta)
        (theta, _, _), _ = jax.lax.scan(
            step, (theta, zeros, zeros), jnp.arange(1.0, cell.steps + 1)
        )
        return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(theta)])

    grid = jnp.asarray(cell.grid)
    if vectorised:
        batch = jax.jit(jax.vmap(one, (0, None, None, None)))
        return lambda: torch.tensor(np.array(batch(grid, start, *data)))
    single = jax.jit(one)
    return lambda: torch.tensor(np.array([single(candidate, start, *data) for candidate in grid]))


TRAINERS = {
    "fused": fused,
    "torch": torch_engine,
    "plain": plain_loop,
    "jax loop": partial(jax_scan, vectorised=False),
    "jax vmap": partial(jax_scan, vectorised=True),
}
