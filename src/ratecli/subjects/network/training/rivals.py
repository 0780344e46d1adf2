"""Starts that are built from a fit, to rival Levenberg-Marquardt's evenly spread one."""

import math

import numpy as np
import torch
from torch import Tensor

from ratecli.networks import probing
from ratecli.networks.balls import Ball
from ratecli.networks.dense import Architecture, Network, affine, join, with_ones
from ratecli.networks.formulas import formula
from ratecli.subjects.network.training import readout
from ratecli.subjects.network.training.problem import Problem

_STEEPEST = 4  # times the slope of an even spacing
_PASSING_REACHES = 0.1, 0.3, 1.0  # how far from its straightest point a neuron's input may go


def folded(architecture: Architecture, problem: Problem, ball: Ball) -> Tensor:
    """A start in one dimension whose number of pieces multiplies with each layer.

    A layer's bends are spread along the zigzag of the layer before, so each recurs in every
    earlier cell. One neuron per deeper layer carries on the best fit so far. Random deep starts
    have about as many pieces as neurons, and no descent finds the folds.
    """
    activate, width = formula(architecture.activation), architecture.width
    spacing = probing.scale(architecture.activation).spacing
    signal, y = with_ones(problem.x), problem.y
    coordinate, carried = signal.new_tensor([1.0, 0.0]), None
    deviation = y.std(correction=int(len(y) > 1)).clamp(min=1e-30)
    level = 0.5 + 0.1 * (y - y.mean()) / deviation  # where all activations are near linear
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
    shares = np.abs(shares)  # a histogram's sums can round below zero
    # A piece of length h has a squared L2 error like h^5, and a squared sup error like h^4.
    lengths = (shares / np.diff(edges)) ** 0.25 if problem.worst_case else shares**0.2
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


def deepened(architecture: Architecture, shallow: Network, x: Tensor, ball: Ball) -> Tensor:
    """Nearly the same function at the points x, with layers added that pass its output on.

    Each is a network of depth 2 that has been fitted to the identity on the output's range. Its
    neurons have gentle slopes, so that a few of them cancel each other's curvature to rounding.
    """
    *layers, last = shallow.architecture.layers(shallow.theta)
    if not (added := architecture.depth - shallow.architecture.depth):
        return shallow.theta
    outputs = affine(last, shallow.architecture.features(shallow.theta, x))
    if not outputs.isfinite().all():
        return x.new_full([architecture.parameters], math.nan)
    middle, radius = outputs.mean(), max(1.2 * (outputs.max() - outputs.min()).item(), 1e-30)
    into, out_of = _identity(architecture, x, radius, ball.share(0.4, added))
    last = torch.vstack([last[:-1], last[-1:] - middle])
    for _ in range(added):
        layers.append(last * into[0] + torch.vstack([0 * last[:-1] * into[1], into[1]]))
        last = out_of
    return join([*layers, torch.vstack([last[:-1], last[-1:] + middle])])


def _identity(
    architecture: Architecture, like: Tensor, radius: float, ball: Ball
) -> tuple[Tensor, Tensor]:
    """The two layers of a network that is close to t on [-radius, radius]."""
    activation, turns = architecture.activation, np.arange(architecture.width)
    t = like.new_tensor(radius * np.cos(np.linspace(0, np.pi, 2 * len(turns) + 32)))[:, None]
    slopes, shifts = np.cos(2.4 * turns), np.sin(1.7 * turns) / 2  # in no pattern, and bounded by 1
    found = []
    for reach in _PASSING_REACHES:
        steepest = min(reach / radius, 1.0)  # so that no weight grows
        into = like.new_tensor(
            np.array([steepest * slopes, probing.straightest_point(activation) + reach * shifts])
        )
        features = with_ones(formula(activation)(affine(into, t)))
        out_of = readout.solve(features, t[:, 0], ball).weights[:, None]
        found.append(((features @ out_of - t).norm().item(), into, out_of))
    return min(found, key=lambda entry: entry[0])[1:]
