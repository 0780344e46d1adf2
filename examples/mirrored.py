"""The deep rate by descent, in plain torch.

python examples/mirrored.py [SMOOTHNESS]

A tanh network with two hidden layers of W neurons has about W^2 weights, so its error on a target
with s derivatives can fall as W^-2s. From a usual start, descent finds only about W^-s. From the
mirrored start, which never sees the target, the same steps find W^-2s. This takes under a minute.
"""

import math
import sys
from collections.abc import Callable

import torch
from torch import Tensor

WIDTHS, STEPS = (8, 12, 16, 24), 8
torch.set_default_dtype(torch.float64)


def random_target(smoothness: float) -> Callable[[Tensor], Tensor]:
    """Draw a cosine series that has just so many derivatives."""
    k = torch.arange(1.0, 1025)
    phases = 2 * math.pi * torch.rand(len(k))
    return lambda x: torch.cos(math.pi * k * x + phases) @ k ** -(smoothness + 0.5)


def with_ones(signal: Tensor) -> Tensor:
    return torch.cat([signal, torch.ones_like(signal[..., :1])], dim=-1)


def network(theta: Tensor, x: Tensor, width: int) -> Tensor:
    """Evaluate the network whose three layers, each with a row of biases, lie in `theta`."""
    first, second, last = theta.split([2 * width, (width + 1) * width, width + 1])
    hidden = torch.tanh(with_ones(x) @ first.view(2, width))
    hidden = torch.tanh(with_ones(hidden) @ second.view(width + 1, width))
    return with_ones(hidden) @ last


def even_layer(width: int) -> Tensor:
    """Spread the neurons' bends evenly over [0,1], with one just outside each end."""
    return 0.64 * torch.stack([torch.full([width], width - 2.0), 0.5 - torch.arange(width)])


def usual_start(width: int) -> Tensor:
    rest = torch.randn((width + 1) * (width + 1)) / math.sqrt(width)
    return torch.cat([even_layer(width).flatten(), rest])


def mirrored_start(width: int) -> Tensor:
    """Make a network that gives 0, but can move in about W^2 / 2 directions.

    The second layer's sums are tall, shifted copies of one wave, so its neurons cut each cell of
    the first layer into finer ones. Each has a twin with the opposite output weight.
    """
    first, pairs = even_layer(width), width // 2
    x = torch.linspace(0, 1, 64 * width)[:, None]
    waves = torch.sin(math.pi * ((width - 2) / 2 * x + torch.arange(pairs) / pairs))
    hidden = with_ones(torch.tanh(with_ones(x) @ first))
    sums = torch.linalg.lstsq(hidden, 0.1 * width * waves, driver="gelsd").solution
    last = torch.tensor([300.0] * pairs + [-300.0] * pairs + [0.0])
    return torch.cat([first.flatten(), torch.hstack([sums, sums]).flatten(), last])


def train(theta: Tensor, x: Tensor, y: Tensor, width: int) -> Tensor:
    """Take steps of Levenberg-Marquardt in all the weights, each with the best of many dampings."""
    slopes_at = torch.func.vmap(torch.func.grad(network), in_dims=(None, 0, None))
    for _ in range(STEPS):
        u, singular, vt = torch.linalg.svd(slopes_at(theta, x, width), full_matrices=False)
        pull = singular * (u.T @ (y - network(theta, x, width)))
        dampings = singular[0] * torch.logspace(-12, -1, 23)
        trials = [theta + (pull / (singular**2 + damping**2)) @ vt for damping in dampings]
        theta = min([theta, *trials], key=lambda one: (network(one, x, width) - y).norm())
    return theta


def main(smoothness: float = 2.0) -> dict[str, float]:
    torch.manual_seed(0)
    target, unseen = random_target(smoothness), torch.rand(8192, 1)
    exponents = {}
    for start in usual_start, mirrored_start:
        errors = []
        for width in WIDTHS:
            x = torch.linspace(0, 1, 3 * len(theta := start(width)))[:, None]
            misfit = network(train(theta, x, target(x), width), unseen, width) - target(unseen)
            errors.append(misfit.square().mean().sqrt().item())
        covariance = torch.tensor([WIDTHS, errors]).log().cov()
        exponents[start.__name__] = exponent = -(covariance[0, 1] / covariance[0, 0]).item()
        print(f"{start.__name__:15}", *(f"{e:.1e}" for e in errors), f"exponent {exponent:.2f}")
    print(f"The best possible exponent is {2 * smoothness:g}.")
    return exponents


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
