"""The structured start for ReLU on a line: a spline on about W^2 cells, of degree depth - 2.

**The first two layers** give any linear spline on an even grid. The first has knots at k/W, so a
second-layer neuron's input is any linear spline on those coarse cells, and the neuron adds a knot
wherever its input crosses zero. A *plain* neuron zigzags through zero in every cell. Two *free*
ones cross at the same places, one in the even cells and one in the odd. They skip every other cell
so that each crossing has a slope of its own. A jump in slope that is a free neuron's less a plain
one's is then any number. One more neuron, lifted clear of zero, carries the coarse part.

At depth 3 that is all, and the error falls as W^-4.

**Further layers** draw powers of zigzags. Let u turn at every knot, with the slopes 1 and -1, and
let z turn likewise with the slopes a_k. On cell k, M (z^p - u^p) has the leading coefficient
M (a_k^p - 1), up to its sign, and the a_k can make that anything. u needs only the plain neurons
and z only free ones, since their jumps have fixed signs. Both are as small as a cell, so a network
with two layers fewer draws their powers closely enough. The error falls as W^-6 at depth 4,
and as W^-8 at depth 5.

Here a network is a list of (fan in + 1, fan out) arrays, and may be narrower than it is allowed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np
from numpy.polynomial import Polynomial
from scipy import sparse
from scipy.interpolate import BSpline, PPoly
from scipy.linalg import block_diag
from scipy.sparse.linalg import spsolve
from torch import Tensor

from ratecli.arrays import Array
from ratecli.nets.dense import Architecture
from ratecli.nets.formulas import formula
from ratecli.nets.losses import Loss
from ratecli.nets.starts import assembled, balanced

Layers = list[Array]

_STIFFNESS = 1e-13  # which carries a spline across cells that have no points
# On so many cells, cubics have a tenth of the error of quadratics at s = 3, and a sixtieth at 3.5.
_TRIAL_CELLS, _HIGHER_ORDER = 64, 20
_MARGIN = 1.1  # on M, so that no a_k is 0


def networks(architecture: Architecture, loss: Loss) -> Iterator[Tensor]:
    """Yield the spline's network, unless the width is too small. The activation must be a ramp."""
    width, depth = architecture.width, architecture.depth
    if depth == 3 or width >= depth - 1:
        leak = -formula(architecture.activation)(-loss.y.new_ones(1)).item()
        layers = _Ramps(leak).spline(_Points.of(loss), width, depth)
        yield assembled(architecture, balanced([loss.y.new_tensor(layer) for layer in layers]))


def suits_cubics(loss: Loss) -> bool:
    """Say whether cubics raise the order, which takes a target with over three derivatives.

    On a rougher one they would still gain a factor on wide networks, and so bend the curve.
    """
    points = _Points.of(loss)
    residuals = (points.spline(_TRIAL_CELLS, degree)(points.x) - points.y for degree in (2, 3))
    quadratic, cubic = (points.weights @ residual**2 for residual in residuals)
    return bool(quadratic > _HIGHER_ORDER**2 * cubic)


@dataclass(frozen=True)
class _Points:
    x: Array
    y: Array
    weights: Array

    @classmethod
    def of(cls, loss: Loss) -> Self:
        """Take a loss's points, values and weights, and ignore whatever else it has."""
        x, y, weights = (k.cpu().double().numpy() for k in (loss.x[:, 0], loss.y, loss.weights))
        return cls(x, y, np.resize(weights, len(x)))

    def spline(self, cells: int, degree: int) -> BSpline:
        """Fit a continuous piecewise polynomial by least squares, on even cells of [0,1]."""
        knots = np.pad(np.linspace(0, 1, cells + 1).repeat(degree), 1, "edge")
        basis = BSpline.design_matrix(self.x, knots, degree, extrapolate=True)
        slopes = sparse.eye_array(degree * cells + 1).tocsr()
        slopes = slopes[1:] - slopes[:-1]
        normal = basis.T @ (basis * self.weights[:, None])
        normal += _STIFFNESS * normal.diagonal().mean() * slopes.T @ slopes
        return BSpline(knots, spsolve(normal.tocsc(), basis.T @ (self.weights * self.y)), degree)


