"""Initial weights. Each function returns the parameters of a network of x, on x's device."""

import math
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ratecli.arrays import Array
from ratecli.nets import readout
from ratecli.nets.balls import Ball, in_float64
from ratecli.nets.dense import Architecture, Network, affine, join, with_ones
from ratecli.nets.formulas import formula, natural_scale, straightest_point
from ratecli.nets.losses import Largest, Loss

_MOST_NEURONS, _MOST_SAMPLES = 256, 8192  # in the ridge fit, which must cost less than Adam
_MOST_SIGNALS = 2**19  # that it computes at once
_SHARP = 2.0  # a slope, in the centred input
_ODDS = 4.0  # the log odds at which the start aims for a point's own class
_PROBES = 512  # points on which the deeper layers are scaled
_BALANCINGS = 16
_STEEPEST = 4  # times the slope of an even spacing
_PASSING_REACHES = 0.1, 0.3, 1.0  # how far from its straightest point a neuron's input may go


def torch_default(architecture: Architecture, x: Tensor, rng: Generator) -> Tensor:
    """Draw weights as `nn.Linear` does: uniformly within 1 / sqrt(fan in)."""
    layers = [rng.uniform(-1, 1, shape) / math.sqrt(shape[0] - 1) for shape in architecture.shapes]
    return join([x.new_tensor(layer) for layer in layers])


def spread(architecture: Architecture, loss: Loss, rng: Generator) -> Tensor:
    """Draw Adam's start, whose bends cover the domain, from broad to as sharp as the width allows.

    A sharp neuron faces away from the middle. A ramp is then zero on most of the domain, so ramps
    are much less alike than in random directions, and Adam reaches far finer detail. The output
    layer starts as a smooth fit to the training data.
    """
    width = architecture.width
    sharpest = max(1.2, width ** (1 / architecture.dim) / 2)
    slopes = np.exp(rng.uniform(math.log(max(0.5, sharpest / 16)), math.log(sharpest), width))
    offsets = (2 * np.arange(width) + 1) / width - 1
    facing = np.where(slopes >= _SHARP, np.copysign(1, offsets), rng.choice([-1, 1], width))
    slopes *= natural_scale(architecture.activation).stretch
    directions = _directions(architecture, rng)
    theta = _complete(architecture, loss.x, directions, offsets, facing * slopes, rng)
    architecture.layers(theta)[-1][:] = _ridge_output(architecture, theta, loss.of_values)
    return theta


def lattice(
    architecture: Architecture,
    x: Tensor,
    rng: Generator,
    margins: tuple[float, float],
    sharpness: float = 1.0,
) -> Tensor:
    """Draw Levenberg-Marquardt's start, which has evenly spaced bends of one slope.

    The first and last bends lie `margins` spacings outside the domain. `sharpness` multiplies
    the slope that suits the activation.
    """
    width, dim = architecture.width, architecture.dim
    cells = max(1.0, width - 1 - sum(margins))
    offsets = 2 * (np.arange(width) - margins[0]) / cells - 1
    spacing = natural_scale(architecture.activation).spacing * rng.uniform(0.95, 1.2)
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


def balanced(layers: list[Tensor]) -> list[Tensor]:
    """Rescale each neuron of a network of ramps to make the norm least, keeping the function."""
    layers = [layer.clone() for layer in layers]
    for _ in range(_BALANCINGS):
        for into, out_of in pairwise(layers):
            factors = (out_of[:-1].norm(dim=1) / into.norm(dim=0)).sqrt()
            factors = factors.where(factors.isfinite() & (factors > 0), 1)
            into *= factors
            out_of[:-1] /= factors[:, None]
    return layers


def assembled(architecture: Architecture, layers: list[Tensor]) -> Tensor:
    """Join layers into parameters. Neurons that they lack are silent copies of their first."""
    full = []
    for layer, (rows, columns) in zip(layers, architecture.shapes, strict=True):
        silent = layer.new_zeros(rows - len(layer), count := layer.shape[1])
        layer = torch.vstack([layer[:-1], silent, layer[-1:]])
        filler = layer[:, torch.arange(columns - count, device=layer.device) % count] / 2
        filler[-1] += 1 / 16  # or a ramp would be a multiple of its twin, which stalls the solver
        full.append(torch.hstack([layer, filler]))
    return join(full)


def hyperplanes(dim: int, count: int, rng: Generator) -> Array:
    """Return a layer, (dim + 1, count), of signed distances from varied planes through the cube."""
    pool = rng.standard_normal((dim, 20 * count + 1))
    pool /= np.linalg.norm(pool, axis=0)
    chosen, likeness = [], np.zeros(pool.shape[1])
    for _ in range(count):  # each as unlike the earlier ones as can be
        chosen.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, abs(pool[:, chosen[-1]] @ pool))
    normals = pool[:, chosen]
    reach = 0.4 * np.minimum(abs(normals).sum(0), 1.5)  # from the centre
    offsets = reach * ((2 * rng.permutation(count) + 1) / max(1, count) - 1)
    return np.vstack([normals, -normals.sum(0) / 2 - offsets])


