"""Initial weights. Each function returns the parameters of a network of x, on x's device."""

import math

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from ratecli.activations import properties
from ratecli.networks.balls import Ball
from ratecli.networks.dense import Architecture, affine, join, with_ones
from ratecli.networks.formulas import formula
from ratecli.training import readout
from ratecli.training.problem import Problem

Array = NDArray[np.float64]

_MOST_NEURONS, _MOST_SAMPLES = 256, 8192
_SHARP = 2.0  # a slope, in the centred input
_STEEPEST = 4  # times the slope of an even spacing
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
    spacing = properties(architecture.activation).spacing * rng.uniform(0.95, 1.2)
    slopes = np.full(width, sharpness * spacing * cells ** (1 / dim) / 2)
    return _complete(architecture, x, _directions(architecture, rng), offsets, slopes, rng)


def folded(architecture: Architecture, problem: Problem, ball: Ball) -> Tensor:
    """A start in one dimension whose number of pieces multiplies with each layer.

    A layer's bends are spread along the zigzag of the layer before, so each recurs in every
    earlier cell. One neuron per deeper layer carries on the best fit so far. Random deep starts
    have about as many pieces as neurons, and no descent finds the folds.
    """
    activate, width = formula(architecture.activation), architecture.width
    spacing = properties(architecture.activation).spacing
    signal, y = with_ones(problem.x), problem.y
    coordinate, carried = signal.new_tensor([1.0, 0.0]), None
    layers = []
    for _ in range(architecture.depth - 1):
        cells = width if carried is None else width - 1
        layer = spacing * cells * coordinate[:, None].repeat(1, cells)
        layer[-1] -= spacing * torch.arange(cells, device=y.device)
        layers.append(layer if carried is None else torch.column_stack([layer, carried]))
        zigzag = 1 - ((cells * signal @ coordinate) % 2 - 1).abs()
        signal = with_ones(activate(signal @ layers[-1]))
        if not signal.square().sum().isfinite():
            return y.new_full([sum(map(math.prod, architecture.shapes))], math.nan)
        coordinate = readout.solve(signal, zigzag, ball, ridge=1e-12).weights
        level = 0.5 + 0.1 * (y - y.mean()) / y.std().clamp(min=1e-30)  # where all are near linear
        carried = readout.solve(signal, level, ball, ridge=1e-12).weights
    return join([*layers, y.new_zeros(width + 1, 1)])


def respaced(architecture: Architecture, theta: Tensor, problem: Problem) -> Tensor:
    """A linear spline's knots, moved so that its pieces share the error equally (de Boor).

    Descent moves a knot only among its neighbours, so a wide spline never finds this by itself.
    """
    width, count = architecture.width, len(problem.weights)
    slopes, biases = architecture.layers(theta)[0].cpu().numpy()
    with np.errstate(all="ignore"):
        edges = np.unique(np.clip([0, 1, *np.nan_to_num(-biases / slopes)], 0, 1))
    x = problem.x[:count]
    errors = problem.weights * (architecture.output(theta, x) - problem.y[:count]).square()
    shares = np.histogram(x[:, 0].cpu().numpy(), edges, weights=errors.cpu().numpy())[0]
    # A piece of length h has a squared L2 error like h^5, and a squared sup error like h^4.
    lengths = (
        np.abs(shares / np.diff(edges)) ** 0.25 if problem.worst_case else np.abs(shares) ** 0.2
    )
    marks = np.append(0, np.cumsum(lengths + 1e-300))
    knots = np.interp(np.arange(width) / width, marks / marks[-1], edges)
    steepness = np.minimum(1 / np.diff([*knots, 1]).clip(1e-12), _STEEPEST * width)
    first = x.new_tensor(np.array([steepness, -steepness * knots]))
    return join([first, x.new_zeros(width + 1, 1)])


def widened(architecture: Architecture, fresh: Tensor, narrow: list[Tensor], ball: Ball) -> Tensor:
    """The function with layers `narrow`, plus silent neurons taken evenly from `fresh`."""
    old, width = narrow[0].shape[1], architecture.width
    new = np.floor((np.arange(width - old) + 0.5) * width / (width - old)).astype(int)
    kept = fresh.new_tensor(np.setdiff1d(np.arange(width), new), dtype=torch.long)
    known, silent = torch.zeros_like(fresh), fresh.clone()
    parts = zip(architecture.layers(known), architecture.layers(silent), narrow, strict=True)
    for index, (layer, filler, source) in enumerate(parts):
        if index > 0:
            rows = torch.cat([kept, kept.new_tensor([width])])
            source = source.new_zeros(width + 1, source.shape[1]).index_copy(0, rows, source)
        columns = kept if index < len(narrow) - 1 else slice(None)
        layer[:, columns], filler[:, columns] = source, 0
    if ball.norm == "l2":
        spare = max(0.0, ball.bound**2 - ball.size(known) ** 2)
        silent = Ball("l2", 0.8 * math.sqrt(spare)).project(silent)
    return known + silent


def inside(architecture: Architecture, theta: Tensor, ball: Ball) -> Tensor:
    """Scale a start into the ball. Unlike clamping, this leaves the first bends where they are."""
    if ball.norm == "l2":
        return Ball("l2", 0.8 * ball.bound).project(theta)  # with room for the output to grow
    layers = architecture.layers(theta)
    return join([layer * (ball.bound / layer.abs().amax(0)).clamp(max=1) for layer in layers])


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
