"""Initial weights. Each function returns the parameters of a network of x, on x's device."""

import math

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ratecli.arrays import Array
from ratecli.networks import probing
from ratecli.networks.balls import Ball
from ratecli.networks.dense import Architecture, affine, join
from ratecli.networks.formulas import formula
from ratecli.subjects.network.training import readout
from ratecli.subjects.network.training.problem import Problem

_MOST_NEURONS, _MOST_SAMPLES = 256, 8192  # in the ridge fit, which must cost less than Adam
_SHARP = 2.0  # a slope, in the centred input
_PROBES = 512  # points on which the deeper layers are scaled


def torch_default(architecture: Architecture, x: Tensor, rng: Generator) -> Tensor:
    """The distribution of `nn.Linear`: uniform within 1 / sqrt(fan in)."""
    layers = [rng.uniform(-1, 1, shape) / math.sqrt(shape[0] - 1) for shape in architecture.shapes]
    return join([x.new_tensor(layer) for layer in layers])


def spread(architecture: Architecture, problem: Problem, rng: Generator) -> Tensor:
    """Adam's start: bends spread over the domain, from broad to as sharp as the width resolves.

    A sharp neuron faces away from the middle. A ramp is then zero on most of the domain, so ramps
    are much less alike than in random directions, and Adam reaches far finer detail. The output
    layer starts as a smooth fit to the training data.
    """
    width = architecture.width
    sharpest = max(1.2, width ** (1 / architecture.dim) / 2)
    slopes = np.exp(rng.uniform(math.log(max(0.5, sharpest / 16)), math.log(sharpest), width))
    offsets = (2 * np.arange(width) + 1) / width - 1
    facing = np.where(slopes >= _SHARP, np.copysign(1, offsets), rng.choice([-1, 1], width))
    slopes *= probing.scale(architecture.activation).stretch
    directions = _directions(architecture, rng)
    theta = _complete(architecture, problem.x, directions, offsets, facing * slopes, rng)
    architecture.layers(theta)[-1][:, 0] = _ridge_output(architecture, theta, problem)
    return theta


def lattice(
    architecture: Architecture,
    x: Tensor,
    rng: Generator,
    margins: tuple[float, float],
    sharpness: float = 1.0,
) -> Tensor:
    """Levenberg-Marquardt's start: evenly spaced bends of one slope.

    The first and last bends lie `margins` spacings outside the domain. `sharpness` multiplies
    the slope that suits the activation.
    """
    width, dim = architecture.width, architecture.dim
    cells = max(1.0, width - 1 - sum(margins))
    offsets = 2 * (np.arange(width) - margins[0]) / cells - 1
    spacing = probing.scale(architecture.activation).spacing * rng.uniform(0.95, 1.2)
    slopes = np.full(width, sharpness * spacing * cells ** (1 / dim) / 2)
    return _complete(architecture, x, _directions(architecture, rng), offsets, slopes, rng)


def inside(architecture: Architecture, theta: Tensor, ball: Ball) -> Tensor:
    """Scale a start into the ball. Unlike clamping, this leaves the first bends where they are."""
    if ball.norm == "l2":
        return Ball("l2", 0.8 * ball.bound).project(theta)  # with room for the output to grow
    return join([shrunk(layer, ball) for layer in architecture.layers(theta)])


def shrunk(layer: Tensor, ball: Ball) -> Tensor:
    """Scale each neuron's weights and bias into the ball."""
    sizes = layer.norm(dim=0) if ball.norm == "l2" else layer.abs().amax(0)
    return layer * (ball.bound / sizes).clamp(max=1)


def assembled(
    architecture: Architecture, first: Tensor, second: Tensor, outputs: Tensor, bias: float
) -> Tensor:
    """A network of depth 3. Neurons that `second` lacks are like its first ones, but silent."""
    spare = architecture.width - len(outputs)
    filler = second[:, torch.arange(spare, device=second.device) % len(outputs)] / 2
    filler[-1] += 1 / 16  # or a ramp would be a multiple of its twin, which stalls the solver
    last = torch.cat([outputs, outputs.new_tensor([0] * spare + [bias])])
    return join([first, torch.hstack([second, filler]), last[:, None]])


def _ridge_output(architecture: Architecture, theta: Tensor, problem: Problem) -> Tensor:
    """The output layer by ridge regression, on a bounded number of neurons and samples."""
    stride = math.ceil(architecture.width / _MOST_NEURONS)
    x, y = (t[:: math.ceil(len(t) / _MOST_SAMPLES)] for t in (problem.x, problem.y))
    parts = [architecture.features(theta, part)[:, ::stride].clone() for part in x.split(256)]
    features, y = torch.cat(parts).cpu().double(), y.cpu().double()
    output = y.new_zeros(architecture.width + 1)
    if features.isfinite().all():
        centre = features.mean(0)
        weights = readout.cross_validated(features - centre, y - y.mean())
        output[:-1:stride], output[-1] = weights, y.mean() - centre @ weights
    return output.to(theta)


def _directions(architecture: Architecture, rng: Generator) -> Array:
    """Unit vectors, (dim, width), with a positive first coordinate."""
    directions = rng.standard_normal((architecture.dim, architecture.width))
    return np.asarray(directions * np.sign(directions[0]) / np.linalg.norm(directions, axis=0))


def _complete(
    architecture: Architecture,
    x: Tensor,
    directions: Array,
    offsets: Array,
    slopes: Array,
    rng: Generator,
) -> Tensor:
    """The network whose first sums are slope * (direction . (2x - 1) - offset), with output 0.

    Every deeper neuron is random, but scaled to unit variance and made to bend at a point of
    the domain, so that none is dead or saturated whatever the activation and depth.
    """
    activate, width = formula(architecture.activation), architecture.width
    layers = [x.new_tensor(slopes * np.vstack([directions, -offsets]))]
    signal = x.new_tensor(rng.uniform(-1, 1, (_PROBES, architecture.dim)))
    for _ in range(architecture.depth - 2):
        signal = activate(affine(layers[-1], signal))
        weights = x.new_tensor(rng.standard_normal((width, width)))
        weights /= (signal @ weights).std(0).clamp(min=0.1)
        bends = signal[np.arange(width) % _PROBES]
        layers.append(torch.vstack([weights, -(bends * weights.T).sum(1)]))
    return architecture.to_raw(join([*layers, x.new_zeros(width + 1, 1)]))