def _ridge_output(architecture: Architecture, theta: Tensor, loss: Loss) -> Tensor:
    """Fit the output layer by ridge regression, on a bounded number of neurons and samples."""
    stride = math.ceil(architecture.width / _MOST_NEURONS)
    x, y = (t[:: math.ceil(len(t) / _MOST_SAMPLES)] for t in (loss.x, loss.y))
    rows = max(256, _MOST_SIGNALS // architecture.width)
    parts = [architecture.features(theta, part)[:, ::stride].clone() for part in x.split(rows)]
    features, y = in_float64(torch.cat(parts)), in_float64(y)
    classes = architecture.classes
    y = _ODDS * torch.eye(classes).to(y)[y.long()] if classes else y[:, None]
    output = y.new_zeros(architecture.width + 1, y.shape[1])
    centre, level = features.mean(0), y.mean(0)
    weights = readout.cross_validated(features - centre, y - level)
    output[:-1:stride], output[-1] = weights, (level - centre @ weights).nan_to_num(0)
    return output.to(theta)


def _directions(architecture: Architecture, rng: Generator) -> Array:
    """Draw unit vectors, (dim, width), with a positive first coordinate."""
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
    """Build a network with output 0, whose first sums are slope * (direction . (2x - 1) - offset).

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
    return architecture.to_raw(join([*layers, x.new_zeros(architecture.shapes[-1])]))


# Starts that are built from a fit, to rival Levenberg-Marquardt's evenly spread one.


def folded(architecture: Architecture, loss: Loss, ball: Ball) -> Tensor:
    """Build a start in one dimension whose number of pieces multiplies with each layer.

    A layer's bends are spread along the zigzag of the layer before, so each recurs in every
    earlier cell. One neuron per deeper layer carries on the best fit so far. Random deep starts
    have about as many pieces as neurons, and no descent finds the folds.
    """
    activate, width = formula(architecture.activation), architecture.width
    spacing = natural_scale(architecture.activation).spacing
    signal, y = with_ones(loss.x), loss.y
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


def respaced(architecture: Architecture, theta: Tensor, loss: Loss) -> Tensor:
    """Move a linear spline's knots so that its pieces share the error equally (de Boor).

    Descent moves a knot only among its neighbours, so a wide spline never finds this by itself.
    """
    width, count = architecture.width, len(loss.weights)
    slopes, biases = architecture.layers(theta)[0].cpu().numpy()
    with np.errstate(all="ignore"):
        edges = np.unique(np.clip([0, 1, *np.nan_to_num(-biases / slopes)], 0, 1))
    x = loss.x[:count]
    errors = loss.weights * (architecture.output(theta, x) - loss.y[:count]).square()
    shares = np.histogram(x[:, 0].cpu().numpy(), edges, weights=errors.cpu().numpy())[0]
    shares = np.abs(shares)  # a histogram's sums can round below zero
    # A piece of length h has a squared L2 error like h^5, and a squared sup error like h^4.
    lengths = (shares / np.diff(edges)) ** 0.25 if isinstance(loss, Largest) else shares**0.2
    marks = np.append(0, np.cumsum(lengths + 1e-300))
    knots = np.interp(np.arange(width) / width, marks / marks[-1], edges)
    steepness = np.minimum(1 / np.diff([*knots, 1]).clip(1e-12), _STEEPEST * width)
    first = x.new_tensor(np.array([steepness, -steepness * knots]))
    return join([first, x.new_zeros(width + 1, 1)])


def widened(architecture: Architecture, fresh: Tensor, narrow: list[Tensor], ball: Ball) -> Tensor:
    """Widen the network with layers `narrow` by silent neurons taken evenly from `fresh`."""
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


def deepened(
    architecture: Architecture, shallow: Network, x: Tensor, ball: Ball, reach: float = 1e-30
) -> Tensor:
    """Add layers that pass a network's output on, keeping nearly the same function at x.

    Each is a network of depth 2 that has been fitted to the identity on the output's range, or
    within `reach` if that is more. Its neurons have gentle slopes, so that a few of them cancel
    each other's curvature to rounding.
    """
    *layers, last = shallow.architecture.layers(shallow.theta)
    if not (added := architecture.depth - shallow.architecture.depth):
        return shallow.theta
    outputs = affine(last, shallow.architecture.features(shallow.theta, x))
    if not outputs.isfinite().all():
        return x.new_full([architecture.parameters], math.nan)
    middle, radius = outputs.mean(), max(1.2 * (outputs.max() - outputs.min()).item(), reach)
    into, out_of = _identity(architecture, x, radius, ball.share(0.4, added))
    last = torch.vstack([last[:-1], last[-1:] - middle])
    for _ in range(added):
        layers.append(last * into[0] + torch.vstack([0 * last[:-1] * into[1], into[1]]))
        last = out_of
    return join([*layers, torch.vstack([last[:-1], last[-1:] + middle])])


def _identity(
    architecture: Architecture, like: Tensor, radius: float, ball: Ball
) -> tuple[Tensor, Tensor]:
    """Return the two layers of a network that is close to t on [-radius, radius]."""
    activation, turns = architecture.activation, np.arange(architecture.width)
    t = like.new_tensor(radius * np.cos(np.linspace(0, np.pi, 2 * len(turns) + 32)))[:, None]
    slopes, shifts = np.cos(2.4 * turns), np.sin(1.7 * turns) / 2  # in no pattern, and bounded by 1
    found = []
    for reach in _PASSING_REACHES:
        steepest = min(reach / radius, 1.0)  # so that no weight grows
        into = like.new_tensor(
            np.array([steepest * slopes, straightest_point(activation) + reach * shifts])
        )
        features = with_ones(formula(activation)(affine(into, t)))
        out_of = readout.solve(features, t[:, 0], ball).weights[:, None]
        found.append(((features @ out_of - t).norm().item(), into, out_of))
    return min(found, key=lambda entry: entry[0])[1:]