@dataclass(frozen=True)
class _Ramps:
    leak: float  # the activation's slope below 0

    def spline(self, points: _Points, width: int, depth: int) -> Layers:
        if depth == 2:
            first, at_nodes = self._first_layer(width)
            return [first, np.linalg.solve(at_nodes, points.spline(width, 1).c)[:, None]]
        free = depth - 3  # zigzags, beside u
        carriers = free + 2 if free else 1
        cells = width * ((width - carriers) // (3 + 2 * free) + 1)
        zigzags = _zigzags(points.spline(cells, depth - 2), cells) if free else []
        nodes, rest, signals, outer = np.linspace(0, 1, cells + 1), points.y, [], []
        for k, (values, power) in enumerate(zigzags):
            signal, low, span = _within_unit(values)
            share = (width - 1 + k) // len(zigzags)  # of the neurons
            t = np.linspace(0, 1, 8 * share ** (depth - 3) + 1)
            drawn = self.spline(
                _Points(t, power(low + span * t), np.ones_like(t)), share, depth - 2
            )
            rest = rest - self._output(drawn, np.interp(points.x, nodes, signal))
            signals.append(signal)
            outer.append(drawn)
        linear, low, span = _within_unit(_Points(points.x, rest, points.weights).spline(cells, 1).c)
        outer.append([*[np.eye(2, 1)] * free, np.array([[span], [low]])])  # it passes on
        *inner, outputs = self._linear_splines(width, signals, linear)
        following, *others = _side_by_side(outer)
        following = outputs @ following[:-1] + np.eye(len(outputs))[:, -1:] * following[-1]
        return [*inner, following, *others]

    def _linear_splines(self, width: int, zigzags: list[Array], linear: Array) -> Layers:
        """Build a network of depth 3 that outputs each spline, given at its nodes; u is first."""
        values = np.column_stack([*zigzags, linear])
        each = (len(linear) - 1) // width  # fine cells in a coarse one
        jumps = np.diff(values, 2, axis=0, prepend=0, append=0)[: width * each] * each
        # By coarse cell, and then by the neuron: odd cells are crossed in reverse.
        jumps = jumps.reshape(width, each, -1)[:, 1:] / (1 - self.leak)
        jumps[1::2] = jumps[1::2, ::-1].copy()
        plain = np.arange(width + 1)[:, None] % 2 - np.arange(1, each) / each
        size = 2 * abs(jumps[..., -1]).max(initial=1e-30)  # so that no slope changes its sign
        jumps[..., -1] += size

        outputs = np.zeros((each - 1, values.shape[1]))
        outputs[:, -1] = -size
        if zigzags:
            outputs[:, 0] = jumps[0, :, 0]
        inputs, all_outputs = [plain], [outputs]
        for k in range(bool(zigzags), values.shape[1]):
            signs = np.sign(jumps[..., k].sum(0))
            inputs += [_skipping(plain, abs(jumps[..., k]), parity) for parity in (0, 1)]
            all_outputs += [np.outer(signs, np.eye(values.shape[1])[k])] * 2

        fine = np.vstack(all_outputs)
        coarse = values[::each] - self._activate(np.hstack(inputs)) @ fine
        lifts = 1.5 * abs(coarse).max(0) + 1e-30
        first, at_nodes = self._first_layer(width)
        second = np.linalg.solve(at_nodes, np.hstack([*inputs, coarse + lifts]))
        return [first, second, np.vstack([fine, np.eye(len(lifts)), -lifts])]

    def _first_layer(self, width: int) -> tuple[Array, Array]:
        """Return a layer with knots at k/W, and its values there and at 1, with ones appended."""
        nodes = np.arange(width + 1.0)
        at_nodes = self._activate(nodes[:, None] - nodes[:-1])
        return np.array([np.full(width, width), -nodes[:-1]]), np.c_[at_nodes, np.ones(width + 1)]

    def _output(self, layers: Layers, x: Array) -> Array:
        signal = x[:, None] @ layers[0][:-1] + layers[0][-1]
        for layer in layers[1:]:
            signal = self._activate(signal) @ layer[:-1] + layer[-1]
        return np.asarray(signal[:, 0])

    def _activate(self, z: Array) -> Array:
        return np.where(z > 0, z, self.leak * z)


def _zigzags(spline: BSpline, cells: int) -> list[tuple[Array, Polynomial]]:
    """Return u and each z at the nodes, with polynomials of them that leave a linear spline."""
    degree, pieces = spline.k, PPoly.from_spline(spline)
    terms = pieces.c[::-1, np.diff(pieces.x) > 0] / float(cells) ** np.arange(degree + 1)[:, None]
    turns = (-1.0) ** np.arange(cells)
    u, of_u, found = np.arange(cells + 1) % 2 - 0.5, Polynomial([0.0]), []
    for p in range(degree, 1, -1):  # a cell has length 1 here
        leading = terms[p] * turns**p
        least = 1e-3 * abs(leading).max() + 1e-30
        if p % 2:  # z then drifts by the sum of the terms over M, so M must curb that too
            m = max(_MARGIN * abs(leading).max(), np.ptp(terms[p].cumsum()) / 2, least)
        else:
            m = _MARGIN * min(max(-leading.min(), least), min(-leading.max(), -least), key=abs)
        z = np.append(0, np.cumsum(turns * (1 + leading / m) ** (1 / p)))
        z -= (z.max() + z.min()) / 2
        for values, sign in (z, 1), (u, -1):
            for k in range(p + 1):
                terms[k] -= sign * m * comb(p, k) * np.diff(values) ** k * values[:-1] ** (p - k)
        power = m * Polynomial.basis(p)
        found.append((z, power))
        of_u = of_u - power
    return [(u, of_u), *found]


def _skipping(plain: Array, slopes: Array, parity: int) -> Array:
    """Return inputs, at the coarse nodes, that cross zero with `plain` in the cells of one parity.

    The crossings rise and fall in turn, so the inputs keep their sign in the cells between.
    """
    turn = (np.arange(len(plain)) + parity) // 2  # each node's cell, among those of this parity
    cell = (2 * turn - parity).clip(0, len(slopes) - 1)
    return np.asarray(plain * slopes[cell] * (-1.0) ** turn[:, None])


def _within_unit(values: Array) -> tuple[Array, float, float]:
    """Return the values scaled into [0,1], with the shift and the scale that undo that."""
    low, span = values.min(), np.ptp(values) or 1e-30
    return (values - low) / span, low, span


def _side_by_side(networks: list[Layers]) -> Layers:
    """Join networks into one that takes all their inputs, and whose output is the sum of theirs."""
    layers = [
        np.vstack([block_diag(*(one[:-1] for one in same)), np.hstack([one[-1] for one in same])])
        for same in zip(*networks, strict=True)
    ]
    return [*layers[:-1], layers[-1].sum(1, keepdims=True)]
