"""Build one explicit network, and measure it."""

import math
import sys
from dataclasses import replace

import numpy as np

from ratecli.arrays import Array
from ratecli.construct import bands
from ratecli.construct.folds import fold_widths, folded_square
from ratecli.construct.grid import Polynomials
from ratecli.construct.theorems import Design
from ratecli.core.subject import Job, Result
from ratecli.nets import metrics
from ratecli.nets.balls import norms
from ratecli.nets.dense import Architecture, Network
from ratecli.nets.devices import VERSIONS, pin_arithmetic
from ratecli.nets.metrics import Probe
from ratecli.nets.pieces import count_pieces
from ratecli.subjects.common.theory import least_error
from ratecli.subjects.construction.settings import MAX_PIECES, Construction
from ratecli.targets.families import is_resolved

_SPOT_CHECKS = 256
_MARGIN = 2  # an error within this multiple of float64's part is at the floor
_ROUNDING = 16 * math.ulp(1)


def parameters(construction: Construction, most: float) -> int:
    """Of the largest network, without building it. Past `most`, it may be just a lower bound."""
    c, cells, d = construction, construction.cells[-1], construction.dimension
    if c.folded:
        return Architecture.uneven(1, fold_widths(c.depth, cells), c.activation).parameters
    # In each copy, two layers hold a product of d factors for each cell, and two each monomial.
    copies = 2**d if c.depth == 7 else 1
    least = (copies * max((2 * cells) ** d, math.comb(c.degree + d, d))) ** 2
    if d > 3 and least > most:
        return least
    return Architecture.uneven(d, _design(c, cells).widths, c.activation).parameters


def build(construction: Construction, seed: int, cells: int) -> Network:
    c = construction
    if c.folded:
        return folded_square(c.depth, cells, c.metric == "linf")
    return _design(c, cells).build(c.draws.draw_target(seed))[0]


def construct(c: Construction, job: Job) -> Result:
    pin_arithmetic()
    seed, cells, target, sup = job.seed, job.size, c.draws.draw_target(job.seed), c.metric == "linf"
    if c.folded:
        network = _on(c.device, build(c, seed, cells))
        probe = bands.gauss_probe(target, np.linspace(0, 1, cells ** (c.depth - 1) + 1), 3)
        rounding, pieces, freedom = _ROUNDING, count_pieces(network, 2 * MAX_PIECES), 0
    else:
        design = _design(c, cells)
        network, polynomials = design.build(target)
        network, probe = _on(c.device, network), bands.band_probe(target, design, sup)
        rounding = math.hypot(_stray(network, polynomials, sup), _thickness(network, design, probe))
        pieces, freedom = None, polynomials.coefficients.size
    resolution = max((_MARGIN * rounding) ** (2 if c.metric == "mse" else 1), sys.float_info.min)
    error, reached = metrics.error(network, probe, c.metric), norms(network.theta)
    width = network.architecture.width
    row = job.row(
        error or resolution if math.isfinite(error) else None,
        parameters=len(network.theta),
        norm_linf=reached["linf"],
        norm_l2=reached["l2"],
        resolution=resolution,
        series_resolved=is_resolved(target, freedom, error, c.metric),
        pieces=pieces,
        cells=cells,
        lower_bound=least_error(c, target, width),
        depth=network.architecture.depth,
    )
    return Result(replace(row, size=width), device=c.device, versions=VERSIONS)


def line_of_points(construction: Construction) -> Array:
    """Points along x1 that show every band, with the other inputs in the middle of a cell."""
    (cells,), c = construction.cells, construction
    if c.folded:
        return np.linspace(0, 1, 12 * min(cells ** (c.depth - 1), 2000) + 1)[:, None]
    edges = bands.panel_edges(_design(c, cells))
    along = np.interp(np.arange(0, len(edges) - 0.9, 0.25), np.arange(len(edges)), edges)
    along = np.union1d(along, np.linspace(0, 1, 2049))
    x = np.full((len(along), c.dimension), (cells**2 // 2 + 0.5) / cells**2)
    x[:, 0] = along
    return x


def _design(c: Construction, cells: int) -> Design:
    return Design(c.activation, c.depth, c.dimension, cells, c.degree)


def _on(device: str, network: Network) -> Network:
    return replace(network, theta=network.theta.to(device))


def _stray(network: Network, polynomials: Polynomials, sup: bool) -> float:
    """How far the network is from its own polynomials, near the middles of some cells."""
    rng, (count, *others) = np.random.default_rng(0), polynomials.coefficients.shape[1:]
    cells = rng.integers(count, size=(_SPOT_CHECKS, 1 + len(others)))
    x = (cells + rng.uniform(0.4, 0.6, cells.shape)) / count
    stray = network.predict(x) - polynomials.at(x, cells)
    size = abs(stray).max() if sup else np.sqrt(np.mean(stray**2))
    return max(float(size), _ROUNDING * (polynomials.highest or 1))


def _thickness(network: Network, design: Design, probe: Probe) -> float:
    """The L2 error that comes from coarse bands which float64 cannot make thin enough."""
    excess = 1 - design.ideal_band / design.grids[0][0].coarse_band
    if excess <= 0:
        return 0
    inside = bands.in_coarse_band(design, probe.x)
    bands_alone = Probe(probe.target, probe.x[inside], excess * probe.weights[inside])
    return metrics.error_at(network, bands_alone, "l2")
